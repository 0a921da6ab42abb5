// Operators that give or take truth values.
#include "ops/math/scalar.h"

static tn_status test_infer(tn_infer *in) {
  in->out->type = TN_BOOL;
  return tn_infer_elementwise(in);
}

static tn_status is_inf_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  bool negative = tn_node_int(node, "detect_negative", 1);
  bool positive = tn_node_int(node, "detect_positive", 1);
  // Nothing equals NaN.
  tn_value *wanted = tn_emit_scalar_like(rw, x, positive ? INFINITY : negative ? -INFINITY : NAN);
  *results = TN_EMIT(rw, "Equal", positive && negative ? TN_EMIT(rw, "Abs", x) : x, wanted);
  return NULL;
}

static tn_status where_infer(tn_infer *in) {
  tn_type x = tn_infer_input(in, 1)->type, y = tn_infer_input(in, 2)->type;
  if (x != y)
    return tn_error(TN_INVALID_FORMAT, "input %s is %s, but input %s is %s; they must agree",
                    tn_infer_phrase(in, 1).text, tn_type_name(x), tn_infer_phrase(in, 2).text,
                    tn_type_name(y));
  in->out->type = x;
  return tn_infer_broadcast_inputs(in);
}

// All the arguments of an instruction have one type, so the condition takes that of the others.
static tn_status where_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 1), *y = tn_node_input(node, 2);
  *results = TN_EMIT(rw, "IfNonzero", tn_emit_cast(rw, tn_node_input(node, 0), x->info.type), x, y);
  return NULL;
}

// clang-format off
TN_NUMBER(equal, a == b, a == b, {0})
TN_NUMBER(less, a < b, a < b, {0})
TN_NUMBER(greater, a > b, a > b, {0})
TN_NUMBER(less_or_equal, a <= b, a <= b, {0})
TN_NUMBER(greater_or_equal, a >= b, a >= b, {0})
TN_NUMBER(if_nonzero, a != 0 ? b : c, a != 0 ? b : c, {0})
TN_REAL(is_nan, a != a, {0})
// A bool is 0 or 1 once it is loaded.
TN_INTEGER(logical_not, a ^ 1)
TN_INTEGER(logical_and, a & b)
TN_INTEGER(logical_or, a | b)
TN_INTEGER(logical_xor, a ^ b)

TN_SCALAR_OP(equal, "Equal", 2, 2, test_infer, .types = TN_ANY_TYPE)
TN_SCALAR_OP(less, "Less", 2, 2, test_infer, .types = TN_NUMBERS)
TN_SCALAR_OP(greater, "Greater", 2, 2, test_infer, .types = TN_NUMBERS)
TN_SCALAR_OP(less_or_equal, "LessOrEqual", 2, 2, test_infer, .types = TN_NUMBERS, .since = 12)
TN_SCALAR_OP(greater_or_equal, "GreaterOrEqual", 2, 2, test_infer, .types = TN_NUMBERS, .since = 12)
TN_SCALAR_OP(is_nan, "IsNaN", 1, 1, test_infer, .types = TN_FLOATS, .since = 9)
TN_SCALAR_OP(if_nonzero, "IfNonzero", 3, 3, tn_infer_elementwise, .types = TN_ANY_TYPE,
             .is_internal = true)
TN_UNARY(logical_not, "Not", .types = 1 << TN_BOOL)
TN_BINARY(logical_and, "And", .types = 1 << TN_BOOL)
TN_BINARY(logical_or, "Or", .types = 1 << TN_BOOL)
TN_BINARY(logical_xor, "Xor", .types = 1 << TN_BOOL)
// clang-format on

const tn_op tn_op_is_inf = {
    .name = "IsInf",
    .since = 10,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "detect_negative:i detect_positive:i",
    .expand = is_inf_expand,
};

const tn_op tn_op_where = {
    .name = "Where",
    .since = 9,
    .min_inputs = 3,
    .max_inputs = 3,
    .types = 1 << TN_BOOL,
    .infer = where_infer,
    .expand = where_expand,
};
