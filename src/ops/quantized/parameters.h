// Scales and zero points, which every quantised operator has.
#pragma once

#include "ops/math/scalar.h"

enum { TN_BYTES = 1 << TN_INT8 | 1 << TN_UINT8 };
// In place of an axis along which a parameter may vary.
enum { TN_PER_TENSOR = -1 };

// That the zero point, if present, has the type of input `tensor`.
tn_status tn_check_zero_point(const tn_infer *in, int index, int tensor);
// That the parameter, if present, is one number, or one for each position on an axis of `tensor`.
tn_status tn_check_parameter(const tn_infer *in, int index, int tensor, int axis);

// Converted to `type`, and shaped to broadcast with a tensor of rank `rank`. NULL stays NULL.
tn_value *tn_emit_parameter(tn_rewriter *rw, tn_value *parameter, tn_type type, int rank, int axis);
// x - zero_point in `type`, which the zero point has if there is one.
tn_value *tn_emit_centered(tn_rewriter *rw, tn_value *x, tn_value *zero_point, tn_type type);
// Rounds the float32 `steps`, adds the zero point if there is one, and saturates to `type`.
tn_value *tn_emit_quantized(tn_rewriter *rw, tn_value *steps, tn_value *zero_point, tn_type type);
