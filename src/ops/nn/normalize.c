// LpNormalization and LRN, which divide each element by the magnitude of its neighbours.
#include "ops/nn/normalize.kernel.h"
#include "ops/reduce/row.h"

static tn_status lp_normalization_infer(tn_infer *in) {
  int axis;
  TN_TRY(tn_infer_own_axis(in, -1, &axis));
  int64_t order = tn_node_int(in->node, "p", 2);
  if (order != 1 && order != 2)
    return tn_error(TN_INVALID_FORMAT, "p is %" PRId64 ", but must be 1 or 2", order);
  *(tn_reduce_params *)in->params =
      (tn_reduce_params){.axes = 1u << axis, .kind = order == 1 ? TN_REDUCE_L1 : TN_REDUCE_L2};
  return NULL;
}

const tn_op tn_op_lp_normalization = {
    .name = "LpNormalization",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "axis:i p:i",
    .infer = lp_normalization_infer,
    .rows = tn_whole_rows,
    TN_PARAMS(tn_reduce_params),
    TN_PORTABLE(tn_lp_normalization_kernel, "nn/normalize.kernel.h"),
};

static tn_status lrn_infer(tn_infer *in) {
  tn_lrn_params *p = in->params;
  *p = (tn_lrn_params){.size = tn_node_int(in->node, "size", 0),
                       .alpha = tn_node_float(in->node, "alpha", 1e-4f),
                       .beta = tn_node_float(in->node, "beta", 0.75f),
                       .bias = tn_node_float(in->node, "bias", 1)};
  if (p->size < 1) return tn_error(TN_INVALID_FORMAT, "its size must be given, and be positive");
  return tn_infer_check_rank(in, 0, 2, TN_MAX_RANK);
}

const tn_op tn_op_lrn = {
    .name = "LRN",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "alpha:f beta:f bias:f size:i",
    .takes_program = true,
    .infer = lrn_infer,
    TN_PARAMS(tn_lrn_params),
    TN_PORTABLE(tn_lrn_kernel, "nn/normalize.kernel.h"),
};
