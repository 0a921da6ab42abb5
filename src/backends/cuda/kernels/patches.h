// The arguments of the kernels that compute a depthwise convolution from a tile in shared memory.
#pragma once

#include "backends/cuda/kernels/params.h"

enum {
  TN_SLICE = 32,           // The channels of a tile.
  TN_PATCH_LANES = 2,      // The channels of a thread.
  TN_PATCH_THREADS = 256,  // The most in a block.
};

// A tile's outputs are cut into patches of a few pixels, whose size is a constant of the kernel.
typedef struct {
  const float *weights;  // As tn_depthwise_pack leaves them, in rows of whole slices.
  uint32_t weight_row;
  tn_axis rows, columns;
  tn_divisor shares;  // The blocks that have the same pixels, and different channels.
  tn_divisor tiles_x, tiles_y;
  tn_divisor patches_x;  // This and the rest are of one tile.
  uint32_t patches_y;
  tn_divisor width;  // Of its input.
  uint32_t pixels;   // Likewise.
  uint32_t reverse;  // Start from the last tile, which the previous step left in L2.
} tn_tiling;

typedef struct {
  const char *x;
  uint32_t pitch;
  tn_tiling tiling;
  tn_epilogue epilogue;
} tn_depthwise_params;
