// Conv and ConvTranspose, in one to three dimensions.
#include "ops/image/conv.kernel.h"
#include "ops/image/window.h"

// `channels` and `outputs` are what the weights take and give.
static tn_status infer_channels(tn_infer *in, tn_dim channels, tn_dim outputs) {
  const tn_info *x = tn_infer_input(in, 0), *weights = tn_infer_input(in, 1);
  const tn_info *bias = tn_infer_input(in, 2);
  int64_t groups = ((const tn_window *)in->params)->groups;
  TN_TRY(tn_infer_check_type(in, 1));
  TN_TRY(tn_infer_check_type(in, 2));
  if (groups < 1 || (tn_dim_known(weights->dims[0]) && weights->dims[0].value % groups))
    return tn_error(TN_INVALID_FORMAT, "weight %s cannot be split into %" PRId64 " groups",
                    tn_infer_phrase(in, 1).text, groups);
  if (tn_dim_differ(x->dims[1], channels))
    return tn_error(TN_INVALID_FORMAT,
                    "input %s has %" PRId64 " channels, but weight %s with group=%" PRId64
                    " needs %" PRId64,
                    tn_infer_phrase(in, 0).text, x->dims[1].value, tn_infer_phrase(in, 1).text,
                    groups, channels.value);
  if (bias && (bias->rank != 1 || tn_dim_differ(bias->dims[0], outputs)))
    return tn_error(TN_INVALID_FORMAT,
                    "bias %s must have one entry for each output channel of weight %s",
                    tn_infer_phrase(in, 2).text, tn_infer_phrase(in, 1).text);
  in->out->dims[1] = outputs;
  return NULL;
}

// Reads the number of groups, and gives the weights' second dimension for all of them together.
static tn_dim across_groups(tn_infer *in) {
  tn_window *w = in->params;
  w->groups = tn_node_int(in->node, "group", 1);
  return tn_dim_mul(in->algebra, tn_infer_input(in, 1)->dims[1], tn_dim_of(w->groups));
}

static tn_status conv_infer(tn_infer *in) {
  const tn_info *weights = tn_infer_input(in, 1);
  TN_TRY(tn_window_infer(in, weights));
  return infer_channels(in, across_groups(in), weights->dims[0]);
}

const tn_op tn_op_conv = {
    .name = "Conv",
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " group:i",
    .takes_program = true,
    .convolves = true,
    .channel_inputs = 1,
    .infer = conv_infer,
    TN_PARAMS(tn_window),
    TN_PORTABLE(tn_conv_kernel, "image/conv.kernel.h"),
};

// `asked` is the entry of output_shape, or 0.
static void spread_axis(tn_infer *in, int i, tn_auto_pad mode, int64_t extra, int64_t asked) {
  tn_window *w = in->params;
  tn_algebra *algebra = in->algebra;
  tn_dim *size = &in->out->dims[2 + i];
  tn_dim spread = tn_dim_mul(algebra, *size, tn_dim_of(w->strides[i]));
  tn_dim full =
      tn_dim_add(algebra, spread, tn_dim_of(tn_window_reach(w, i) - w->strides[i] + extra));
  if (!asked && mode < TN_PAD_SAME_UPPER) {
    *size = tn_dim_sub(algebra, full, tn_dim_of(w->pads_before[i] + w->pads_after[i]));
    return;
  }
  *size = asked ? tn_dim_of(asked) : spread;
  int64_t total = tn_max(tn_dim_sub(algebra, full, *size).value, 0);
  w->pads_before[i] = mode == TN_PAD_SAME_UPPER ? total / 2 : total - total / 2;
}

static tn_status conv_transpose_infer(tn_infer *in) {
  const tn_info *weights = tn_infer_input(in, 1);
  tn_auto_pad mode;
  TN_TRY(tn_window_read(in, weights, &mode));
  int axes = in->out->rank - 2;
  // Some exporters put the batch and the channels in output_shape too.
  const tn_attribute *listed = tn_node_attribute(in->node, "output_shape");
  int skipped = listed && listed->count == (size_t)axes + 2 ? 2 : 0;
  int64_t extra[TN_WINDOW_AXES] = {0}, asked[TN_IMAGE_RANK] = {0};
  TN_TRY(tn_window_list(in, "output_padding", axes, 0, extra));
  TN_TRY(tn_window_list(in, "output_shape", axes + skipped, 1, asked));
  for (int i = 0; i < axes; i++) spread_axis(in, i, mode, extra[i], asked[skipped + i]);
  return infer_channels(in, weights->dims[0], across_groups(in));
}

const tn_op tn_op_conv_transpose = {
    .name = "ConvTranspose",
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " group:i output_padding:I output_shape:I",
    .takes_program = true,
    .infer = conv_transpose_infer,
    TN_PARAMS(tn_window),
    TN_PORTABLE(tn_conv_transpose_kernel, "image/conv.kernel.h"),
};
