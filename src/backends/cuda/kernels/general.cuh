// The frame of a general kernel: a portable kernel and a program, for any extents. The generated
// source defines `compute`, VIEWS and PARAM_WORDS.
#pragma once

struct General {
  int64_t count, work[TN_KERNEL_RANK];
  tn_reporter reporter;
  int64_t params[PARAM_WORDS + 1];
  tn_view views[VIEWS];  // The output, the operator's inputs, and the program's operands.
  tn_divisor divisors[TN_KERNEL_RANK];  // For `work`, if `count` is below 2^31.
};

// Takes the position along an axis off the number of an element.
DEVICE int64_t unravel(const General &p, int axis, int64_t &n) {
  int64_t whole = n;
  n = p.count >> 31 ? n / p.work[axis] : divide((u32)n, p.divisors[axis]).quotient;
  return whole - n * p.work[axis];
}

// With these two as constants, the portable code compiles to one type and unrolled loops.
DEVICE tn_view typed(const tn_view &view, int type, int rank) {
  tn_view known = view;
  known.type = type;
  known.rank = rank;
  return known;
}

// Makes every element of a view the one variable, so that a result stays in a register.
DEVICE void redirect(tn_view &view, void *variable, int type) {
  view.data = (char *)variable;
  view.type = type;
  UNROLL for (int a = 0; a < TN_KERNEL_RANK; a++) view.strides[a] = 0;
}

DEVICE void compute(const General &p, int64_t n);

KERNEL(TN_SMALL_BLOCK) general(PARAMS General p) {
  allow_next_kernel();
  await_previous_kernel();
  int64_t threads = (int64_t)gridDim.x * TN_SMALL_BLOCK;
  for (int64_t n = small_block_thread(); n < p.count; n += threads) compute(p, n);
}
