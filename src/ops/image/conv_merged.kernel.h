// Convolutions that have taken in a neighbouring layer. None has groups.
#pragma once

#include "ops/image/conv.kernel.h"

// The inputs that follow those of a Conv.
enum { TN_CONV_GATE = 3, TN_CONV_SCALES = 3, TN_CONV_SHIFTS = 4 };
enum { TN_SHORTCUT_IMAGE = 3, TN_SHORTCUT_WEIGHTS = 4 };

// An AffineConv's taps along its axes add up to at most this, since tuned kernels have a row of
// biases for each set of them that may lie in the image.
enum { TN_MOST_SHIFTED_TAPS = 6 };

// Convolves x * factor + shift, or its positive part, where channel c has the factor at
// `first + c * step`. The padding stays zero. `shifts` is NULL, or dense.
TN_KERNEL void tn_conv_scaled(const tn_kernel_args *args, const tn_window *w, const tn_index *at,
                              int64_t first, int64_t step, const tn_view *shifts, bool rectifies) {
  const tn_view *x = &args->in[0], *weights = &args->in[1];
  const int64_t *steps = weights->strides;
  tn_patch patch = tn_patch_at(w, x, at);
  tn_real sum = tn_conv_bias(args, at);
  TN_EACH_TAP(patch, i, j, k) {
    int64_t pixel = tn_patch_offset(&patch, i, j, k);
    int64_t tap = at->axis[1] * steps[0] + i * steps[2] + j * steps[3] + k * steps[4];
    for (int64_t c = 0; c < x->dims[1]; c++) {
      tn_real value = tn_load_real(x, pixel + c * x->strides[1]) *
                      tn_load_real(&args->in[TN_CONV_SCALES], first + c * step);
      if (shifts) value += tn_load_real(shifts, c);
      if (rectifies && value < 0) value = 0;
      sum += value * tn_load_real(weights, tap + c * steps[1]);
    }
  }
  tn_store_real(&args->out, at, sum);
}

// The gate is [images, channels, 1...].
TN_KERNEL void tn_gated_conv_kernel(const tn_kernel_args *args, const void *params,
                                    const tn_index *at) {
  const int64_t *strides = args->in[TN_CONV_GATE].strides;
  tn_conv_scaled(args, (const tn_window *)params, at, at->axis[0] * strides[0], strides[1], 0,
                 false);
}

// The scales and the shifts are constants, with an element for each channel.
TN_KERNEL void tn_affine_conv_kernel(const tn_kernel_args *args, const void *params,
                                     const tn_index *at) {
  tn_conv_scaled(args, (const tn_window *)params, at, 0, 1, &args->in[TN_CONV_SHIFTS], false);
}

TN_KERNEL void tn_rectified_conv_kernel(const tn_kernel_args *args, const void *params,
                                        const tn_index *at) {
  tn_conv_scaled(args, (const tn_window *)params, at, 0, 1, &args->in[TN_CONV_SHIFTS], true);
}

typedef struct {
  tn_window window;
  int64_t strides[TN_WINDOW_AXES];  // Of the shortcut.
} tn_shortcut_params;

// Adds a convolution of a second image, with one tap and no padding.
TN_KERNEL void tn_shortcut_conv_kernel(const tn_kernel_args *args, const void *params,
                                       const tn_index *at) {
  const tn_shortcut_params *p = (const tn_shortcut_params *)params;
  const tn_view *x = &args->in[TN_SHORTCUT_IMAGE], *weights = &args->in[TN_SHORTCUT_WEIGHTS];
  int64_t pixel = at->axis[0] * x->strides[0];
  TN_UNROLL for (int i = 0; i < TN_WINDOW_AXES; i++) {
    pixel += at->axis[2 + i] * p->strides[i] * x->strides[2 + i];
  }
  tn_real shortcut = tn_conv_dot(x, pixel, weights, at->axis[1] * weights->strides[0],
                                 weights->strides[1], x->dims[1]);
  tn_store_real(&args->out, at, tn_conv_sum(args, &p->window, at) + shortcut);
}
