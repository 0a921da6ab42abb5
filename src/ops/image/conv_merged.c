// Convolutions that have taken in a neighbouring layer. The rules that make them have proved that
// their further inputs fit, so their shapes are those of the Conv alone.
#include "ops/image/conv_merged.kernel.h"
#include "ops/image/window.h"

static tn_status as_conv_infer(tn_infer *in) { return tn_op_conv.infer(in); }

static tn_status shortcut_conv_infer(tn_infer *in) {
  tn_shortcut_params *p = in->params;
  TN_TRY(as_conv_infer(in));
  return tn_window_list(in, "shortcut_strides", in->out->rank - 2, 1, p->strides);
}

#define MERGED(onnx_name, inputs, kernel)                                               \
  .name = (onnx_name), .is_internal = true, .min_inputs = 2, .max_inputs = (inputs),    \
  .types = TN_FLOATS, .attributes = TN_WINDOW_ATTRIBUTES " group:i shortcut_strides:I", \
  .takes_program = true, .convolves = true, TN_PORTABLE(kernel, "image/conv_merged.kernel.h")

const tn_op tn_op_gated_conv = {
    MERGED("GatedConv", 4, tn_gated_conv_kernel),
    .channel_inputs = 1 | 1 << TN_CONV_GATE,
    .infer = as_conv_infer,
    TN_PARAMS(tn_window),
};

const tn_op tn_op_affine_conv = {
    MERGED("AffineConv", 5, tn_affine_conv_kernel),
    .channel_inputs = 1,
    .infer = as_conv_infer,
    TN_PARAMS(tn_window),
};

const tn_op tn_op_rectified_conv = {
    MERGED("RectifiedConv", 5, tn_rectified_conv_kernel),
    .channel_inputs = 1,
    .infer = as_conv_infer,
    TN_PARAMS(tn_window),
};

const tn_op tn_op_shortcut_conv = {
    MERGED("ShortcutConv", 5, tn_shortcut_conv_kernel),
    .channel_inputs = 1 | 1 << TN_SHORTCUT_IMAGE,
    .infer = shortcut_conv_infer,
    TN_PARAMS(tn_shortcut_params),
};
