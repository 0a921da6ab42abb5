// Operators that keep as many elements as pass a test: NonZero and Compress.
#include "ops/emit.h"
#include "ops/infer.h"
#include "ops/tensor/index.kernel.h"

static tn_status non_zero_infer(tn_infer *in) {
  *in->out = (tn_info){
      .type = TN_INT64, .rank = 2, .dims = {tn_dim_of(in->out->rank), tn_dim_unknown(in->algebra)}};
  return NULL;
}

static tn_status non_zero_host(const tn_node *node, const tn_tensor *const *inputs,
                               tn_tensor *outputs) {
  (void)node;
  const tn_tensor *x = inputs[0];
  int64_t total = tn_shape_count(&x->shape), count = 0;
  for (int64_t i = 0; i < total; i++) count += tn_get_real(x->type, x->data, i) != 0;
  TN_TRY(tn_tensor_create(TN_INT64, &(tn_shape){2, {x->shape.rank, count}}, outputs));
  int64_t *coordinates = outputs->data;
  tn_index at = {{0}};
  for (int64_t i = 0, found = 0; found < count;
       i++, tn_advance(&at, x->shape.dims, x->shape.rank)) {
    if (tn_get_real(x->type, x->data, i) == 0) continue;
    for (int axis = 0; axis < x->shape.rank; axis++)
      coordinates[axis * count + found] = at.axis[axis];
    found++;
  }
  return NULL;
}

const tn_op tn_op_non_zero = {
    .name = "NonZero",
    .since = 9,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .infer = non_zero_infer,
    .host = non_zero_host,
};

static tn_status compress_infer(tn_infer *in) {
  TN_TRY(tn_infer_check_type_in(in, 1, 1 << TN_BOOL));
  return tn_infer_check_rank(in, 1, 1, 1);
}

// Only the condition has to go to the host.
static tn_status compress_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  if (!tn_node_attribute(node, "axis")) x = tn_emit_column(rw, x, 1);
  tn_value *kept = tn_emit_column(rw, TN_EMIT(rw, "NonZero", tn_node_input(node, 1)), 1);
  *results = tn_emit_like(rw, node, &tn_op_gather, (tn_value *[]){x, kept}, 2);
  return NULL;
}

const tn_op tn_op_compress = {
    .name = "Compress",
    .since = 9,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "axis:i",
    .infer = compress_infer,
    .expand = compress_expand,
};
