// Makes an instance norm or a group norm of images one step for the statistics, which reads the
// images once and in any layout, and elementwise work on the images in their own shape.
#include "ops/nn/standardize.kernel.h"
#include "ops/reduce/row.h"
#include "passes/merge/rules.h"

// With more, the rearranged scale and bias would not be folded.
enum { MOST_CHANNELS = 4096 };

// The x of what lowering makes of a norm over all axes after the second.
static tn_value *standardized(const tn_value *y, float *out_epsilon) {
  const tn_node *node = y->producer;
  tn_axes axes = y->info.rank > 2 ? tn_axes_between(2, y->info.rank) : 0;
  if (node && node->op == &tn_op_standardize) {
    const tn_standardize_params *p = node->params;
    *out_epsilon = p->epsilon;
    return p->axes == axes && p->centres && node->input_count == 1 ? tn_node_input(node, 0) : NULL;
  }
  if (!node || node->op != &tn_op_div) return NULL;
  const tn_node *sub = tn_value_producer_if(tn_node_input(node, 0), &tn_op_sub);
  const tn_node *deviation = tn_value_producer_if(tn_node_input(node, 1), &tn_op_row_deviation);
  // Only lowering makes a RowDeviation, and it gives it the mean over the same axes.
  if (!sub || !deviation || tn_node_input(sub, 0) != tn_node_input(deviation, 0) ||
      tn_node_input(sub, 1) != tn_node_input(deviation, 1))
    return NULL;
  const tn_deviation_params *p = deviation->params;
  *out_epsilon = p->epsilon;
  return axes && p->axes == axes ? tn_node_input(sub, 0) : NULL;
}

// Looks through a cast between float16 and float32.
static tn_value *uncast(tn_value *value) {
  const unsigned types = 1 << TN_FLOAT32 | 1 << TN_FLOAT16;
  const tn_node *cast = tn_value_producer_if(value, &tn_op_cast);
  return cast && tn_type_in(value->info.type, types) &&
                 tn_type_in(tn_node_input(cast, 0)->info.type, types)
             ? tn_node_input(cast, 0)
             : value;
}

static tn_value *widened_from(tn_value *value) {
  return value->info.type == TN_FLOAT32 ? uncast(value) : value;
}

static bool are_images(const tn_info *x) {
  return x->rank == 4 && tn_dim_known(x->dims[1]) && x->dims[1].value > 0 &&
         x->dims[1].value <= MOST_CHANNELS;
}

static tn_value *emit_norm(tn_rewriter *rw, tn_value *x, int64_t groups, float epsilon) {
  int64_t channels = x->info.dims[1].value;
  x = widened_from(x);
  tn_value *halves[2];
  tn_value *moments =
      TN_EMIT_WITH(rw, tn_op_group_moments.name,
                   TN_ATTRIBUTES(TN_INT("groups", groups), TN_FLOAT("epsilon", epsilon)), x);
  for (int i = 0; i < 2; i++)
    halves[i] = TN_EMIT(rw, "Slice", moments, TN_EMIT_INTS(rw, i * channels),
                        TN_EMIT_INTS(rw, (i + 1) * channels), TN_EMIT_INTS(rw, 1));
  return TN_EMIT(rw, "Div", TN_EMIT(rw, "Sub", tn_emit_cast(rw, x, TN_FLOAT32), halves[0]),
                 halves[1]);
}

tn_status tn_merge_instance_norm(tn_rewriter *rw, tn_node *node) {
  float epsilon;
  tn_value *x = node->op == &tn_op_div ? standardized(tn_node_output(node), &epsilon) : NULL;
  if (x && x->info.type == TN_FLOAT32 && are_images(&x->info))
    tn_rewriter_replace(rw, emit_norm(rw, x, x->info.dims[1].value, epsilon));
  return NULL;
}

// Whether a constant varies only with the group or, in [images, groups, channels, ...], with the
// channel too.
static bool is_per_channel(const tn_info *constant, const tn_info *grouped, int64_t channels) {
  int64_t count = tn_info_count(constant), groups = grouped->dims[1].value;
  if (!constant->constant || !tn_dim_is(tn_info_aligned_dim(constant, grouped->rank, 1), groups))
    return false;
  return count == groups ||
         (count == channels && tn_dim_is(grouped->dims[2], channels / groups) &&
          tn_dim_is(tn_info_aligned_dim(constant, grouped->rank, 2), channels / groups));
}

// y * constant or y + constant, for images. PyTorch's exporter leaves constants that do nothing.
static tn_value *emit_per_channel(tn_rewriter *rw, const tn_node *like, tn_value *y,
                                  int64_t groups) {
  tn_value *constant = tn_node_input(like, 1);
  bool is_idle = true;
  for (int64_t i = 0; i < tn_info_count(&constant->info); i++)
    is_idle &=
        tn_get_real(constant->info.type, constant->tensor.data, i) == (like->op == &tn_op_mul);
  if (is_idle || !y) return y;
  tn_value *spread =
      TN_EMIT(rw, "Expand", TN_EMIT(rw, "Reshape", constant, TN_EMIT_INTS(rw, groups, -1)),
              TN_EMIT_INTS(rw, groups, y->info.dims[1].value / groups));
  return TN_EMIT(rw, like->op->name, y, tn_emit_column(rw, spread, 3));
}

// reshape(norm(reshape(x, [images, groups, ...])) * scale + bias, shape of x)
tn_status tn_merge_group_norm(tn_rewriter *rw, tn_node *node) {
  const tn_info *result = &tn_node_output(node)->info;
  if (node->op != &tn_op_reshape || !are_images(result)) return NULL;
  const tn_node *add = tn_value_producer_if(uncast(tn_node_input(node, 0)), &tn_op_add);
  const tn_node *mul = add ? tn_value_producer_if(tn_node_input(add, 0), &tn_op_mul) : NULL;
  float epsilon;
  tn_value *grouped = mul ? standardized(tn_node_input(mul, 0), &epsilon) : NULL;
  if (!grouped || grouped->info.type != TN_FLOAT32) return NULL;
  const tn_node *split = tn_value_producer_if(widened_from(grouped), &tn_op_reshape);
  const tn_info *shape = &grouped->info;
  int64_t channels = result->dims[1].value, groups = shape->dims[1].value;
  if (!split || !tn_info_same_shape(&tn_node_input(split, 0)->info, result) ||
      !tn_dim_same(shape->dims[0], result->dims[0]) || !tn_dim_known(shape->dims[1]) ||
      groups < 1 || channels % groups || !tn_info_same_shape(&tn_node_output(add)->info, shape) ||
      !is_per_channel(&tn_node_input(mul, 1)->info, shape, channels) ||
      !is_per_channel(&tn_node_input(add, 1)->info, shape, channels))
    return NULL;
  tn_value *y = emit_norm(rw, tn_node_input(split, 0), groups, epsilon);
  y = emit_per_channel(rw, add, emit_per_channel(rw, mul, y, groups), groups);
  tn_rewriter_replace(rw, tn_emit_cast(rw, y, result->type));
  return NULL;
}
