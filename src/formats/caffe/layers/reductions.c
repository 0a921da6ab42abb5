// Layers that sum or search along axes.
#include "formats/caffe/lower.h"

static tn_status reduction(tn_lowering *l) {
  static const char *const operations[] = {"", "SUM", "ASUM", "SUMSQ", "MEAN", NULL};
  static const char *const op_types[] = {"", "ReduceSum", "ReduceL1", "ReduceSumSquare",
                                         "ReduceMean"};
  int axis, operation = tn_fields_enum(l->param, "operation", operations, 1);
  TN_TRY(tn_lower_axis(l, "axis", 0, &axis));
  tn_value *total = TN_EMIT_WITH(l->rw, op_types[operation], TN_ATTRIBUTES(TN_INT("keepdims", 0)),
                                 l->x, tn_lower_axes_from(l, l->x, axis));
  *l->tops = tn_lower_affine(l, total, tn_fields_real(l->param, "coeff", 1), 0);
  return NULL;
}

enum { VALUES, POSITIONS };

// Of equal elements Caffe puts the later first, and TopK the earlier, so the axis is reversed.
static void emit_largest(tn_lowering *l, tn_value *x, int axis, tn_value *found[2]) {
  tn_rewriter *rw = l->rw;
  int64_t count = tn_fields_size(l->param, "top_k", 1, 1);
  tn_value *axes = TN_EMIT_INTS(rw, axis), *back = TN_EMIT_INTS(rw, -1);
  if (count == 1) {
    found[VALUES] = TN_EMIT(rw, "ReduceMax", x, axes);
    found[POSITIONS] = TN_EMIT_WITH(
        rw, "ArgMax", TN_ATTRIBUTES(TN_INT("axis", axis), TN_INT("select_last_index", 1)), x);
  } else {
    tn_value *inputs[] = {TN_EMIT(rw, "Slice", x, back, TN_EMIT_INTS(rw, INT64_MIN), axes, back),
                          TN_EMIT_INTS(rw, count)};
    tn_emit_many(rw, "TopK", TN_ATTRIBUTES(TN_INT("axis", axis)), inputs, 2, found, 2);
    tn_value *last = TN_EMIT(rw, "Add", tn_emit_sizes(rw, x, axis, axis + 1), back);
    found[POSITIONS] = TN_EMIT(rw, "Sub", last, found[POSITIONS]);
  }
  found[POSITIONS] = tn_emit_cast(rw, found[POSITIONS], TN_FLOAT32);
}

// Without an axis it searches each whole sample, and gives a row of positions and one of values.
static tn_status arg_max(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  bool gives_values = tn_fields_bool(l->param, "out_max_val", false);
  tn_value *found[2];
  if (tn_fields_first(l->param, "axis")) {
    int axis;
    TN_TRY(tn_lower_axis(l, "axis", 0, &axis));
    emit_largest(l, l->x, axis, found);
    *l->tops = found[gives_values ? VALUES : POSITIONS];
    return NULL;
  }
  emit_largest(l, TN_EMIT(rw, "Reshape", l->x, TN_EMIT_INTS(rw, 0, 1, -1)), 2, found);
  tn_value *rows =
      gives_values ? TN_EMIT_CONCAT(rw, 1, found[POSITIONS], found[VALUES]) : found[POSITIONS];
  *l->tops = tn_lower_widen(l, rows, l->x->info.rank);
  return NULL;
}

const tn_caffe_type tn_caffe_reductions[] = {
    {"ArgMax", arg_max, "argmax_param", "axis top_k out_max_val"},
    {"Reduction", reduction, "reduction_param", "operation axis coeff"},
    {0},
};
