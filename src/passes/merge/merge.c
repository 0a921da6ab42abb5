#include "ops/infer.h"
#include "passes/merge/rules.h"

tn_status tn_graph_merge_layers(tn_graph *graph, tn_abilities abilities) {
  static const tn_rule rules[] = {
      tn_infer_rule,
      tn_merge_stem,
      tn_merge_stem_pool,
      tn_merge_squeeze_excite,
  };
  return tn_rewrite(graph, rules, TN_COUNT(rules), &abilities);
}
