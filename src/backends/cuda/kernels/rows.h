#pragma once

#include "backends/cuda/kernels/spread.h"

// A thread that holds this many octets may also take a longer row, by loading it for each pass.
enum { TN_MOST_HELD_OCTETS = 4 };

typedef struct {
  tn_access x;
  const char *scale, *bias;
  float epsilon;
  tn_teams teams;
  uint32_t blocks;  // Of work. With fewer in the grid, each takes several.
  int reverse;      // Start from the last rows, which the previous step left in L2.
  tn_epilogue epilogue;
} tn_rows_params;
