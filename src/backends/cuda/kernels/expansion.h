// The arguments of expansion.cu.
#pragma once

#include "backends/cuda/kernels/patches.h"

enum {
  TN_SLAB = 16,  // The pixels, and the channels of the narrow image, in one step of mma.sync.
};

typedef struct {
  const char *x;
  // For each slice: its biases as floats, and then [step][half of the slice][lane][4 registers].
  const char *weights;
  uint32_t pitch, slice_chunks;
  tn_divisor chunks;  // Of a narrow pixel, padded to whole steps.
  uint32_t real_chunks;
  uint32_t slices, block_slices;
  // In shared memory, after the expanded tile.
  uint32_t weights_at, places_at, pixels_at;
  tn_tiling tiling;
  tn_epilogue epilogue;
} tn_expansion_launch;
