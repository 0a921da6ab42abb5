// Two ways to spread a tensor's rows over the threads of small blocks. Shared by the host and the
// device.
#pragma once

#include "backends/cuda/kernels/params.h"

// Each row is cut into pieces, one to a thread. Adjacent threads take the same piece of adjacent
// rows, as many as make a band, and the next threads take the next piece. A band of one row suits
// tensors whose columns are adjacent in memory. In a higher one, a warp also makes whole sectors of
// a tensor whose rows are, so a change of layout needs no shared memory.
typedef struct {
  tn_divisor pieces;
  uint32_t height_bits;
} tn_bands;

// A team of threads shares each item of work.
typedef struct {
  uint32_t size_bits;
  // 0: the members are adjacent threads. Otherwise adjacent threads have adjacent items, and the
  // members lie across the whole block, this many bits apart.
  uint32_t gap_bits;
} tn_teams;
