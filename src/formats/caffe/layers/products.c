// Convolutions, and the other layers that are a table of weights.
#include "formats/caffe/lower.h"

enum { MOST_AXES = 3 };

typedef struct {
  int axes;
  int64_t kernel[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES], pads[2 * MOST_AXES];
} window;

static tn_status read_window(tn_lowering *l, window *w) {
  int axis;
  TN_TRY(tn_lower_check_rank(l, 0, 3, 2 + MOST_AXES));
  TN_TRY(tn_lower_axis(l, "axis", 1, &axis));
  if (axis != 1) return tn_error(TN_UNSUPPORTED, "its channels must be axis 1, not %d", axis);
  *w = (window){l->x->info.rank - 2, .strides = {1, 1, 1}, .dilations = {1, 1, 1}};
  tn_lower_sizes(l, "kernel", 1, w->axes, w->kernel);
  tn_lower_sizes(l, "stride", 1, w->axes, w->strides);
  tn_lower_sizes(l, "dilation", 1, w->axes, w->dilations);
  tn_lower_sizes(l, "pad", 0, w->axes, w->pads);
  for (int i = 0; i < w->axes; i++) {
    if (!w->kernel[i]) return tn_error(TN_INVALID_FORMAT, "kernel_size is missing");
    w->pads[w->axes + i] = w->pads[i];
  }
  return NULL;
}

static tn_value *emit_conv(tn_lowering *l, const char *op_type, const window *w, int64_t groups,
                           tn_value *const inputs[3]) {
  return tn_emit(l->rw, op_type,
                 TN_ATTRIBUTES(TN_INTS("kernel_shape", w->kernel, w->axes),
                               TN_INTS("strides", w->strides, w->axes),
                               TN_INTS("dilations", w->dilations, w->axes),
                               TN_INTS("pads", w->pads, 2 * w->axes), TN_INT("group", groups)),
                 inputs, 3);
}

static tn_status read_outputs(tn_lowering *l, int64_t *out_count) {
  *out_count = tn_fields_size(l->param, "num_output", 1, 0);
  return *out_count ? NULL : tn_error(TN_INVALID_FORMAT, "num_output is missing");
}

static tn_value *take_bias(tn_lowering *l, int64_t outputs) {
  bool has_bias = tn_fields_bool(l->param, "bias_term", true);
  return has_bias ? TN_LOWER_BLOB(l, "bias_filler", tn_dim_of(outputs)) : NULL;
}

// Each bottom gives a top, with the same weights.
static tn_status convolve(tn_lowering *l, bool is_transposed, int64_t groups) {
  window w;
  int64_t outputs;
  TN_TRY(read_window(l, &w));
  TN_TRY(read_outputs(l, &outputs));
  if (l->top_count != l->bottom_count)
    return tn_error(TN_INVALID_FORMAT, "it needs one top for each bottom");
  tn_dim channels = l->x->info.dims[1];
  if (outputs % groups || (tn_dim_known(channels) && channels.value % groups))
    return tn_error(TN_INVALID_FORMAT,
                    "group is %" PRId64 ", which must divide num_output and the channels of %s",
                    groups, tn_info_phrase(&l->x->info).text);
  tn_dim whole = is_transposed ? channels : tn_dim_of(outputs);
  tn_dim divided = is_transposed ? tn_dim_of(outputs) : channels;
  tn_info shape = {TN_FLOAT32,
                   2 + w.axes,
                   {whole, tn_dim_div(&l->rw->graph->algebra, divided, tn_dim_of(groups))}};
  for (int i = 0; i < w.axes; i++) shape.dims[2 + i] = tn_dim_of(w.kernel[i]);
  tn_value *weights = tn_lower_blob(l, "weight_filler", &shape), *bias = take_bias(l, outputs);
  for (int i = 0; i < l->top_count; i++)
    l->tops[i] = emit_conv(l, is_transposed ? "ConvTranspose" : "Conv", &w, groups,
                           (tn_value *[]){tn_lower_bottom(l, i), weights, bias});
  return NULL;
}

static tn_status convolution(tn_lowering *l) {
  return convolve(l, false, tn_fields_size(l->param, "group", 1, 1));
}

static tn_status deconvolution(tn_lowering *l) {
  return convolve(l, true, tn_fields_size(l->param, "group", 1, 1));
}

