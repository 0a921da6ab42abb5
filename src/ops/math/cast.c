// Operators that keep the values or the bits, and may change their type.
#include "ops/math/bit_cast.kernel.h"
#include "ops/math/scalar.h"

// clang-format off
TN_NUMBER(identity, a, a, {0})
TN_UNARY(identity, "Identity", .types = TN_ANY_TYPE)
// clang-format on

static tn_status cast_infer(tn_infer *in) {
  TN_TRY(tn_node_type(in->node, "to", 0, &in->out->type));
  return tn_carry_elementwise(in);
}

// The conversion is an instruction's own; `saturate` and `round_mode` concern only 8-bit floats.
const tn_op tn_op_cast = {
    .name = "Cast",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .attributes = "to:i saturate:i round_mode:s",
    .infer = cast_infer,
    .scalar = &identity_scalar,
};

static tn_status cast_like_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  *results = tn_emit_cast(rw, tn_node_input(node, 0), tn_node_input(node, 1)->info.type);
  return NULL;
}

const tn_op tn_op_cast_like = {
    .name = "CastLike",
    .since = 15,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "saturate:i round_mode:s",
    .expand = cast_like_expand,
    .is_saved_expanded = true,
};

static tn_status bit_cast_infer(tn_infer *in) {
  tn_type from = in->out->type, to;
  TN_TRY(tn_node_type(in->node, "to", 0, &to));
  if (tn_type_size(from) != tn_type_size(to))
    return tn_error(TN_INVALID_FORMAT, "input %s is %s, which is not as wide as %s",
                    tn_infer_phrase(in, 0).text, tn_type_name(from), tn_type_name(to));
  *(tn_bit_cast_params *)in->params = (tn_bit_cast_params){from, to};
  in->out->type = to;
  return NULL;
}

const tn_op tn_op_bit_cast = {
    .name = "BitCast",
    .since = 26,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .attributes = "to:i",
    .infer = bit_cast_infer,
    TN_PARAMS(tn_bit_cast_params),
    TN_PORTABLE(tn_bit_cast_kernel, "math/bit_cast.kernel.h"),
};
