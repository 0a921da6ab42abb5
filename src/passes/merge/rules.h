// The rules of tn_graph_merge_layers. Each has a file here, and looks at the last node of its
// pattern.
#pragma once

#include "ops/emit.h"
#include "passes/passes.h"

// The rewriter's context.
typedef struct {
  tn_abilities abilities;
  tn_map recipes;  // For repeats.c.
  int64_t folded;  // The elements of the constants that broadcasts.c has made.
} tn_merging;

static inline const tn_abilities *tn_merge_abilities(const tn_rewriter *rw) {
  return &((const tn_merging *)rw->context)->abilities;
}

// sizes.c
tn_status tn_merge_sizes(tn_rewriter *rw, tn_node *node);
// broadcasts.c
tn_status tn_merge_expanded_operand(tn_rewriter *rw, tn_node *node);
// repeats.c
tn_status tn_merge_repeat(tn_rewriter *rw, tn_node *node);

// reshapes.c
tn_status tn_merge_idle_reshapes(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_literal_sizes(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_flattened_layer(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_vector_product(tn_rewriter *rw, tn_node *node);

// attention/match.c
// Whether it is a matrix product whose left operand comes of a softmax.
bool tn_node_may_end_attention(const tn_node *node);
tn_status tn_merge_attention(tn_rewriter *rw, tn_node *node);
// projections.c
tn_status tn_merge_projections(tn_rewriter *rw, tn_node *node);
// pick.c
tn_status tn_merge_picked_token(tn_rewriter *rw, tn_node *node);
// shuffles.c
tn_status tn_merge_shuffled_rows(tn_rewriter *rw, tn_node *node);

// excite.c
tn_status tn_merge_squeeze_excite(tn_rewriter *rw, tn_node *node);
// global_mean.c
tn_status tn_merge_global_mean(tn_rewriter *rw, tn_node *node);

// group_norm.c
tn_status tn_merge_instance_norm(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_group_norm(tn_rewriter *rw, tn_node *node);

// norm.c
tn_status tn_merge_norm(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_norm_affine(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_norm_casts(tn_rewriter *rw, tn_node *node);

// expansion.c
tn_status tn_merge_expansion(tn_rewriter *rw, tn_node *node);

// patches.c
tn_status tn_merge_patches(tn_rewriter *rw, tn_node *node);

// stem.c
tn_status tn_merge_stem(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_stem_pool(tn_rewriter *rw, tn_node *node);

// conv.c
tn_status tn_merge_gate(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_leading_norm(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_projection(tn_rewriter *rw, tn_node *node);

// residual.c
tn_status tn_merge_transposed_residual(tn_rewriter *rw, tn_node *node);
