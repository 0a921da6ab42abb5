#include "ops/infer.h"
#include "passes/merge/rules.h"

tn_status tn_graph_merge_layers(tn_graph *graph, tn_abilities abilities) {
  // clang-format off
  static const tn_rule rules[] = {
      tn_infer_rule,
      tn_merge_stem,
      tn_merge_stem_pool,
      tn_merge_squeeze_excite,
      tn_merge_gate,
      tn_merge_leading_norm,
      tn_merge_projection,
      tn_merge_transposed_residual,
      tn_merge_norm,
      tn_merge_norm_affine,
      tn_merge_norm_casts,
      tn_merge_instance_norm,
      tn_merge_group_norm,
      tn_merge_global_mean,
      tn_merge_expansion,
  };
  // clang-format on
  return tn_rewrite(graph, rules, TN_COUNT(rules), &abilities);
}
