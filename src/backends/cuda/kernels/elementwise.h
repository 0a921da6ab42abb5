#pragma once

#include "backends/cuda/kernels/spread.h"

// Elements that a thread takes where it cannot take an octet, so that as many loads overlap.
enum { TN_SINGLES_PER_THREAD = 4 };

typedef struct {
  // For a slice: its input, with strides that may have wrapped round from negative ones.
  tn_access x;
  uint32_t start;
  int is_aligned;
  tn_bands bands;
  tn_epilogue epilogue;
} tn_elementwise_params;
