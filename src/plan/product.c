#include "plan/product.h"

#include "ops/image/conv_merged.kernel.h"

static const tn_sweep SINGLE = {.size = 1, .out_size = 1, .taps = 1, .stride = 1, .dilation = 1};

static tn_sweep sweep_of_window(const tn_window *w, int i) {
  return (tn_sweep){
      .taps = w->taps[i], w->strides[i], w->dilations[i], w->pads_before[i], w->pads_after[i]};
}

// False for a node that is no Conv, with or without a neighbour.
static bool read_neighbour(const tn_node *node, tn_product *product) {
  if (node->op == &tn_op_gated_conv) {
    product->prologue = TN_GATES;
  } else if (node->op == &tn_op_affine_conv || node->op == &tn_op_rectified_conv) {
    product->prologue = node->op == &tn_op_affine_conv ? TN_SHIFTS : TN_RECTIFIES;
    product->scales = tn_node_input(node, TN_CONV_SCALES)->info.constant;
    product->shifts = tn_node_input(node, TN_CONV_SHIFTS)->info.constant;
  } else if (node->op == &tn_op_shortcut_conv) {
    product->shortcut = tn_node_input(node, TN_SHORTCUT_WEIGHTS)->info.constant;
    product->shortcut_channels = product->shortcut->shape.dims[1];
  } else {
    return node->op == &tn_op_conv;
  }
  return true;
}

static bool read_conv(const tn_node *node, tn_product *product) {
  const tn_window *window = node->params;
  const tn_tensor *weights = tn_node_input(node, 1)->info.constant;
  const tn_value *bias = tn_node_input(node, 2);
  if (!weights || weights->shape.rank > 4 || (bias && !bias->info.constant)) return false;
  product->weights = weights;
  product->biases[0] = bias ? bias->info.constant : NULL;
  product->groups = window->groups;
  product->outputs = weights->shape.dims[0] / window->groups;
  product->channels = weights->shape.dims[1];
  if (weights->shape.rank == 4) product->y = sweep_of_window(window, 0);
  product->x = sweep_of_window(window, weights->shape.rank - 3);
  return true;
}

static void read_matmul(const tn_node *node, tn_product *product) {
  const tn_tensor *weights = tn_node_input(node, 1)->info.constant;
  if (!weights || weights->shape.rank != 2) return;
  product->weights = weights;
  product->channels = weights->shape.dims[0];
  product->outputs = weights->shape.dims[1];
}

static void take_bias(const tn_node *node, int axis, tn_product *product) {
  tn_program rest;
  int addend = tn_program_split_addend(&product->rest, &rest);
  if (addend < 0) return;
  const tn_info *info = &tn_node_operand(node, addend)->info;
  int64_t outputs = product->groups * product->outputs;
  if (!info->constant || tn_info_count(info) != outputs ||
      !tn_dim_is(tn_info_aligned_dim(info, tn_node_output(node)->info.rank, axis), outputs))
    return;
  product->biases[1] = info->constant;
  product->rest = rest;
}

bool tn_product_of_site(const tn_site *site, tn_product *out_product) {
  const tn_node *node = site->node;
  const tn_info *output = &tn_node_output(node)->info;
  int axis = tn_node_channel_axis(node, output);
  if (axis < 0) return false;
  *out_product = (tn_product){.type = tn_site_format(site, tn_node_input(node, 0))->type,
                              .residual = -1,
                              .groups = 1,
                              .y = SINGLE,
                              .x = SINGLE};
  if (node->op == &tn_op_matmul)
    read_matmul(node, out_product);
  else if (!read_neighbour(node, out_product) || !read_conv(node, out_product))
    return false;
  if (!tn_type_in(out_product->type, TN_FAST_TYPES) ||
      (out_product->weights && !out_product->weights->bytes))
    return false;
  memcpy(out_product->order, tn_format_with_innermost(0, output, axis, false).order,
         sizeof out_product->order);
  if (node->program) out_product->rest = *node->program;
  if (out_product->weights) take_bias(node, axis, out_product);
  return true;
}

bool tn_site_has_rows(const tn_site *site, const tn_value *value, const int *order) {
  return tn_info_same_shape(&value->info, &tn_node_output(site->node)->info) &&
         tn_schedule_has_rows(site->schedule, value, order);
}

void tn_product_take_residual(const tn_site *site, tn_type type, tn_product *product) {
  tn_program rest;
  int addend = tn_program_split_addend(&product->rest, &rest);
  if (addend < 0) return;
  const tn_value *value = tn_node_operand(site->node, addend);
  if (tn_site_format(site, value)->type != type || !tn_site_has_rows(site, value, product->order))
    return;
  product->residual = addend;
  product->rest = rest;
}

