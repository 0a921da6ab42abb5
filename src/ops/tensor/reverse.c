#include "ops/tensor/reverse.kernel.h"
#include "ops/tensor/rules.h"

static tn_status reverse_sequence_infer(tn_infer *in) {
  tn_axis_params *p = in->params;
  int64_t time = tn_node_int(in->node, "time_axis", 0);
  if (time < 0 || time > 1 || tn_node_int(in->node, "batch_axis", 1) != 1 - time)
    return tn_error(TN_INVALID_FORMAT,
                    "of time_axis and batch_axis, one must be 0 and the other 1");
  p->axis = (int)time;
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  return tn_infer_check_per_batch(in, 1, 1 - p->axis);
}

const tn_op tn_op_reverse_sequence = {
    .name = "ReverseSequence",
    .since = 10,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "batch_axis:i time_axis:i",
    .infer = reverse_sequence_infer,
    TN_PARAMS(tn_axis_params),
    TN_PORTABLE(tn_reverse_sequence_kernel, "tensor/reverse.kernel.h"),
};
