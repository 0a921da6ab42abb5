// A mean over an image's height and width is a global pool, which other rules and tactics know.
#include "ops/reduce/reduce.kernel.h"
#include "ops/reduce/row.h"
#include "passes/merge/rules.h"

// The rule for instance norms has yet to see it.
static bool is_for_norm(const tn_value *mean) {
  TN_EACH_USE(use, mean) {
    if (use->node->op == &tn_op_row_deviation) return true;
  }
  return false;
}

tn_status tn_merge_global_mean(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_reduce_mean) return NULL;
  const tn_reduce_params *p = node->params;
  tn_value *x = tn_node_input(node, 0);
  if (x->info.rank != 4 || p->axes != tn_axes_between(2, 4) || !tn_is_real(x->info.type) ||
      is_for_norm(tn_node_output(node)))
    return NULL;
  tn_value *mean = TN_EMIT(rw, "GlobalAveragePool", x);
  tn_rewriter_replace(rw, p->keeps_axes ? mean : TN_EMIT(rw, "Flatten", mean));
  return NULL;
}