static tn_status depthwise(tn_lowering *l) {
  int64_t outputs = tn_fields_size(l->param, "num_output", 1, 1);
  return convolve(l, false, tn_fields_size(l->param, "group", 1, outputs));
}

// A depthwise convolution in which each output picks one tap.
static tn_status im2col(tn_lowering *l) {
  window w;
  TN_TRY(read_window(l, &w));
  tn_info shape = {TN_FLOAT32, 2 + w.axes, {l->x->info.dims[1], tn_dim_of(1)}};
  for (int i = 0; i < w.axes; i++) shape.dims[2 + i] = tn_dim_of(w.kernel[i]);
  tn_shape picks = tn_info_shape(&shape);
  int64_t channels = picks.dims[0];
  picks.dims[0] = tn_info_count(&shape);
  tn_value *weights = tn_lower_constant(l, &picks);
  for (int64_t i = 0; weights && i < picks.dims[0]; i++) {
    int64_t taps = picks.dims[0] / channels;
    ((float *)weights->tensor.data)[i * taps + i % taps] = 1;
  }
  *l->tops = emit_conv(l, "Conv", &w, channels, (tn_value *[]){l->x, weights, NULL});
  return NULL;
}

static tn_status inner_product(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  const tn_info *x = &l->x->info;
  int axis;
  int64_t count, shape[TN_MAX_RANK] = {0};
  TN_TRY(tn_lower_axis(l, "axis", 1, &axis));
  TN_TRY(read_outputs(l, &count));
  tn_dim outputs = tn_dim_of(count);
  tn_dim depth = tn_dim_product(&rw->graph->algebra, x->dims + axis, x->rank - axis);
  bool is_transposed = tn_fields_bool(l->param, "transpose", false);
  tn_value *weights = TN_LOWER_BLOB(l, "weight_filler", is_transposed ? depth : outputs,
                                    is_transposed ? outputs : depth);
  tn_value *bias = take_bias(l, count), *rows = l->x;
  if (!weights) return NULL;
  shape[axis] = weights->tensor.shape.dims[!is_transposed];
  if (axis + 1 < x->rank) rows = TN_EMIT(rw, "Reshape", rows, tn_emit_ints(rw, shape, axis + 1));
  *l->tops =
      TN_EMIT(rw, "MatMul", rows, is_transposed ? weights : TN_EMIT(rw, "Transpose", weights));
  if (bias) *l->tops = TN_EMIT(rw, "Add", *l->tops, bias);
  return NULL;
}

static tn_status embed(tn_lowering *l) {
  int64_t outputs, entries = tn_fields_size(l->param, "input_dim", 1, 0);
  TN_TRY(read_outputs(l, &outputs));
  tn_value *table = TN_LOWER_BLOB(l, "weight_filler", tn_dim_of(entries), tn_dim_of(outputs));
  tn_value *bias = take_bias(l, outputs);
  *l->tops = TN_EMIT(l->rw, "Gather", table, tn_emit_cast(l->rw, l->x, TN_INT64));
  if (bias) *l->tops = TN_EMIT(l->rw, "Add", *l->tops, bias);
  return NULL;
}

#define CONVOLUTION                                                                            \
  "convolution_param",                                                                         \
      "num_output bias_term kernel_size kernel_h kernel_w stride stride_h stride_w pad pad_h " \
      "pad_w dilation group axis force_nd_im2col weight_filler bias_filler"
#define IN_PAIRS .most_bottoms = TN_VARIADIC, .most_tops = TN_VARIADIC

const tn_caffe_type tn_caffe_products[] = {
    {"Convolution", convolution, CONVOLUTION, IN_PAIRS},
    {"ConvolutionDepthwise", depthwise, CONVOLUTION},
    {"Deconvolution", deconvolution, CONVOLUTION, IN_PAIRS},
    {"DepthwiseConvolution", depthwise, CONVOLUTION},
    {"Embed", embed, "embed_param", "num_output input_dim bias_term weight_filler bias_filler"},
    {"Im2col", im2col, CONVOLUTION},
    {"InnerProduct", inner_product, "inner_product_param",
     "num_output bias_term axis transpose weight_filler bias_filler"},
    {0},
};
