#pragma once

#include "ops/image/conv.kernel.h"

typedef struct {
  tn_window conv, pool;   // With no pool, that has one tap.
  int64_t conv_sizes[2];  // The height and the width of what lies between them.
} tn_stem_params;

// As in tn_max_pool_kernel, a NaN wins and the pool's padding never counts.
TN_KERNEL void tn_stem_kernel(const tn_kernel_args *args, const void *params, const tn_index *at) {
  const tn_stem_params *p = (const tn_stem_params *)params;
  tn_real most = -(tn_real)tn_bits_float(0x7f800000);
  for (int64_t i = 0; i < p->pool.taps[0]; i++) {
    for (int64_t j = 0; j < p->pool.taps[1]; j++) {
      tn_index pixel = *at;
      int64_t y = pixel.axis[2] = tn_window_position(&p->pool, 0, at, i);
      int64_t x = pixel.axis[3] = tn_window_position(&p->pool, 1, at, j);
      if (y < 0 || y >= p->conv_sizes[0] || x < 0 || x >= p->conv_sizes[1]) continue;
      tn_real value = tn_conv_sum(args, &p->conv, &pixel);
      if (value > most || value != value) most = value;
    }
  }
  tn_store_real(&args->out, at, most);
}
