// tn_activate, for an activation that is a constant of the kernel, at the precision of X_TYPE.
#pragma once

#include "ops/image/activation.kernel.h"

DEVICE float activate(const tn_activation &f, float x) {
  float y = f.scale == 1 && f.shift == 0 ? x : fmaf(x, f.scale, f.shift);
  if (f.is_sigmoid && f.is_factor && X_TYPE == TN_FLOAT16)
    return fmaf(0.5f * x, quick_tanh(0.5f * y), 0.5f * x);
  if (f.is_sigmoid) {
    y = quick_sigmoid(y);
  } else if (f.is_factor && f.low == 0 && f.high == 1) {
    y = __saturatef(y);  // It drops a NaN, which the product brings back.
  } else {
    y = f.low == 0 ? quick_relu(y) : y < f.low ? f.low : y;
    if (f.high < __uint_as_float(0x7f800000) && y > f.high) y = f.high;
  }
  return f.is_factor ? x * y : y;
}
