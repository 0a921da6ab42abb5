#pragma once

#include "ops/image/window.kernel.h"

TN_KERNEL tn_real tn_conv_bias(const tn_kernel_args *args, const tn_index *at) {
  const tn_view *bias = &args->in[2];
  return args->input_count > 2 && bias->data ? tn_load_real(bias, at->axis[1] * bias->strides[0])
                                             : 0;
}

// The sum over `count` channels of one pixel times one tap's weights.
TN_KERNEL tn_real tn_conv_dot(const tn_view *x, int64_t pixel, const tn_view *weights, int64_t tap,
                              int64_t weight_stride, int64_t count) {
  tn_real sum = 0;
  for (int64_t c = 0; c < count; c++)
    sum +=
        tn_load_real(x, pixel + c * x->strides[1]) * tn_load_real(weights, tap + c * weight_stride);
  return sum;
}

// Weights are [outputs, channels / groups, taps...].
TN_KERNEL tn_real tn_conv_sum(const tn_kernel_args *args, const tn_window *w, const tn_index *at) {
  const tn_view *x = &args->in[0], *weights = &args->in[1];
  const int64_t *steps = weights->strides;
  int64_t channels = weights->dims[1], group = at->axis[1] / (weights->dims[0] / w->groups);
  tn_patch patch = tn_patch_at(w, x, at);
  tn_real sum = tn_conv_bias(args, at);
  TN_EACH_TAP(patch, i, j, k) {
    int64_t pixel = tn_patch_offset(&patch, i, j, k) + group * channels * x->strides[1];
    int64_t tap = at->axis[1] * steps[0] + i * steps[2] + j * steps[3] + k * steps[4];
    sum += tn_conv_dot(x, pixel, weights, tap, steps[1], channels);
  }
  return sum;
}

TN_KERNEL void tn_conv_kernel(const tn_kernel_args *args, const void *params, const tn_index *at) {
  tn_store_real(&args->out, at, tn_conv_sum(args, (const tn_window *)params, at));
}

// The input position whose tap `tap` lands on the output's position, or -1.
TN_KERNEL int64_t tn_conv_source(const tn_window *w, const tn_view *x, int i, const tn_index *at,
                                 int64_t tap) {
  int64_t spread = at->axis[2 + i] + w->pads_before[i] - tap * w->dilations[i];
  if (spread < 0 || spread % w->strides[i]) return -1;
  return spread / w->strides[i] < x->dims[2 + i] ? spread / w->strides[i] : -1;
}

// Weights are [channels, outputs / groups, taps...].
TN_KERNEL void tn_conv_transpose_kernel(const tn_kernel_args *args, const void *params,
                                        const tn_index *at) {
  const tn_window *w = (const tn_window *)params;
  const tn_view *x = &args->in[0], *weights = &args->in[1];
  const int64_t *steps = weights->strides;
  int64_t channels = x->dims[1] / w->groups, first = at->axis[1] / weights->dims[1] * channels;
  int64_t image = at->axis[0] * x->strides[0] + first * x->strides[1];
  int64_t filter = first * steps[0] + at->axis[1] % weights->dims[1] * steps[1];
  tn_real sum = tn_conv_bias(args, at);
  for (int64_t i = 0; i < w->taps[0]; i++) {
    int64_t a = tn_conv_source(w, x, 0, at, i);
    for (int64_t j = 0; a >= 0 && j < w->taps[1]; j++) {
      int64_t b = tn_conv_source(w, x, 1, at, j);
      for (int64_t k = 0; b >= 0 && k < w->taps[2]; k++) {
        int64_t c = tn_conv_source(w, x, 2, at, k);
        if (c < 0) continue;
        int64_t pixel = image + a * x->strides[2] + b * x->strides[3] + c * x->strides[4];
        int64_t tap = filter + i * steps[2] + j * steps[3] + k * steps[4];
        sum += tn_conv_dot(x, pixel, weights, tap, steps[0], channels);
      }
    }
  }
  tn_store_real(&args->out, at, sum);
}
