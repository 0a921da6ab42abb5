// Operators on the bits of integers.
#include "ops/math/scalar.h"

static tn_status bit_shift_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const char *direction = tn_node_string(node, "direction", "");
  bool is_left = strcmp(direction, "LEFT") == 0;
  if (!is_left && strcmp(direction, "RIGHT") != 0)
    return tn_error(TN_INVALID_FORMAT, "direction is '%s', but must be LEFT or RIGHT", direction);
  *results = TN_EMIT(rw, is_left ? "BitShiftLeft" : "BitShiftRight", tn_node_input(node, 0),
                     tn_node_input(node, 1));
  return NULL;
}

// clang-format off
TN_INTEGER(bitwise_not, ~a)
TN_INTEGER(bitwise_and, a & b)
TN_INTEGER(bitwise_or, a | b)
TN_INTEGER(bitwise_xor, a ^ b)
// A count that is negative or too large, which C leaves undefined, shifts every bit out.
TN_INTEGER(shift_left, (uint64_t)b < 64 ? (uint64_t)a << b : 0)
TN_INTEGER(shift_right, (uint64_t)b < 64 ? a >> b : a >> 63 >> 1)

TN_UNARY(bitwise_not, "BitwiseNot", .types = TN_INTEGERS, .since = 18)
TN_BINARY(bitwise_and, "BitwiseAnd", .types = TN_INTEGERS, .since = 18)
TN_BINARY(bitwise_or, "BitwiseOr", .types = TN_INTEGERS, .since = 18)
TN_BINARY(bitwise_xor, "BitwiseXor", .types = TN_INTEGERS, .since = 18)
TN_BINARY(shift_left, "BitShiftLeft", .types = TN_INTEGERS, .is_internal = true)
TN_BINARY(shift_right, "BitShiftRight", .types = TN_INTEGERS, .is_internal = true)
// clang-format on

const tn_op tn_op_bit_shift = {
    .name = "BitShift",
    .since = 11,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_INTEGERS,
    .attributes = "direction:s",
    .expand = bit_shift_expand,
};
