// Holds each instruction set's functions against the portable ones in double, over all of float32's
// range. differential.c sees only ordinary numbers. The last line names the sets that ran.
#include <float.h>
#include <stdio.h>

#include "backends/cpu/kernels/isa.h"
#include "ops/call.h"
#include "ops/nn/standardize.kernel.h"

static int failures;

// A result may be off by `relative`, or by `absolute`.
static void expect(const char *what, double x, float got, double want, double relative,
                   double absolute) {
  bool is_right = isnan(want)
                      ? isnan(got)
                      : got == (float)want || fabs(got - want) <= relative * fabs(want) + absolute;
  if (!is_right && failures++ < 20) printf("%s of %.9g is %.9g, not %.9g\n", what, x, got, want);
}

enum { STEPS = 2001, POWERS = 277, SPECIALS = 6, COUNT = STEPS + 2 * POWERS + SPECIALS };

static void list_arguments(float *x) {
  const float specials[SPECIALS] = {0, -0.0f, NAN, INFINITY, -INFINITY, FLT_MAX};
  for (int i = 0; i < STEPS; i++) *x++ = 110 * powf((float)(2 * i + 1 - STEPS) / STEPS, 3);
  for (int i = 0; i < 2 * POWERS; i++) *x++ = ldexpf(i % 2 ? -1.3f : 1.3f, i / 2 - 149);
  memcpy(x, specials, sizeof specials);
}

// The sigmoids' errors grow with their exponent, and GELU's formula cancels where it is negative.
static const struct {
  const tn_op *op;
  double relative, absolute;
} functions[] = {
    {&tn_op_add, 6e-8},
    {&tn_op_sub, 6e-8},
    {&tn_op_mul, 6e-8, 2e-45},
    {&tn_op_div, 6e-8, 2e-45},
    {&tn_op_max},
    {&tn_op_min},
    {&tn_op_clip},
    {&tn_op_relu},
    {&tn_op_prelu, 6e-8, 2e-45},
    {&tn_op_leaky_relu, 6e-8, 2e-45},
    {&tn_op_hard_sigmoid, 0, 2e-7},
    {&tn_op_hard_swish, 2e-7, 2e-7},
    {&tn_op_elu, 3e-7, 2e-45},
    {&tn_op_selu, 4e-7, 4e-45},
    {&tn_op_sigmoid, 6e-6, 1e-38},
    {&tn_op_swish, 1e-5, 1e-36},
    {&tn_op_mish, 6e-7, 1e-42},
    {&tn_op_gelu, 3e-7, 3e-7},
    {&tn_op_gelu_by_tanh, 3e-7, 1e-7},
    {&tn_op_exp, 2e-7, 2e-45},
    {&tn_op_erf, 3e-7, 2e-45},
    {&tn_op_tanh, 3e-7, 2e-45},
};

static void check_function(const tn_isa *isa, size_t n) {
  static float x[COUNT], got[COUNT];
  const float b = 0.75f, c = 1.5f;
  const tn_op *op = functions[n].op;
  list_arguments(x);
  isa->find_function(op)((tn_numbers[]){{x}, {&b, true}, {&c, true}}, got, COUNT);
  for (int i = 0; i < COUNT; i++) {
    double wide[] = {x[i], b, c}, want;
    op->scalar->blocks[TN_AS_DOUBLE]((const void *[]){wide, wide + 1, wide + 2}, &want, 1,
                                     (tn_reporter){0});
    expect(op->name, x[i], got[i], want, functions[n].relative, functions[n].absolute);
  }
}

// The row is `base` plus a wave of this height, with `odd` in one place unless that is 0.
static void check_row(const tn_isa *isa, tn_row_kind kind, int64_t length, float base, float height,
                      float odd) {
  enum { LONGEST = 1100 };
  static const tn_op *const ops[] = {&tn_op_softmax, &tn_op_softmax_or_zero, &tn_op_log_softmax,
                                     &tn_op_standardize, &tn_op_standardize};
  float x[LONGEST], got[LONGEST], want[LONGEST];
  for (int64_t i = 0; i < length; i++) x[i] = base + height * sinf((float)i);
  if (odd != 0) x[length / 2] = odd;
  tn_standardize_params params = {1, 1e-5f, kind == TN_ROW_LAYER_NORM};
  tn_shape shape = {1, {length}};
  tn_call call = {
      ops[kind], &params,
      .args = {{tn_view_dense(TN_FLOAT32, &shape, x)}, tn_view_dense(TN_FLOAT32, &shape, want), 1}};
  tn_call_run(&call, NULL);
  isa->map_row(&(tn_row_function){kind, length, params.epsilon}, x, got);
  double absolute = kind == TN_ROW_SOFTMAX || kind == TN_ROW_SOFTMAX_OR_ZERO ? 1e-30 : 1e-6;
  for (int64_t i = 0; i < length; i++)
    expect(ops[kind]->name, x[i], got[i], want[i], 4e-6, absolute);
}

static void check_rows(const tn_isa *isa, tn_row_kind kind) {
  static const struct {
    float base, height, odd;
  } rows[] = {{0, 3},      {1e4f, 1},         {-1e4f, 8},       {0, 1e30f}, {7, 0},
              {-INFINITY}, {0, 1, -INFINITY}, {0, 1, INFINITY}, {0, 1, NAN}};
  static const int64_t lengths[] = {2, 7, 16, 37, 1100};
  for (size_t i = 0; i < TN_COUNT(rows); i++)
    for (size_t j = 0; j < TN_COUNT(lengths); j++)
      check_row(isa, kind, lengths[j], rows[i].base, rows[i].height, rows[i].odd);
}

int main(void) {
  const tn_isa *isa;
  for (size_t n = 0; (isa = tn_cpu_isa(n)); n++) {
    for (size_t i = 0; i < TN_COUNT(functions); i++) check_function(isa, i);
    for (int kind = TN_ROW_SOFTMAX; kind <= TN_ROW_RMS_NORM; kind++)
      check_rows(isa, (tn_row_kind)kind);
    printf("%s ", isa->name);
  }
  puts("");
  return failures != 0;
}
