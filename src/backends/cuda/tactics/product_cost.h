// What the cost models of the two tile kernels share. They count a multiprocessor's cycles.
#pragma once

#include "plan/product.h"

#define TN_CYCLES_A_SECOND 1.7e9

// Of several things that overlap, but never perfectly.
#define TN_SLOWEST(...) \
  tn_slowest((const double[]){__VA_ARGS__}, TN_COUNT(((const double[]){__VA_ARGS__})))

static inline double tn_slowest(const double *times, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += times[i] * times[i] * times[i] * times[i];
  return sqrt(sqrt(sum));
}

// To read the image and write the output, if together they are too large for the cache.
static inline double tn_memory_cycles(const tn_call *call, const tn_product *product) {
  double bytes = (double)tn_type_size(product->type) *
                 (double)(tn_view_count(&call->args.in[0]) + tn_view_count(&call->args.out));
  return bytes > 25e6 ? bytes / 1650 : 0;
}
