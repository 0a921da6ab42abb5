// Pow, whose base and exponent may differ in type.
#include "ops/math/scalar.h"

static tn_status pow_infer(tn_infer *in) {
  if (tn_infer_input(in, 1)->type == TN_BOOL)
    return tn_error(TN_INVALID_FORMAT, "exponent %s is bool, but must be a number",
                    tn_infer_phrase(in, 1).text);
  return tn_infer_broadcast_inputs(in);
}

// NULL unless the exponent is one of those that have a much cheaper form.
static tn_value *emit_common_power(tn_rewriter *rw, tn_value *x, const tn_info *y) {
  if (!y->constant || tn_info_count(y) != 1 || y->rank > x->info.rank) return NULL;
  double exponent = tn_get_real(y->type, y->constant->data, 0);
  if (exponent == 1) return TN_EMIT(rw, "Identity", x);
  if (exponent == 2) return TN_EMIT(rw, "Mul", x, x);
  if (exponent == 3) return TN_EMIT(rw, "Mul", TN_EMIT(rw, "Mul", x, x), x);
  if (!tn_is_real(x->info.type)) return NULL;
  if (exponent == 0.5) return TN_EMIT(rw, "Sqrt", x);
  if (exponent == -0.5) return TN_EMIT(rw, "Reciprocal", TN_EMIT(rw, "Sqrt", x));
  return exponent == -1 ? TN_EMIT(rw, "Reciprocal", x) : NULL;
}

static tn_type common_type(tn_type base, tn_type exponent) {
  if (!tn_is_real(base)) return tn_is_real(exponent) ? TN_FLOAT64 : TN_INT64;
  return base == TN_FLOAT64 || exponent == TN_FLOAT64 ? TN_FLOAT64 : TN_FLOAT32;
}

static tn_status pow_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0), *y = tn_node_input(node, 1);
  *results = emit_common_power(rw, x, &y->info);
  if (*results || x->info.type == y->info.type) return NULL;
  tn_type type = common_type(x->info.type, y->info.type);
  tn_value *base = tn_emit_cast(rw, x, type), *exponent = tn_emit_cast(rw, y, type);
  *results = tn_emit_cast(rw, TN_EMIT(rw, "Pow", base, exponent), x->info.type);
  return NULL;
}

// clang-format off
TN_NUMBER(pow, pow(a, b), tn_int_power((uint64_t)a, (uint64_t)b, is_signed, reporter), {0})
TN_SCALAR_OP(pow, "Pow", 2, 2, pow_infer, .types = TN_FLOATS | TN_INDICES, .expand = pow_expand)
// clang-format on
