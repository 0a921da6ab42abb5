// Operators that leave nothing to compute: Constant, Shape and Size.
#include "ops/emit.h"
#include "ops/infer.h"

static tn_status constant_infer(tn_infer *in) {
  if (in->node->attribute_count != 1) return tn_error(TN_INVALID_FORMAT, "it must have one value");
  const tn_attribute *value = in->node->attributes;
  bool is_list = value->kind == TN_ATTRIBUTE_INTS || value->kind == TN_ATTRIBUTE_FLOATS;
  bool is_int = value->kind == TN_ATTRIBUTE_INTS || value->kind == TN_ATTRIBUTE_INT;
  if (value->kind == TN_ATTRIBUTE_TENSOR)
    *in->out = tn_info_of_shape(value->tensor->info.type, &value->tensor->tensor.shape);
  else
    *in->out = tn_info_of_shape(is_int ? TN_INT64 : TN_FLOAT32,
                                &(tn_shape){is_list, {(int64_t)value->count}});
  return tn_type_check(in->out->type);
}

static tn_status constant_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_attribute *value = node->attributes;
  const tn_info *info = &tn_node_output(node)->info;
  tn_tensor tensor;
  if (value->kind == TN_ATTRIBUTE_TENSOR) {
    // Moved, so that a weight which is folded away is freed. A graph's copy only borrows it.
    tensor = tn_tensor_share(&value->tensor->tensor);
    size_t id = value->tensor->id;
    tn_value *own = id < rw->graph->values.count ? rw->graph->values.items[id] : NULL;
    if (own == value->tensor) tn_tensor_release(&own->tensor);
  } else {
    tn_shape shape = tn_info_shape(info);
    TN_TRY(tn_tensor_create(info->type, &shape, &tensor));
    const void *from = info->type == TN_INT64 ? (const void *)value->ints : value->floats;
    if (tensor.bytes) memcpy(tensor.data, from, tensor.bytes);
  }
  *results = tn_rewriter_constant(rw, tensor);
  return NULL;
}

const tn_op tn_op_constant = {
    .name = "Constant",
    .attributes = "value:t value_float:f value_floats:F value_int:i value_ints:I",
    .infer = constant_infer,
    .expand = constant_expand,
    .is_saved_expanded = true,
};

static tn_status shape_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  int64_t start = tn_node_int(in->node, "start", 0), end = tn_node_int(in->node, "end", x->rank);
  start = tn_clamp(start < 0 ? start + x->rank : start, 0, x->rank);
  end = tn_clamp(end < 0 ? end + x->rank : end, start, x->rank);
  tn_ints elements = {.count = (int)(end - start)};
  for (int i = 0; i < elements.count; i++) elements.items[i] = x->dims[start + i];
  *in->out = tn_info_of_shape(TN_INT64, &(tn_shape){1, {elements.count}});
  return tn_infer_carry(in, &elements);
}

const tn_op tn_op_shape = {
    .name = "Shape",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .attributes = "start:i end:i",
    .kind = TN_OP_MEASURES,
    .infer = shape_infer,
};

static tn_status size_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_ints size = {.count = 1, .items = {tn_dim_product(in->algebra, x->dims, x->rank)}};
  *in->out = (tn_info){.type = TN_INT64};
  return tn_infer_carry(in, &size);
}

const tn_op tn_op_size = {
    .name = "Size",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .kind = TN_OP_MEASURES,
    .infer = size_infer,
};
