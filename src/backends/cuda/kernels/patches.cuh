// A depthwise convolution of a tile that lies in shared memory with its halo, as [y][x][TN_SLICE].
// A thread takes two channels of a patch of pixels: so few that all their weights stay in
// registers, and each input that it reads and converts serves many taps.
//   X_TYPE              of the tile
//   TAPS_Y, TAPS_X      the filter
//   STRIDE_Y, STRIDE_X
//   PATCH_Y, PATCH_X    a thread's outputs
#pragma once

#include "backends/cuda/kernels/patches.h"
#include "backends/cuda/kernels/stage.cuh"

constexpr int ELEMENT_BYTES = X_TYPE == TN_FLOAT16 ? 2 : 4, PIXEL_BYTES = TN_SLICE * ELEMENT_BYTES;
constexpr int TEAM = TN_SLICE / LANES;  // The threads of a patch.

DEVICE u32 channel_in_slice() { return threadIdx.x % TEAM * LANES; }

struct Tile {
  u32 image, y, x;  // Of its first output.
  u32 share;

  // Channels vary fastest, so the blocks that read the same cache lines do so at the same time.
  __device__ Tile(const tn_tiling &t) {
    Split place = divide(t.reverse ? gridDim.x - 1 - blockIdx.x : blockIdx.x, t.shares);
    Split line = divide(place.quotient, t.tiles_x), plane = divide(line.quotient, t.tiles_y);
    image = plane.quotient;
    y = plane.remainder * t.patches_y * PATCH_Y;
    x = line.remainder * t.patches_x.divisor * PATCH_X;
    share = place.remainder;
  }

  // Gives where the tile's nth input pixel is in the whole batch. False in the padding.
  __device__ bool find_input(const tn_tiling &t, u32 n, u32 &out_pixel) const {
    Split at = divide(n, t.width);
    u32 row = y * STRIDE_Y - t.rows.pad + at.quotient;
    u32 column = x * STRIDE_X - t.columns.pad + at.remainder;
    out_pixel = (image * t.rows.size + row) * t.columns.size + column;
    return row < t.rows.size && column < t.columns.size;
  }
};

struct Filter {
  float bias[LANES], taps[TAPS_Y * TAPS_X][LANES];

  // Not `__ldg`, which ptxas moves below the wait for the previous kernel.
  __device__ static void load_row(const float *from, float (&v)[LANES]) {
    float2 row = __ldca((const float2 *)from);
    v[0] = row.x, v[1] = row.y;
  }

  __device__ Filter(const tn_tiling &t, u32 slice) {
    u32 channel = slice * TN_SLICE + channel_in_slice();
    load_row(t.weights + channel, bias);
    UNROLL for (int i = 0; i < TAPS_Y * TAPS_X; i++)
        load_row(t.weights + (channel + (1 + i) * t.weight_row), taps[i]);
  }
};

typedef float Patch[PATCH_Y * PATCH_X][LANES];

// Adds the input at (y, x) from the patch's corner to each output whose window holds it.
DEVICE void spread(const Filter &filter, int y, int x, const float (&v)[LANES], Patch &sums) {
  UNROLL for (int n = 0; n < PATCH_Y * PATCH_X; n++) {
    int tap_y = y - n / PATCH_X * STRIDE_Y, tap_x = x - n % PATCH_X * STRIDE_X;
    if (tap_y < 0 || tap_y >= TAPS_Y || tap_x < 0 || tap_x >= TAPS_X) continue;
    UNROLL for (int i = 0; i < LANES; i++) sums[n][i] +=
        v[i] * filter.taps[tap_y * TAPS_X + tap_x][i];
  }
}

DEVICE void sum_patch(const Filter &filter, const char *corner, u32 line_bytes, Patch &sums) {
  UNROLL for (int n = 0; n < PATCH_Y * PATCH_X; n++) {
    UNROLL for (int i = 0; i < LANES; i++) sums[n][i] = filter.bias[i];
  }
  UNROLL for (int y = 0; y < (PATCH_Y - 1) * STRIDE_Y + TAPS_Y; y++) {
    UNROLL for (int x = 0; x < (PATCH_X - 1) * STRIDE_X + TAPS_X; x++) {
      float v[LANES];
      load_few<X_TYPE>(corner + y * line_bytes + x * PIXEL_BYTES, 0, v);
      spread(filter, y, x, v, sums);
    }
  }
}

// `first` is the output's row for the patch's corner, from which there is room for `height` by
// `width` pixels. All operands are read before the first store, which might alias them.
DEVICE void finish_patch(const tn_epilogue &e, u32 first, u32 line, u32 height, u32 width,
                         u32 channel, Patch &sums) {
  auto row = [&](int n) { return first + n / PATCH_X * line + n % PATCH_X; };
  auto exists = [&](int n) { return n / PATCH_X < height && n % PATCH_X < width; };
  UNROLL for (int n = 0; n < PATCH_Y * PATCH_X; n++)
      run_program(e, exists(n) ? row(n) : first, channel, sums[n]);
  // A test would cost each store a branch, and take its pixel's arithmetic in there with it.
  if (height >= PATCH_Y && width >= PATCH_X) {
    UNROLL for (int n = 0; n < PATCH_Y * PATCH_X; n++) store_result(e, row(n), channel, sums[n]);
    return;
  }
  UNROLL for (int n = 0; n < PATCH_Y * PATCH_X; n++) {
    if (exists(n)) store_result(e, row(n), channel, sums[n]);
  }
}

DEVICE void convolve_tile(const tn_tiling &t, const tn_epilogue &e, const Tile &tile, u32 slice,
                          const Filter &filter, const char *inputs) {
  u32 channel = slice * TN_SLICE + channel_in_slice(), line_bytes = t.width.divisor * PIXEL_BYTES;
  u32 height = t.rows.out_size.divisor, width = t.columns.out_size.divisor;
  u32 patches = channel < e.columns ? t.patches_y * t.patches_x.divisor : 0;
  ROLLED for (u32 n = threadIdx.x / TEAM; n < patches; n += blockDim.x / TEAM) {
    Split at = divide(n, t.patches_x);
    u32 y = tile.y + at.quotient * PATCH_Y, x = tile.x + at.remainder * PATCH_X;
    if (y >= height || x >= width) continue;
    Patch sums;
    sum_patch(filter,
              inputs + at.quotient * (PATCH_Y * STRIDE_Y) * line_bytes +
                  at.remainder * (PATCH_X * STRIDE_X * PIXEL_BYTES) +
                  channel_in_slice() * ELEMENT_BYTES,
              line_bytes, sums);
    finish_patch(e, (tile.image * height + y) * width + x, width, height - y, width - x, channel,
                 sums);
  }
}
