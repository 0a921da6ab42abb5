// CumSum and CumProd.
#include "ops/reduce/cumulate.kernel.h"
#include "ops/reduce/row.h"

static tn_status cumulate_infer(tn_infer *in) {
  tn_cumulate_params *p = in->params;
  tn_ints axis;
  TN_TRY(tn_infer_axes(in, NULL, 1, in->out->rank, &axis));
  if (axis.count != 1)
    return tn_error(TN_INVALID_FORMAT, "input %s must hold one axis", tn_infer_phrase(in, 1).text);
  if (tn_ints_are_known(&axis)) p->axes = tn_axes_of(&axis);
  p->multiplies = in->node->op == &tn_op_cum_prod;
  p->is_exclusive = tn_node_int(in->node, "exclusive", 0) != 0;
  p->is_reversed = tn_node_int(in->node, "reverse", 0) != 0;
  return NULL;
}

#define CUMULATE                                                                                \
  .min_inputs = 2, .max_inputs = 2, .types = TN_NUMBERS, .attributes = "exclusive:i reverse:i", \
  .shape_inputs = 1 << 1, .infer = cumulate_infer, .rows = tn_whole_rows,                       \
  TN_PARAMS(tn_cumulate_params), TN_PORTABLE(tn_cumulate_kernel, "reduce/cumulate.kernel.h")

const tn_op tn_op_cum_sum = {.name = "CumSum", .since = 11, CUMULATE};
const tn_op tn_op_cum_prod = {.name = "CumProd", .since = 26, CUMULATE};
