// What the kernels of a Stem share. A block converts a patch of the picture to float16 on its way
// to shared memory, and the tensor cores take their operand from there.
//   X_BYTES, CHANNELS  of the picture, which is float16 or float32
//   TAPS_Y, TAPS_X     of the convolution
//   POOL_Y, POOL_X     of the pool, if POOLS
#pragma once

#include "backends/cuda/kernels/stem/params.h"

typedef tn_stem_launch Params;

template <typename T>
DEVICE T &shared(u32 address) {
  return *(T *)__cvta_shared_to_generic(address);
}

// Where it starts: in the output, among the convolution's pixels, and in the picture.
struct Tile {
  int image, y, x, sums_y, sums_x;

  __device__ Tile(const Params &p, u32 index) {
    Split line = divide(index, p.x.tiles), plane = divide(line.quotient, p.y.tiles);
    image = plane.quotient;
    y = plane.remainder * p.y.tile.divisor;
    x = line.remainder * p.x.tile.divisor;
    sums_y = POOLS ? y * p.y.pool_stride - p.y.pool_pad : y;
    sums_x = POOLS ? x * p.x.pool_stride - p.x.pool_pad : x;
  }

  __device__ int top(const Params &p) const { return sums_y * p.y.stride - p.y.pad; }
  __device__ int left(const Params &p) const { return sums_x * p.x.stride - p.x.pad; }

  // Whether one of its sums, by row and column, is a pixel of the convolution.
  __device__ bool has(const Params &p, Split at) const {
    return sums_y + at.quotient < p.y.conv_size && sums_x + at.remainder < p.x.conv_size;
  }

  // The epilogue's row, for a pixel of the tile.
  __device__ u32 row(const Params &p, u32 down, u32 across) const {
    return (image * p.y.out_size + y + down) * p.x.out_size + x + across;
  }
};

// As it is in the picture. Nothing should look at it soon after loading it, so that it can travel
// while the block multiplies.
struct Pixel {
  u32 bits[CHANNELS];

  // Two channels as float16.
  __device__ u32 pair(int first) const {
    u32 low = first < CHANNELS ? bits[first] : 0, high = first + 1 < CHANNELS ? bits[first + 1] : 0;
    return X_BYTES == 2 ? low | high << 16 : pack_pair(__uint_as_float(low), __uint_as_float(high));
  }
};

// Walks down one column of a tile's patch. It gives zeros outside the picture and below the patch.
struct Column {
  const char *from;
  u32 y, end;

  __device__ Column(const Params &p, const Tile &tile, u32 row, u32 column) {
    int x = tile.left(p) + column, bottom = tile.top(p) + p.y.patch.divisor;
    y = tile.top(p) + row;
    end = (u32)x < p.x.size && column < p.x.patch.divisor ? max(min(bottom, p.y.size), 0) : 0;
    from = p.picture + tile.image * p.image_bytes + (int)y * p.y.bytes + x * p.x.bytes;
  }

  template <int COUNT>
  __device__ void load(const Params &p, Pixel (&pixels)[COUNT]) {
    UNROLL for (int i = 0; i < COUNT; i++, y += p.pass_rows, from += p.pass_bytes) {
      const char *at = from;
      UNROLL for (int c = 0; c < CHANNELS; c++, at += p.channel_bytes) {
        pixels[i].bits[c] = y >= end ? 0 : X_BYTES == 2 ? *(const uint16_t *)at : *(const u32 *)at;
      }
    }
  }
};

// A NaN wins.
DEVICE u32 larger_pair(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  float x[2], y[2];
  unpack_pair(a, x[0], x[1]);
  unpack_pair(b, y[0], y[1]);
  u32 from_b =
      (y[0] > x[0] || y[0] != y[0] ? 0xffff : 0) | (y[1] > x[1] || y[1] != y[1] ? 0xffff0000 : 0);
  return (b & from_b) | (a & ~from_b);
#endif
}

DEVICE uint4 larger_octet(uint4 a, uint4 b) {
  return {larger_pair(a.x, b.x), larger_pair(a.y, b.y), larger_pair(a.z, b.z),
          larger_pair(a.w, b.w)};
}
