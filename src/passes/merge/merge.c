#include "ops/infer.h"
#include "passes/merge/rules.h"
#include "passes/passes.h"

tn_status tn_graph_merge_layers(tn_graph *graph) {
  static const tn_rule rules[] = {
      tn_infer_rule,
  };
  return tn_rewrite(graph, rules, TN_COUNT(rules), NULL);
}
