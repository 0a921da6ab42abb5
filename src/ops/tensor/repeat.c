// Operators that repeat elements: Expand, Tile and ConstantOfShape.
#include "ops/emit.h"
#include "ops/tensor/repeat.kernel.h"
#include "ops/tensor/rules.h"

static tn_status expand_infer(tn_infer *in) {
  tn_ints shape;
  TN_TRY(tn_infer_ints(in, NULL, 1, &shape));
  tn_info asked = {.rank = shape.count};
  memcpy(asked.dims, shape.items, sizeof asked.dims);
  if (!tn_infer_broadcast(in, in->out, &asked))
    return tn_error(TN_INVALID_FORMAT, "input %s does not broadcast with the shape %s",
                    tn_infer_phrase(in, 0).text, tn_info_phrase(&asked).text);
  return tn_carry_moved(in, 1);
}

static tn_status tile_infer(tn_infer *in) {
  tn_long_list repeats;
  TN_TRY(tn_infer_long_list(in, "repeats", 1, &repeats));
  if (repeats.count >= 0 && repeats.count != in->out->rank)
    return tn_error(TN_INVALID_FORMAT, "repeats %s must have one entry for each axis of input %s",
                    tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 0).text);
  for (int axis = 0; axis < in->out->rank; axis++) {
    tn_dim times = tn_long_list_item(in, &repeats, axis);
    if (tn_dim_known(times) && times.value < 0)
      return tn_error(TN_INVALID_FORMAT, "axis %d cannot be repeated %" PRId64 " times", axis,
                      times.value);
    in->out->dims[axis] = tn_dim_mul(in->algebra, in->out->dims[axis], times);
  }
  return tn_carry_moved(in, 1);
}

#define REPEATS(kernel)                                                           \
  .min_inputs = 2, .max_inputs = 2, .types = TN_ANY_TYPE, .shape_inputs = 1 << 1, \
  .takes_program = true, TN_PORTABLE(kernel, "tensor/repeat.kernel.h")

const tn_op tn_op_expand = {
    .name = "Expand",
    .since = 8,
    .infer = expand_infer,
    REPEATS(tn_expand_kernel),
};

const tn_op tn_op_tile = {.name = "Tile", .infer = tile_infer, REPEATS(tn_tile_kernel)};

static tn_status constant_of_shape_expand(tn_rewriter *rw, const tn_node *node,
                                          tn_value **results) {
  const tn_attribute *given = tn_node_attribute(node, "value");
  tn_value *value;
  if (given) {
    TN_TRY(tn_type_check(given->tensor->info.type));
    if (tn_info_count(&given->tensor->info) != 1)
      return tn_error(TN_INVALID_FORMAT, "its value %s must have one element",
                      tn_info_phrase(&given->tensor->info).text);
    tn_tensor scalar = tn_tensor_share(&given->tensor->tensor);
    scalar.shape = (tn_shape){0};
    value = tn_rewriter_constant(rw, scalar);
  } else {
    value = tn_emit_scalar(rw, TN_FLOAT32, 0);
  }
  *results = TN_EMIT(rw, "Expand", value, tn_node_input(node, 0));
  return NULL;
}

const tn_op tn_op_constant_of_shape = {
    .name = "ConstantOfShape",
    .since = 9,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_INDICES,
    .attributes = "value:t",
    .expand = constant_of_shape_expand,
    .is_saved_expanded = true,
};
