// MaxUnpool, which scatters into zeros. Its indices count the elements of its output, as those of
// the MaxPool that it undoes count the elements of its input.
#include "ops/emit.h"
#include "ops/image/window.h"

static tn_status max_unpool_infer(tn_infer *in) {
  tn_auto_pad unused;
  tn_info indices = *in->out;
  indices.type = TN_INT64;
  TN_TRY(tn_window_read(in, NULL, &unused));
  TN_TRY(tn_infer_check_operand(tn_infer_input(in, 1), "the indices", &indices));
  const tn_info *shape = tn_infer_input(in, 2);
  return shape ? TN_CHECK_OPERAND(shape, "output_shape", TN_INT64, tn_dim_of(indices.rank)) : NULL;
}

// The least shape that pools to that of `x`.
static tn_value *emit_unpooled_shape(tn_rewriter *rw, const tn_window *w, tn_value *x) {
  int rank = x->info.rank;
  int64_t factors[TN_IMAGE_RANK] = {1, 1}, margins[TN_IMAGE_RANK] = {0};
  for (int i = 0; i < rank - 2; i++) {
    factors[2 + i] = w->strides[i];
    margins[2 + i] = w->taps[i] - w->strides[i] - w->pads_before[i] - w->pads_after[i];
  }
  tn_value *spread = TN_EMIT(rw, "Mul", TN_EMIT(rw, "Shape", x), tn_emit_ints(rw, factors, rank));
  return TN_EMIT(rw, "Add", spread, tn_emit_ints(rw, margins, rank));
}

static tn_value *emit_row(tn_rewriter *rw, tn_value *x) {
  return TN_EMIT_WITH(rw, "Flatten", TN_ATTRIBUTES(TN_INT("axis", 0)), x);
}

static tn_status max_unpool_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0), *shape = tn_node_input(node, 2);
  if (!shape) shape = emit_unpooled_shape(rw, node->params, x);
  tn_value *zeros = emit_row(rw, TN_EMIT(rw, "Expand", tn_emit_scalar_like(rw, x, 0), shape));
  tn_value *indices = emit_row(rw, tn_node_input(node, 1));
  tn_value *filled = TN_EMIT_WITH(rw, "ScatterElements", TN_ATTRIBUTES(TN_INT("axis", 1)), zeros,
                                  indices, emit_row(rw, x));
  results[0] = tn_emit_in_shape(rw, filled, shape);
  return NULL;
}

const tn_op tn_op_max_unpool = {
    .name = "MaxUnpool",
    .since = 9,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = "kernel_shape:I pads:I strides:I",
    .infer = max_unpool_infer,
    TN_PARAMS(tn_window),
    .expand = max_unpool_expand,
};
