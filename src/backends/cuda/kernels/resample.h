#pragma once

#include "backends/cuda/kernels/spread.h"

enum { TN_RESAMPLE_NEAREST, TN_RESAMPLE_LINEAR, TN_RESAMPLE_SHUFFLE };

// One spatial axis.
typedef struct {
  uint32_t size, stride;  // Of the input.
  tn_divisor out_size;
  float scale;  // As in tn_resize_params.
  // As in tn_shuffle_params.
  tn_divisor block;
  uint32_t crop;
} tn_resample_axis;

typedef struct {
  const char *x;
  uint32_t image_stride, channel_stride;
  tn_resample_axis rows, columns;
  int coordinates, rounding;  // As in tn_resize_params.
  tn_divisor run;             // As in tn_shuffle_params.
  tn_bands bands;
  tn_epilogue epilogue;
} tn_resample_params;
