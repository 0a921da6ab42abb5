// The elementwise operators that networks spend time in. The others use their scalar expressions.
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/math.h"

INLINE vector unit_clamp(vector x) { return at_most(at_least(x, splat(0)), splat(1)); }

INLINE vector exponential_linear(vector x, vector alpha) {
  return choose(x < 0, alpha * expm1_of_negative(-magnitude(x)), x);
}

// tanh(log(1 + exp(x))), which is 1 in float32 from 9 on.
INLINE vector mish_gate(vector x) {
  vector e = vector_exp(at_most(x, splat(10))), n = e * (e + 2);
  return n / (n + 2);
}

// clang-format off
#define FUNCTIONS(X)                                                                  \
  X(add, a + b)                                                                       \
  X(sub, a - b)                                                                       \
  X(mul, a * b)                                                                       \
  X(div, a / b)                                                                       \
  X(max, larger(a, b))                                                                \
  X(min, choose(is_nan(b), b, at_most(a, b)))                                         \
  X(clip, at_most(at_least(a, b), c))                                                 \
  X(relu, at_least(a, splat(0)))                                                      \
  X(prelu, choose(a < 0, a * b, a))                                                   \
  X(leaky_relu, choose(a < 0, a * b, a))                                              \
  X(hard_sigmoid, unit_clamp(a * b + c))                                              \
  X(hard_swish, choose(a <= -3, splat(0), a * unit_clamp(a * (1.0f / 6) + 0.5f)))     \
  X(elu, exponential_linear(a, b))                                                    \
  X(selu, c * exponential_linear(a, b))                                               \
  X(sigmoid, 1 / inverse_gate(a))                                                     \
  X(swish, a / inverse_gate(a * b))                                                   \
  X(mish, a * mish_gate(a))                                                           \
  X(gelu, 0.5f * a * (1 + vector_erf(a * 0.70710678f)))                               \
  X(gelu_by_tanh, a / inverse_gate(1.59576912f * a * (1 + 0.044715f * a * a)))        \
  X(exp, vector_exp(a))                                                               \
  X(erf, vector_erf(a))                                                               \
  X(tanh, vector_tanh(a))
// clang-format on

typedef vector (*formula)(vector a, vector b, vector c);

SPECIALIZED void map(formula apply, const tn_numbers *arguments, float *out, int64_t count) {
  float singles[TN_MAX_ARGUMENTS][LANES];
  const float *from[TN_MAX_ARGUMENTS];
  int64_t steps[TN_MAX_ARGUMENTS];
  UNROLL for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    store(singles[i], splat(*arguments[i].data));
    from[i] = arguments[i].is_single ? singles[i] : arguments[i].data;
    steps[i] = arguments[i].is_single ? 0 : LANES;
  }
  for (; count >= LANES; count -= LANES, out += LANES) {
    store(out, apply(load(from[0]), load(from[1]), load(from[2])));
    UNROLL for (int i = 0; i < TN_MAX_ARGUMENTS; i++) from[i] += steps[i];
  }
  if (!count) return;
  store_some(out,
             apply(load_some(from[0], count), load_some(from[1], count), load_some(from[2], count)),
             count);
}

#define DEFINE(id, expression)                                                        \
  SPECIALIZED vector id##_formula(vector a, vector b, vector c) {                     \
    (void)b, (void)c;                                                                 \
    return expression;                                                                \
  }                                                                                   \
  static void id##_function(const tn_numbers *arguments, float *out, int64_t count) { \
    map(id##_formula, arguments, out, count);                                         \
  }
FUNCTIONS(DEFINE)

tn_vector_function KERNEL(find_function)(const tn_op *op) {
#define ROW(id, expression) {&tn_op_##id, id##_function},
  static const struct {
    const tn_op *op;
    tn_vector_function function;
  } table[] = {FUNCTIONS(ROW)};
  for (size_t i = 0; i < TN_COUNT(table); i++)
    if (table[i].op == op) return table[i].function;
  return NULL;
}
