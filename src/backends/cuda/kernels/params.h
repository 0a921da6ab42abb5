// The arguments of the tuned kernels, shared by the host and the device. These kernels index with
// 32 bits, so their tactics leave larger tensors to the general kernel.
#pragma once

#include "ops/program_limits.h"

#ifdef __CUDACC_RTC__
#define TN_ALIGN_64 alignas(64)
#else
#include <stdint.h>
#define TN_ALIGN_64 _Alignas(64)
#endif

enum {
  TN_OUTER_AXES = 4,
  TN_OCTET = 8,          // Adjacent channels that a thread loads and stores together.
  TN_BLOCK_BYTES = 128,  // Of one pixel, in one step of a product's sum: a k-block.
  TN_CHUNK_BYTES = 16,
  TN_STRIP = 64,          // Outputs that sum over the same channels, whatever their groups.
  TN_GATE_ROWS = 8,       // The most images in a tile of a gated convolution, on Hopper.
  TN_SMALL_BLOCK = 256,   // Threads in a block of the kernels that have no tiles.
  TN_HOPPER_STAGES = 30,  // The most. With two more barriers, theirs fill 512 bytes.
};

// Divides a number below 2^31 by a multiplication and a shift.
typedef struct {
  uint32_t divisor, multiplier, shift;
} tn_divisor;

// A tensor as a kernel sees it: columns along one axis, and rows along all the others.
typedef struct {
  char *data;
  uint32_t row_strides[TN_OUTER_AXES];  // From the innermost of the outer axes.
  uint32_t pitch;                       // If the rows are evenly spaced.
  uint32_t column_stride;
} tn_access;

// What a kernel needs to run its step's program on a result and to store it.
typedef struct {
  uint32_t rows, columns;
  tn_access out;
  tn_divisor outer[TN_OUTER_AXES];
  tn_access operands[TN_MAX_OPERANDS];
} tn_epilogue;

// One spatial axis of a window.
typedef struct {
  int size, stride, pad, dilation;
  tn_divisor out_size;
} tn_axis;

// The size of one group of a convolution.
typedef struct {
  tn_divisor outputs;
  uint32_t channels;
} tn_groups;

typedef struct {
  const char *x;
  char *weights;      // [batch][k-block][padded output][128 bytes]; see pack.c.
  const float *bias;  // Optional.
  float *partials;    // With several splits: [split][pixel][padded output].
  uint32_t pitch, channels, padded_outputs, batch_pixels;
  tn_axis rows, columns;
  tn_divisor tap_chunks, taps_x, tiles_m, tiles_n;
  uint32_t chunks, own_blocks, k_blocks, splits;
  tn_groups groups;

  // The gates, the scales and shifts, or the shortcut's image.
  const char *second;
  uint32_t second_pitch, shortcut_channels;
  tn_axis shortcut_rows, shortcut_columns;

  // A right operand that is packed at each run. Its rows are its batches.
  tn_access right;
  tn_divisor right_outer[TN_OUTER_AXES];
  uint32_t right_depth_stride, batches;
  tn_epilogue epilogue;
} tn_tiled_params;

typedef struct {
  TN_ALIGN_64 uint64_t opaque[16];
} tn_tensor_map;

typedef struct {
  tn_tensor_map x, residual, staged_out;
  tn_tensor_map second;  // The gates, the scales and shifts, or the shortcut's image.
  const char *weights;   // [k-block][padded output][128 bytes]; see pack.c.
  const float *bias;
  int padded_outputs, tiles, tiles_m, positions, out_width;
  int pixels_first;  // Tiles run along the pixels, and then the outputs. Otherwise the other way.
  tn_divisor inner_tiles, image_pixels;
  tn_divisor tap_blocks,
      row_steps;  // The k-blocks of a tap, and the steps of a row of taps in each.
  tn_groups groups;
  tn_axis rows, columns, shortcut_rows, shortcut_columns;
  int steps, own_steps;  // With the shortcut's, and without.
  int input_bytes;       // That a step loads, besides weights.
  int im2col;            // 0: x is a plain matrix.
  int has_residual;
  int skips_padding;  // Needs a block for each tile.
  int stages;         // Slots in the ring.
  int resident;   // A block's weights are loaded once; the grid must be a multiple of inner_tiles.
  int reverse;    // Start from the last tile, which the previous step left in L2.
  int tile_rows;  // BM, or fewer (unless STAGED) to spread a small layer evenly.
  tn_epilogue epilogue;
} tn_hopper_params;

// Strides are in bytes.
typedef struct {
  char *to;
  const char *from;
  int64_t count, rank, element_bytes;
  int64_t dims[16], to_strides[16], from_strides[16];
} tn_copy_params;
