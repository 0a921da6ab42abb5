#include "ops/quantized/parameters.h"

tn_status tn_check_zero_point(const tn_infer *in, int index, int tensor) {
  return tn_infer_check_type_in(in, index, 1u << tn_infer_input(in, tensor)->type);
}

tn_status tn_check_parameter(const tn_infer *in, int index, int tensor, int axis) {
  const tn_info *parameter = tn_infer_input(in, index);
  if (!parameter || tn_info_count(parameter) == 1) return NULL;
  tn_dim wanted = axis == TN_PER_TENSOR ? tn_dim_of(1) : tn_infer_input(in, tensor)->dims[axis];
  if (parameter->rank == 1 && !tn_dim_differ(parameter->dims[0], wanted)) return NULL;
  if (axis == TN_PER_TENSOR)
    return tn_error(TN_INVALID_FORMAT, "input %s must be one number",
                    tn_infer_phrase(in, index).text);
  return tn_error(TN_INVALID_FORMAT,
                  "input %s must be one number, or have one for each position on axis %d of %s",
                  tn_infer_phrase(in, index).text, axis, tn_infer_phrase(in, tensor).text);
}

tn_value *tn_emit_parameter(tn_rewriter *rw, tn_value *parameter, tn_type type, int rank,
                            int axis) {
  parameter = tn_emit_cast(rw, parameter, type);
  if (!parameter || !parameter->info.rank) return parameter;
  if (axis == TN_PER_TENSOR || tn_info_count(&parameter->info) == 1)
    return TN_EMIT(rw, "Reshape", parameter, tn_emit_ints(rw, NULL, 0));
  return parameter->info.rank == 1 ? tn_emit_column(rw, parameter, rank - axis) : parameter;
}

tn_value *tn_emit_centered(tn_rewriter *rw, tn_value *x, tn_value *zero_point, tn_type type) {
  x = tn_emit_cast(rw, x, type);
  return zero_point ? TN_EMIT(rw, "Sub", x, zero_point) : x;
}

tn_value *tn_emit_quantized(tn_rewriter *rw, tn_value *steps, tn_value *zero_point, tn_type type) {
  double levels = 1 << 8 * tn_type_size(type);
  double lowest = tn_type_in(type, TN_SIGNED) ? -levels / 2 : 0;
  tn_value *y = TN_EMIT(rw, "Round", steps);
  if (zero_point) y = TN_EMIT(rw, "Add", y, zero_point);
  y = TN_EMIT(rw, "Clip", y, tn_emit_scalar_like(rw, y, lowest),
              tn_emit_scalar_like(rw, y, lowest + levels - 1));
  return tn_emit_cast(rw, y, type);
}
