// Elementary functions of vectors, to within a few units in the last place. A NaN passes through.
// The polynomials are minimax fits of the relative error.
#pragma once

#include "backends/cpu/kernels/vector.h"

INLINE vector magnitude(vector x) { return (vector)((integers)x & INT32_MAX); }

INLINE vector with_sign_of(vector x, vector sign) {
  return (vector)((integers)magnitude(x) | ((integers)sign & INT32_MIN));
}

// The coefficients start with that of the highest power.
#define POLYNOMIAL(x, ...) \
  polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

INLINE vector polynomial(vector x, const float *coefficients, size_t count) {
  vector sum = splat(coefficients[0]);
  UNROLL for (size_t i = 1; i < count; i++) sum = sum * x + coefficients[i];
  return sum;
}

// exp(x) = 2^power * (1 + excess)
typedef struct {
  words power;
  vector excess;
} exponential;

// For |x| < 150.
INLINE exponential split_exp(vector x) {
  const float rounder = 0x1.8p23f;  // A sum with this has a whole number in its low bits.
  const float log2_high = 0.693359375f, log2_low = -2.12194440e-4f;
  vector rounded = x * 1.44269504f + rounder, power = rounded - rounder;
  vector r = x - power * log2_high - power * log2_low;
  vector curve =
      POLYNOMIAL(r, 0.0013882526f, 0.00836654101f, 0.0416672006f, 0.166665435f, 0.49999997f);
  return (exponential){(words)rounded - (words)splat(rounder), r + r * r * curve};
}

INLINE vector two_to(words power) { return (vector)((power + 127) << 23); }

SPECIALIZED vector vector_exp(vector x) {
  exponential e = split_exp(at_most(at_least(x, splat(-105)), splat(90)));
  // In two steps, to reach the largest and the subnormal results.
  words half = (words)((integers)e.power >> 1);
  return (1 + e.excess) * two_to(half) * two_to(e.power - half);
}

// Quicker: its error grows by a unit in the last place for every 8 of |x|. For |x| <= 88.7. Results
// below 1e-38 are 0, since arithmetic on those is slow, and those above 2e38 are infinite.
SPECIALIZED vector quick_exp(vector x) {
  const float rounder = 0x1.8p23f + 127;  // The sum's low bits are a float's biased exponent.
  vector rounded = x * 1.44269504f + rounder, r = x * 1.44269504f - (rounded - rounder);
  return POLYNOMIAL(r, 0.00132647424f, 0.00967151765f, 0.0555073358f, 0.240222424f, 0.693147004f,
                    1) *
         (vector)((words)rounded << 23);
}

// For x <= 0.
INLINE vector exp_of_negative(vector x) { return quick_exp(at_least(x, splat(-88))); }

// exp(x) - 1, for x <= 0.
SPECIALIZED vector expm1_of_negative(vector x) {
  exponential e = split_exp(at_least(x, splat(-20)));
  vector scale = two_to(e.power);
  return scale * e.excess + (scale - 1);
}

// 1 / sigmoid(x)
SPECIALIZED vector inverse_gate(vector x) {
  return 1 + quick_exp(at_most(at_least(-x, splat(-30)), splat(88.7f)));
}

SPECIALIZED vector vector_tanh(vector x) {
  vector e = expm1_of_negative(-2 * magnitude(x));
  return with_sign_of(e / (e + 2), x);
}

// The polynomial is log(1 - erf(x)) / x.
SPECIALIZED vector vector_erf(vector x) {
  vector size = at_most(magnitude(x), splat(4));
  vector slope =
      POLYNOMIAL(size, -4.07031803e-05f, 0.00038096495f, -0.00125164271f, -0.000205864606f,
                 0.0193218254f, -0.102814451f, -0.636616468f, -1.12837923f);
  return with_sign_of(expm1_of_negative(size * slope), x);
}
