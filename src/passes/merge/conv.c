// What a convolution takes in: a gate or a batch norm before it, or a projection beside it.
#include "ops/image/conv_merged.kernel.h"
#include "passes/keep.h"
#include "passes/merge/layers.h"

// Whether the tile kernels will take it, and may round its operands.
static bool is_plain_conv(const tn_node *node) {
  if (!node || node->op != &tn_op_conv || node->keeps) return false;
  const tn_info *weights = &tn_node_input(node, 1)->info;
  const tn_value *bias = tn_node_input(node, 2);
  return weights->constant && weights->constant->bytes && weights->rank <= 4 &&
         tn_type_in(weights->type, 1 << TN_FLOAT32 | 1 << TN_FLOAT16) &&
         (!bias || bias->info.constant) && ((const tn_window *)node->params)->groups == 1;
}

// Whether its shape is [images, channels, 1...] for the channels of `image`.
static bool is_per_channel(const tn_info *info, const tn_info *image, tn_dim images) {
  for (int axis = 0; axis < image->rank; axis++) {
    tn_dim wanted = axis == 0 ? images : axis == 1 ? image->dims[1] : tn_dim_of(1);
    if (!tn_dim_same(tn_info_aligned_dim(info, image->rank, axis), wanted)) return false;
  }
  return true;
}

// A gate ends in a function with bounds, so float16 holds it, and the image before it too.
static bool is_gate(const tn_value *value) {
  enum { LONGEST_TAIL = 4 };
  for (int i = 0; i < LONGEST_TAIL && value->producer; i++) {
    const tn_node *node = value->producer;
    if (tn_op_is_bounded(node->op) || node->op == &tn_op_clip) return true;
    bool rescales =
        TN_OP_IS(node->op, &tn_op_mul, &tn_op_div) && tn_node_input(node, 1)->info.constant;
    if (!rescales && node->op->kind != TN_OP_RESHAPES) break;
    value = tn_node_input(node, 0);
  }
  return false;
}

tn_status tn_merge_gate(tn_rewriter *rw, tn_node *node) {
  if (!is_plain_conv(node) || !tn_conv_is_pointwise(node)) return NULL;
  const tn_info *image = &tn_node_input(node, 0)->info;
  const tn_node *mul = tn_private_producer(tn_node_input(node, 0), &tn_op_mul, node);
  for (int side = 0; mul && side < 2; side++) {
    tn_value *x = tn_node_input(mul, side), *gate = tn_node_input(mul, !side);
    if (!tn_info_same_shape(&x->info, image) || x->info.constant ||
        gate->info.rank != image->rank || !is_per_channel(&gate->info, image, image->dims[0]) ||
        tn_info_same_shape(&gate->info, image) || !is_gate(gate))
      continue;
    tn_value *inputs[] = {x, tn_node_input(node, 1), tn_node_input(node, 2), gate};
    tn_rewriter_replace(rw, tn_emit_like(rw, node, &tn_op_gated_conv, inputs, TN_COUNT(inputs)));
    break;
  }
  return NULL;
}

// Takes `op` with a constant for each channel off the image, and gives that constant, or NULL.
static tn_value *peel(tn_value **image, const tn_op *op, const tn_node **reader) {
  const tn_node *node = tn_private_producer(*image, op, *reader);
  if (!node) return NULL;
  int side = tn_node_input(node, 0)->info.constant ? 1 : 0;
  tn_value *x = tn_node_input(node, side), *constant = tn_node_input(node, !side);
  if (!constant->info.constant || !tn_info_same_shape(&x->info, &(*image)->info) ||
      !is_per_channel(&constant->info, &x->info, tn_dim_of(1)))
    return NULL;
  *image = x;
  *reader = node;
  return constant;
}

// Infinite if there is a NaN.
static double largest_of(const tn_value *constant) {
  const tn_tensor *tensor = constant->info.constant;
  double largest = 0;
  for (int64_t i = tn_shape_count(&tensor->shape); i--;) {
    double size = fabs(tn_get_real(tensor->type, tensor->data, i));
    largest = isnan(size) ? INFINITY : fmax(largest, size);
  }
  return largest;
}

// Scales far from 1 could take the weights, or the image before them, out of float16's range.
static bool are_moderate(const tn_value *scales, const tn_value *shifts) {
  double largest = largest_of(scales);
  return largest >= 1.0 / 32 && largest <= 256 && largest_of(shifts) <= 256;
}

// The step that converts an input, or that makes an image for one reader, does it at no cost.
static bool is_normalised_for_free(const tn_value *x) {
  return !x->producer || (x->producer->op != &tn_op_concat && tn_value_sole_user(x));
}

tn_status tn_merge_leading_norm(tn_rewriter *rw, tn_node *node) {
  if (!is_plain_conv(node)) return NULL;
  const int64_t *taps = ((const tn_window *)node->params)->taps;
  const tn_node *relu = tn_private_producer(tn_node_input(node, 0), &tn_op_relu, node);
  if (relu ? !tn_conv_is_pointwise(node) : taps[0] + taps[1] > TN_MOST_SHIFTED_TAPS) return NULL;
  const tn_node *reader = relu ? relu : node;
  tn_value *x = tn_node_input(reader, 0), *shifts = peel(&x, &tn_op_add, &reader);
  tn_value *scales = shifts ? peel(&x, &tn_op_mul, &reader) : NULL;
  if (!scales || is_normalised_for_free(x) || !are_moderate(scales, shifts)) return NULL;
  tn_value *inputs[] = {x, tn_node_input(node, 1), tn_node_input(node, 2), scales, shifts};
  const tn_op *op = relu ? &tn_op_rectified_conv : &tn_op_affine_conv;
  tn_rewriter_replace(rw, tn_emit_like(rw, node, op, inputs, TN_COUNT(inputs)));
  return NULL;
}

static void merge_shortcut(tn_rewriter *rw, const tn_node *conv, const tn_node *shortcut) {
  tn_value *bias = tn_node_input(conv, 2), *other = tn_node_input(shortcut, 2);
  bias = bias && other ? TN_EMIT(rw, "Add", bias, other) : bias ? bias : other;
  if (rw->failure || (bias && !bias->info.constant)) return;
  tn_attribute strides = TN_INTS("shortcut_strides", ((tn_window *)shortcut->params)->strides,
                                 tn_node_output(conv)->info.rank - 2);
  tn_value *inputs[] = {tn_node_input(conv, 0), tn_node_input(conv, 1), bias,
                        tn_node_input(shortcut, 0), tn_node_input(shortcut, 1)};
  tn_value *sum =
      tn_emit_over_conv(rw, conv, &tn_op_shortcut_conv, strides, inputs, TN_COUNT(inputs));
  if (!sum) return;
  sum->producer->name = tn_node_label(conv);
  sum->producer->op_type = conv->op_type;
  tn_rewriter_replace(rw, sum);
}

tn_status tn_merge_projection(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_add || node->keeps) return NULL;
  const tn_node *left = tn_private_producer(tn_node_input(node, 0), &tn_op_conv, node);
  const tn_node *right = tn_private_producer(tn_node_input(node, 1), &tn_op_conv, node);
  if (!is_plain_conv(left) || !is_plain_conv(right) || left == right ||
      !tn_info_same_shape(&tn_node_output(left)->info, &tn_node_output(right)->info))
    return NULL;
  if (tn_conv_has_one_tap(right))
    merge_shortcut(rw, left, right);
  else if (tn_conv_has_one_tap(left))
    merge_shortcut(rw, right, left);
  return NULL;
}
