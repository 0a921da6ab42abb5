// What passes/merge/expansion.c makes, from layers that have been checked.
#include "ops/image/expansion.kernel.h"

#include "ops/image/activation.h"
#include "ops/image/window.h"

static tn_status expanded_depthwise_infer(tn_infer *in) {
  tn_expansion_params *p = in->params;
  const tn_info *filters = tn_infer_input(in, 1);
  TN_TRY(tn_window_infer(in, filters));
  p->window.groups = filters->dims[0].value;
  p->activation = tn_node_activation(in->node, "activation");
  in->out->dims[1] = filters->dims[0];
  return NULL;
}

const tn_op tn_op_expanded_depthwise = {
    .name = "ExpandedDepthwise",
    .is_internal = true,
    .min_inputs = 5,
    .max_inputs = 5,
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " group:i activation:F",
    .takes_program = true,
    .convolves = true,
    .channel_inputs = 1,
    .infer = expanded_depthwise_infer,
    TN_PARAMS(tn_expansion_params),
    TN_PORTABLE(tn_expanded_depthwise_kernel, "image/expansion.kernel.h"),
};
