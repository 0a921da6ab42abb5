// The arguments of window.cu.
#pragma once

#include "backends/cuda/kernels/params.h"

typedef struct {
  const char *x;
  const float *weights;  // As tn_depthwise_pack leaves them, in rows of whole octets.
  uint32_t pitch;
  tn_divisor octets;
  tn_axis rows, columns;
  int pad_bottom, pad_right;
  tn_epilogue epilogue;
} tn_window_params;