static tn_sweep sweep_of(const tn_call *call, int i) {
  tn_sweep sweep = sweep_of_window(call->params, i);
  sweep.size = call->args.in[0].dims[2 + i];
  sweep.out_size = call->args.out.dims[2 + i];
  return sweep;
}

void tn_sweeps_of_call(const tn_call *call, tn_sweep *out_y, tn_sweep *out_x) {
  int rank = call->args.out.rank;
  *out_y = rank == 4 ? sweep_of(call, 0) : SINGLE;
  *out_x = sweep_of(call, rank - 3);
}

bool tn_product_measure(const tn_call *call, tn_product *product) {
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  int channel_axis = call->op->convolves ? 1 : x->rank - 1;
  int64_t depth = x->dims[channel_axis], in_pixels = tn_view_count(x) / depth;
  product->channels = depth / product->groups;
  product->outputs = out->dims[product->order[out->rank - 1]] / product->groups;
  product->pixels = tn_view_count(out) / (product->outputs * product->groups);
  product->pitch = tn_view_row_pitch(x, channel_axis);
  product->images = product->batches = 1;
  if (call->op->convolves) {
    product->images = x->dims[0];
    tn_sweeps_of_call(call, &product->y, &product->x);
    return true;
  }
  product->x.size = product->x.out_size = product->pixels;
  if (call->args.in[1].rank > 2) product->batches = product->pixels / out->dims[out->rank - 2];
  return in_pixels == product->pixels;
}

tn_product tn_product_shortcut(const tn_product *product, const tn_call *call) {
  tn_product shortcut = {.type = product->type,
                         .weights = product->shortcut,
                         .groups = 1,
                         .channels = product->shortcut_channels,
                         .outputs = product->outputs,
                         .y = SINGLE,
                         .x = SINGLE,
                         .images = product->images};
  if (!call || !product->shortcut) return shortcut;
  const tn_view *x = &call->args.in[TN_SHORTCUT_IMAGE];
  for (int axis = 2; axis < x->rank; axis++) {
    tn_sweep *sweep = axis + 1 < x->rank ? &shortcut.y : &shortcut.x;
    sweep->size = x->dims[axis];
    sweep->out_size = call->args.out.dims[axis];
    sweep->stride = ((const tn_shortcut_params *)call->params)->strides[axis - 2];
  }
  shortcut.pitch = tn_view_row_pitch(x, 1);
  return shortcut;
}

tn_view tn_product_right_operand(const tn_call *call) {
  const tn_view *b = &call->args.in[1];
  tn_view like = call->args.out;
  like.dims[like.rank - 2] = b->dims[b->rank - 2];
  return tn_view_broadcast(b, &like);
}

static bool is_identity(const tn_sweep *sweep) {
  return sweep->taps == 1 && sweep->stride == 1 && !sweep->pad_before && !sweep->pad_after;
}

bool tn_product_is_pointwise(const tn_product *product) {
  return is_identity(&product->y) && is_identity(&product->x);
}

void tn_product_weights(const tn_product *product, int64_t output, int64_t tap,
                        int64_t first_channel, int64_t count, float *out_weights) {
  const tn_tensor *weights = product->weights;
  bool is_matrix = weights->shape.rank == 2;
  int64_t step = is_matrix ? product->outputs : tn_product_taps(product);
  int64_t at =
      first_channel * step + (is_matrix ? output : output * product->channels * step + tap);
  if (weights->type == TN_FLOAT32)
    for (int64_t i = 0; i < count; i++)
      out_weights[i] = ((const float *)weights->data)[at + i * step];
  else
    for (int64_t i = 0; i < count; i++)
      out_weights[i] = (float)tn_get_real(weights->type, weights->data, at + i * step);
  for (int64_t i = 0; product->prologue == TN_SHIFTS && i < count; i++)
    out_weights[i] *=
        (float)tn_get_real(product->scales->type, product->scales->data, first_channel + i);
}

float tn_product_shift(const tn_product *product, int64_t output, int64_t tap) {
  const tn_tensor *weights = product->weights, *shifts = product->shifts;
  int64_t taps = tn_product_taps(product), at = output * product->channels * taps + tap;
  double sum = 0;
  for (int64_t c = 0; c < product->channels; c++)
    sum += tn_get_real(weights->type, weights->data, at + c * taps) *
           tn_get_real(shifts->type, shifts->data, c);
  return (float)sum;
}

float tn_product_bias(const tn_product *product, int64_t output) {
  double sum = 0;
  for (size_t i = 0; i < TN_COUNT(product->biases); i++)
    if (product->biases[i])
      sum += tn_get_real(product->biases[i]->type, product->biases[i]->data, output);
  return (float)sum;
}
