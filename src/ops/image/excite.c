// What passes/merge/excite.c makes. That has checked the constants, and the layers checked the
// rest.
#include "ops/image/excite.kernel.h"

#include "ops/image/activation.h"
#include "ops/infer.h"

static tn_status excite_infer(tn_infer *in) {
  *(tn_excite_params *)in->params = (tn_excite_params){tn_node_activation(in->node, "hidden"),
                                                       tn_node_activation(in->node, "gate")};
  in->out->rank = tn_infer_input(in, TN_EXCITE_LAYER)->rank;
  for (int axis = 2; axis < in->out->rank; axis++) in->out->dims[axis] = tn_dim_of(1);
  return NULL;
}

static void excite_rows(const void *params, tn_shape *work) {
  (void)params;
  work->dims[1] = 1;
}

const tn_op tn_op_squeeze_excite = {
    .name = "SqueezeExcite",
    .is_internal = true,
    .min_inputs = 5,
    .max_inputs = 5,
    .types = TN_FLOATS,
    .attributes = "hidden:F gate:F",
    .convolves = true,
    .channel_inputs = 1,
    .infer = excite_infer,
    TN_PARAMS(tn_excite_params),
    TN_PORTABLE(tn_excite_kernel, "image/excite.kernel.h"),
    .rows = excite_rows,
};
