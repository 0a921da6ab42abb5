#pragma once

#include "ops/reduce/row.kernel.h"

typedef struct {
  tn_axes axes;
  float epsilon;
} tn_deviation_params;

TN_KERNEL tn_real tn_row_mean(const tn_view *x, tn_axes axes, int64_t start) {
  double sum = 0;
  TN_EACH_IN_ROW(walk, x, axes, start) sum += tn_load_real(x, walk.offset);
  return (tn_real)(sum / (double)tn_row_length(x, axes));
}

// sqrt(variance + epsilon)
TN_KERNEL tn_real tn_row_deviation(const tn_view *x, tn_axes axes, int64_t start, tn_real mean,
                                   float epsilon) {
  double squares = 0;
  TN_EACH_IN_ROW(walk, x, axes, start) {
    double distance = tn_load_real(x, walk.offset) - mean;
    squares += distance * distance;
  }
  return (tn_real)sqrt(squares / (double)tn_row_length(x, axes) + epsilon);
}

// About the mean in the second input, or else about 0.
TN_KERNEL void tn_row_deviation_kernel(const tn_kernel_args *args, const void *params,
                                       const tn_index *at) {
  const tn_deviation_params *p = (const tn_deviation_params *)params;
  const tn_view *x = &args->in[0], *means = &args->in[1];
  tn_real mean = args->input_count > 1 ? tn_load_real(means, tn_offset(means, at)) : 0;
  tn_store_real(&args->out, at, tn_row_deviation(x, p->axes, tn_offset(x, at), mean, p->epsilon));
}

typedef struct {
  tn_axes axes;  // Just one.
  float epsilon;
  int centres;  // Whether the mean is taken off.
} tn_standardize_params;

// Computes a whole row. The optional scale and bias are dense, with an entry for each position.
TN_KERNEL void tn_standardize_kernel(const tn_kernel_args *args, const void *params,
                                     const tn_index *at) {
  const tn_standardize_params *p = (const tn_standardize_params *)params;
  const tn_view *x = &args->in[0], *scale = &args->in[1], *bias = &args->in[2];
  int64_t start = tn_offset(x, at);
  tn_real mean = p->centres ? tn_row_mean(x, p->axes, start) : 0;
  tn_real deviation = tn_row_deviation(x, p->axes, start, mean, p->epsilon);
  tn_walk to = tn_walk_from(&args->out, p->axes, tn_offset(&args->out, at));
  TN_EACH_IN_ROW(from, x, p->axes, start) {
    tn_real y = (tn_load_real(x, from.offset) - mean) / deviation;
    if (scale->data) y *= tn_load_real(scale, from.n);
    if (bias->data) y += tn_load_real(bias, from.n);
    tn_walk_put(&to, &args->out, p->axes, y);
  }
}

typedef struct {
  int64_t groups;
  float epsilon;
} tn_moments_params;

// Computes all that concerns one group of one image, which `at` has in the place of a channel.
TN_KERNEL void tn_group_moments_kernel(const tn_kernel_args *args, const void *params,
                                       const tn_index *at) {
  const tn_moments_params *p = (const tn_moments_params *)params;
  const tn_axes all_but_images = 2 | 4 | 8;
  tn_view group = args->in[0];
  group.dims[1] /= p->groups;
  tn_index first = *at;
  first.axis[1] *= group.dims[1];
  int64_t start = tn_offset(&group, &first);
  tn_real mean = tn_row_mean(&group, all_but_images, start);
  tn_real deviation = tn_row_deviation(&group, all_but_images, start, mean, p->epsilon);
  for (int64_t c = 0; c < group.dims[1]; c++) {
    tn_index to = first;
    to.axis[1] += c;
    tn_store_real(&args->out, &to, mean);
    to.axis[1] += args->in[0].dims[1];
    tn_store_real(&args->out, &to, deviation);
  }
}
