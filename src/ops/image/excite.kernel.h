// Squeeze-and-excite: a gate for each channel, from the means of all by way of two dense layers.
#pragma once

#include "ops/image/activation.kernel.h"

// The inputs after the image: each layer's weights are followed by its biases.
enum { TN_SQUEEZE_LAYER = 1, TN_EXCITE_LAYER = 3 };
enum { TN_MOST_HIDDEN = 512 };

typedef struct {
  tn_activation hidden, gate;
} tn_excite_params;

// Weights are a MatMul's [inputs, outputs], or a Conv's [outputs, inputs, 1...].
TN_KERNEL tn_real tn_dense_weight(const tn_view *weights, int64_t input, int64_t output) {
  const int64_t *strides = weights->strides;
  return tn_load_real(weights, weights->rank == 2 ? input * strides[0] + output * strides[1]
                                                  : output * strides[0] + input * strides[1]);
}

TN_KERNEL tn_real tn_channel_mean(const tn_view *x, int64_t image, int64_t channel) {
  const int64_t *dims = x->dims, *strides = x->strides;
  int64_t first = image * strides[0] + channel * strides[1];
  double sum = 0;
  for (int64_t i = 0; i < dims[2]; i++)
    for (int64_t j = 0; j < dims[3]; j++)
      for (int64_t k = 0; k < dims[4]; k++)
        sum += tn_load_real(x, first + i * strides[2] + j * strides[3] + k * strides[4]);
  return (tn_real)(sum / (double)(dims[2] * dims[3] * dims[4]));
}

// Computes all the gates of one image.
TN_KERNEL void tn_excite_kernel(const tn_kernel_args *args, const void *params,
                                const tn_index *at) {
  const tn_excite_params *p = (const tn_excite_params *)params;
  const tn_view *x = &args->in[0];
  const tn_view *squeeze = &args->in[TN_SQUEEZE_LAYER], *excite = &args->in[TN_EXCITE_LAYER];
  int64_t units = squeeze->rank == 2 ? squeeze->dims[1] : squeeze->dims[0];
  tn_real hidden[TN_MOST_HIDDEN];
  for (int64_t h = 0; h < units; h++) hidden[h] = tn_load_real(squeeze + 1, h);
  for (int64_t c = 0; c < x->dims[1]; c++) {
    tn_real mean = tn_channel_mean(x, at->axis[0], c);
    for (int64_t h = 0; h < units; h++) hidden[h] += mean * tn_dense_weight(squeeze, c, h);
  }
  for (int64_t h = 0; h < units; h++) hidden[h] = tn_activate(&p->hidden, hidden[h]);
  tn_index to = *at;
  for (to.axis[1] = 0; to.axis[1] < x->dims[1]; to.axis[1]++) {
    tn_real sum = tn_load_real(excite + 1, to.axis[1]);
    for (int64_t h = 0; h < units; h++) sum += hidden[h] * tn_dense_weight(excite, h, to.axis[1]);
    tn_store_real(&args->out, &to, tn_activate(&p->gate, sum));
  }
}
