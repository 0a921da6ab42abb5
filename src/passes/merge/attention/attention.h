// What the files share that recover attention from the nodes into which an exporter split it.
#pragma once

#include "ops/nn/fused_attention.h"
#include "passes/merge/layers.h"

typedef struct {
  tn_algebra *algebra;
  tn_attention_params params;  // Its masks are found last to first, and then turned round.
  tn_value *inputs[TN_ATTENTION_INPUTS];
  bool is_reshaped;  // The scores change their shape on the way.
  bool may_differ;   // An input's batch is not proved to be the others'.
} tn_attention;

// For match.c. Notes how the matrices of `x` are broadcast over those of `scores`, by an input's
// `span` and `sets_batch`. False unless they vary along adjacent axes only.
bool tn_attention_spread(tn_attention *a, int input, const tn_info *x, const tn_info *scores);

// For heads.c. Follows the queries, keys or values back through all that only rearranges or scales
// them, and notes where they lie. Each of their matrices has `tokens` rows.
bool tn_attention_trace(tn_attention *a, int input, tn_value *x, tn_dim tokens, tn_type type);

// For masks.c. Each notes a mask of `scores`, and is false if that cannot be done.
bool tn_attention_add(tn_attention *a, tn_value *addend, const tn_info *scores, bool is_first_mask);
// With no `truths`, the kind must be TN_MASK_HIDES_FUTURE.
bool tn_attention_hide(tn_attention *a, tn_mask_kind kind, tn_value *truths, double fill,
                       const tn_info *scores);
