// The rules of tn_graph_merge_layers. Each has a file here, and looks at the last node of its
// pattern.
#pragma once

#include "ops/emit.h"
#include "passes/passes.h"

static inline const tn_abilities *tn_merge_abilities(const tn_rewriter *rw) { return rw->context; }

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

// stem.c
tn_status tn_merge_stem(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_stem_pool(tn_rewriter *rw, tn_node *node);

// conv.c
tn_status tn_merge_gate(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_leading_norm(tn_rewriter *rw, tn_node *node);
tn_status tn_merge_projection(tn_rewriter *rw, tn_node *node);

// residual.c
tn_status tn_merge_transposed_residual(tn_rewriter *rw, tn_node *node);
