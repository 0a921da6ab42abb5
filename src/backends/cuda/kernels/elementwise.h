#pragma once

#include "backends/cuda/kernels/spread.h"
#include "ops/kernel.h"

// Elements that a thread takes where it cannot take an octet, so that as many loads overlap.
enum { TN_SINGLES_PER_THREAD = 4 };

typedef struct {
  // For a slice or a Gather: its input, with strides that may have wrapped round from negative
  // ones.
  tn_access x;
  uint32_t start;
  int is_aligned;
  // For a Gather: its index for each row, and the axis along which that counts.
  tn_access indices;
  uint32_t extent, index_stride;
  tn_reporter reporter;
  tn_bands bands;
  tn_epilogue epilogue;
} tn_elementwise_params;
