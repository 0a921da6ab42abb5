#pragma once

#include "backends/cuda/kernels/spread.h"

// Loads that a thread has in flight.
enum { TN_REDUCE_BATCH = 4 };

typedef struct {
  // Both are indexed as the output is. `x` gives where each row starts.
  tn_access x, means;
  uint32_t length, stride;  // Of a row.
  uint32_t items;
  tn_divisor pieces;  // Items in each row of the output.
  tn_teams teams;
  float epsilon;
  // With several splits, which a second launch combines.
  char *partials;  // [split][item][lane]
  uint32_t splits;
  tn_epilogue epilogue;
} tn_reduce_launch_params;
