// An activation in the middle of merged layers, where there is no program to hold it.
#pragma once

#include "ops/kernel.h"

// A sigmoid or a clamp of `scale * x + shift`, which either is the result or multiplies x. That
// covers Relu, Clip, Sigmoid, HardSigmoid, SiLU and HardSwish.
typedef struct {
  int is_sigmoid, is_factor;
  float scale, shift, low, high;
} tn_activation;

TN_KERNEL tn_real tn_activate(const tn_activation *f, tn_real x) {
  tn_real y = x * f->scale + f->shift;
  if (f->is_sigmoid) y = 1 / (1 + exp(-y));
  if (y < f->low) y = f->low;
  if (y > f->high) y = f->high;
  return f->is_factor ? x * y : y;
}
