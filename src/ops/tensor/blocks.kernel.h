#pragma once

#include "ops/tensor/index.kernel.h"

// Each pixel of the input becomes a block of cells. Its channels come in runs: the first run of
// every cell, then the second run of every cell, and so on.
typedef struct {
  int64_t blocks[2];  // The cells along each axis.
  int64_t crops[2];   // Left off the start of each.
  int64_t run;
} tn_shuffle_params;

TN_KERNEL void tn_shuffle_kernel(const tn_kernel_args *args, const void *params,
                                 const tn_index *at) {
  const tn_shuffle_params *p = (const tn_shuffle_params *)params;
  const tn_view *x = &args->in[0];
  tn_index from = *at;
  from.axis[1] = at->axis[1] / p->run;
  TN_UNROLL for (int i = 0; i < 2; i++) {
    int64_t position = at->axis[2 + i] + p->crops[i];
    from.axis[1] = from.axis[1] * p->blocks[i] + position % p->blocks[i];
    from.axis[2 + i] = position / p->blocks[i];
  }
  from.axis[1] = from.axis[1] * p->run + at->axis[1] % p->run;
  tn_move(&args->out, at, x, tn_offset(x, &from));
}

TN_KERNEL void tn_space_to_depth_kernel(const tn_kernel_args *args, const void *params,
                                        const tn_index *at) {
  const tn_view *x = &args->in[0];
  int64_t block = ((const tn_shuffle_params *)params)->blocks[0], cell = at->axis[1] / x->dims[1];
  tn_index from = *at;
  from.axis[1] %= x->dims[1];
  from.axis[2] = at->axis[2] * block + cell / block;
  from.axis[3] = at->axis[3] * block + cell % block;
  tn_move(&args->out, at, x, tn_offset(x, &from));
}

// Along one axis of the image, there are `count` blocks of `taps` elements.
typedef struct {
  int64_t taps, dilation, stride, pad, count;
} tn_block_axis;

typedef struct {
  tn_block_axis axes[14];
} tn_col2im_params;

// Sums, over the blocks that span a pixel, the tap that falls on it.
TN_KERNEL void tn_col2im_kernel(const tn_kernel_args *args, const void *params,
                                const tn_index *at) {
  const tn_block_axis *axes = ((const tn_col2im_params *)params)->axes;
  const tn_view *x = &args->in[0];
  int rank = args->out.rank - 2;
  tn_index first = {{0}}, spanning = {{0}}, nth = {{0}};
  bool is_spanned = true;
  TN_EACH_AXIS(a, rank) {
    const tn_block_axis *axis = &axes[a];
    int64_t pixel = at->axis[2 + a] + axis->pad, last = pixel / axis->stride;
    int64_t gap = pixel - (axis->taps - 1) * axis->dilation;
    first.axis[a] = gap > 0 ? (gap - 1) / axis->stride + 1 : 0;
    spanning.axis[a] = (last < axis->count ? last + 1 : axis->count) - first.axis[a];
    is_spanned = is_spanned && spanning.axis[a] > 0;
  }
  tn_real sum = 0;
  uint64_t whole = 0;
  for (; is_spanned; is_spanned = tn_advance(&nth, spanning.axis, rank)) {
    int64_t row = at->axis[1], column = 0;
    bool is_tapped = true;
    TN_EACH_AXIS(a, rank) {
      const tn_block_axis *axis = &axes[a];
      int64_t block = first.axis[a] + nth.axis[a];
      int64_t within = at->axis[2 + a] + axis->pad - block * axis->stride;
      is_tapped = is_tapped && within % axis->dilation == 0;
      row = row * axis->taps + within / axis->dilation;
      column = column * axis->count + block;
    }
    int64_t offset = at->axis[0] * x->strides[0] + row * x->strides[1] + column * x->strides[2];
    if (is_tapped && tn_is_real(x->type)) sum += tn_load_real(x, offset);
    if (is_tapped && !tn_is_real(x->type)) whole += (uint64_t)tn_load_int(x, offset);
  }
  if (tn_is_real(x->type))
    tn_store_real(&args->out, at, sum);
  else
    tn_store_int(&args->out, at, (int64_t)whole);
}
