// DeformConv. Its samples are laid out as channels, so that a pointwise Conv, which has tuned
// kernels, does the sums.
#include "ops/emit.h"
#include "ops/image/deform.kernel.h"
#include "ops/image/shapes.h"
#include "ops/image/window.h"

// That an input has `channels` for each output pixel.
static tn_status check_field(const tn_infer *in, int index, const char *role, tn_dim channels) {
  tn_info wanted = *in->out;
  wanted.dims[1] = channels;
  const tn_info *field = tn_infer_input(in, index);
  return field ? tn_infer_check_operand(field, role, &wanted) : NULL;
}

static tn_status deformed_patches_infer(tn_infer *in) {
  tn_window *w = in->params;
  TN_TRY(tn_window_infer(in, NULL));
  TN_TRY(tn_read_bounded(in->node, "offset_group", 1, 1, INT32_MAX, &w->groups));
  tn_dim channels = in->out->dims[1], taps = tn_dim_of(w->taps[0] * w->taps[1] * w->taps[2]);
  if (tn_dim_known(channels) && channels.value % w->groups)
    return tn_error(TN_INVALID_FORMAT,
                    "the channels of input %s cannot be split into %" PRId64 " offset groups",
                    tn_infer_phrase(in, 0).text, w->groups);
  tn_dim samples = tn_dim_mul(in->algebra, taps, tn_dim_of(w->groups));
  TN_TRY(
      check_field(in, 1, "offset", tn_dim_mul(in->algebra, samples, tn_dim_of(in->out->rank - 2))));
  TN_TRY(check_field(in, 2, "mask", samples));
  in->out->dims[1] = tn_dim_mul(in->algebra, channels, taps);
  return NULL;
}

// The output has a channel for each tap of each of the image's channels.
const tn_op tn_op_deformed_patches = {
    .name = "DeformedPatches",
    .is_internal = true,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " offset_group:i",
    .infer = deformed_patches_infer,
    TN_PARAMS(tn_window),
    TN_PORTABLE(tn_deformed_patches_kernel, "image/deform.kernel.h"),
};

static tn_status deform_conv_infer(tn_infer *in) {
  return tn_window_infer(in, tn_infer_input(in, 1));
}

static tn_status deform_conv_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  enum { X, WEIGHTS, OFFSET, BIAS, MASK };
  const tn_window *w = node->params;
  int axes = tn_node_input(node, X)->info.rank - 2;
  int64_t pads[2 * TN_WINDOW_AXES];
  for (int i = 0; i < axes; i++) {
    pads[i] = w->pads_before[i];
    pads[axes + i] = w->pads_after[i];
  }
  tn_value *patches = TN_EMIT_WITH(
      rw, tn_op_deformed_patches.name,
      TN_ATTRIBUTES(TN_INTS("kernel_shape", w->taps, axes), TN_INTS("strides", w->strides, axes),
                    TN_INTS("dilations", w->dilations, axes), TN_INTS("pads", pads, 2 * axes),
                    TN_INT("offset_group", tn_node_int(node, "offset_group", 1))),
      tn_node_input(node, X), tn_node_input(node, OFFSET), tn_node_input(node, MASK));
  tn_value *matrix = TN_EMIT(rw, "Flatten", tn_node_input(node, WEIGHTS));
  tn_value *weights =
      TN_EMIT(rw, "Unsqueeze", matrix, tn_emit_ints(rw, (const int64_t[]){2, 3, 4}, axes));
  results[0] =
      TN_EMIT_WITH(rw, "Conv", TN_ATTRIBUTES(TN_INT("group", tn_node_int(node, "group", 1))),
                   patches, weights, tn_node_input(node, BIAS));
  return NULL;
}

const tn_op tn_op_deform_conv = {
    .name = "DeformConv",
    .since = 19,
    .min_inputs = 3,
    .max_inputs = 5,
    .types = TN_FLOATS,
    .attributes = "dilations:I group:i kernel_shape:I offset_group:i pads:I strides:I",
    .infer = deform_conv_infer,
    TN_PARAMS(tn_window),
    .expand = deform_conv_expand,
};
