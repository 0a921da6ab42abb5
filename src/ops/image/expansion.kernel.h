// A 1x1 convolution, an activation, and a depthwise convolution of that, in two dimensions.
#pragma once

#include "ops/image/activation.kernel.h"
#include "ops/image/conv.kernel.h"

// The first three inputs are as the depthwise Conv's, but for the image being the narrow one.
enum { TN_EXPANSION_WEIGHTS = 3, TN_EXPANSION_BIASES };

typedef struct {
  tn_window window;
  tn_activation activation;
} tn_expansion_params;

TN_KERNEL void tn_expanded_depthwise_kernel(const tn_kernel_args *args, const void *params,
                                            const tn_index *at) {
  const tn_expansion_params *p = (const tn_expansion_params *)params;
  const tn_view *x = &args->in[0], *filters = &args->in[1];
  const tn_view *weights = &args->in[TN_EXPANSION_WEIGHTS];
  int64_t channel = at->axis[1];
  tn_patch patch = tn_patch_at(&p->window, x, at);
  tn_real sum = tn_conv_bias(args, at),
          bias = tn_load_real(&args->in[TN_EXPANSION_BIASES], channel);
  TN_EACH_TAP(patch, i, j, k) {
    tn_real expanded =
        bias + tn_conv_dot(x, tn_patch_offset(&patch, i, j, k), weights,
                           channel * weights->strides[0], weights->strides[1], x->dims[1]);
    int64_t tap = channel * filters->strides[0] + i * filters->strides[2] + j * filters->strides[3];
    sum += tn_activate(&p->activation, expanded) * tn_load_real(filters, tap);
  }
  tn_store_real(&args->out, at, sum);
}
