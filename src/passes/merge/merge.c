#include "ops/infer.h"
#include "passes/merge/rules.h"

tn_status tn_graph_merge_layers(tn_graph *graph, tn_abilities abilities) {
  // clang-format off
  static const struct {
    tn_rule rule;
    tn_merges needs;
  } all[] = {
      {tn_infer_rule,                TN_MERGES_SIMPLE},
      {tn_merge_stem,                TN_MERGES_ALL},
      {tn_merge_stem_pool,           TN_MERGES_ALL},
      {tn_merge_squeeze_excite,      TN_MERGES_ALL},
      {tn_merge_gate,                TN_MERGES_ALL},
      {tn_merge_leading_norm,        TN_MERGES_ALL},
      {tn_merge_projection,          TN_MERGES_ALL},
      {tn_merge_transposed_residual, TN_MERGES_SIMPLE},
      {tn_merge_norm,                TN_MERGES_SIMPLE},
      {tn_merge_norm_affine,         TN_MERGES_SIMPLE},
      {tn_merge_norm_casts,          TN_MERGES_SIMPLE},
      {tn_merge_instance_norm,       TN_MERGES_ALL},
      {tn_merge_group_norm,          TN_MERGES_ALL},
      {tn_merge_global_mean,         TN_MERGES_SIMPLE},
      {tn_merge_expansion,           TN_MERGES_ALL},
  };
  // clang-format on
  tn_rule rules[TN_COUNT(all)];
  size_t count = 0;
  for (size_t i = 0; i < TN_COUNT(all); i++)
    if (all[i].needs <= abilities.merges) rules[count++] = all[i].rule;
  return tn_rewrite(graph, rules, count, &abilities);
}
