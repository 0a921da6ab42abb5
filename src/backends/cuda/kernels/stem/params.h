// The arguments of the kernels of a Stem.
#pragma once

#include "backends/cuda/kernels/params.h"

enum { TN_STEM_STEP_TAPS = 4 };  // With four channels each, the depth of one instruction.

// For mma.cu.
enum {
  TN_STEM_GROUP = 32,  // Outputs. Their weights are the biases as floats, and then each step's.
  TN_STEM_BIAS_BYTES = 128,
  TN_STEM_STEP_BYTES = 1024,
  TN_STEM_PAIR_BYTES = 4,   // A pixel of one plane of the patch.
  TN_STEM_SUMS_BYTES = 64,  // One group of one pixel, while it waits to be pooled.
};

// For wgmma.cu. Shared memory holds a ring of the patch's rows, and then two rows of maxima.
enum {
  TN_STRIP_OUTPUTS = 64,  // Of a block. Their weights are the biases, and then each step's.
  TN_STRIP_BIAS_BYTES = 256,
  TN_STRIP_STEP_BYTES = 2048,
  TN_STRIP_THREADS = 128,
  TN_STRIP_RESIDENT = 3,  // Blocks that share a multiprocessor.
  TN_STRIP_RING = 16,
  TN_STRIP_ROW_BYTES = 1024,
  TN_STRIP_SUMS = 64,
  TN_STRIP_SUM_BYTES = 144,  // With padding, so that a quad writes to different banks.
};

// One spatial axis. A tile is a part of the output; it needs some of the convolution's pixels, its
// sums, and those need a patch of the picture.
typedef struct {
  int size, conv_size, out_size;
  int stride, dilation, pad;
  int pool_stride, pool_pad;
  int64_t bytes;  // From one pixel of the picture to the next.
  tn_divisor tiles, tile, sums, patch;
} tn_stem_axis;

typedef struct {
  const char *picture, *weights;
  int64_t image_bytes, channel_bytes, pass_bytes;  // Steps in the picture.
  uint32_t pass_rows;                              // Of the patch, that a block fetches at once.
  tn_stem_axis y, x;

  // For mma.cu.
  uint32_t tiles, sums;            // In all images, and in a tile.
  uint32_t groups;                 // Of a block. The grid's second axis covers the others.
  uint32_t jobs;                   // Warp tiles in a tile,
  tn_divisor jobs_across, octets;  // and those side by side. Octets of a block's pixel.
  // Its shared memory holds the weights, the taps' offsets, the patch, and sums for a pool.
  uint32_t taps_at, patch_at, sums_at;
  uint32_t patch_pitch, sums_pitch;  // In bytes, from row to row and from group to group.

  tn_epilogue epilogue;
} tn_stem_launch;
