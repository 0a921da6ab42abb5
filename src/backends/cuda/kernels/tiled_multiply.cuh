// One warp's share of one k-block of tiled.cu. `a` and `b` are its first rows in shared memory.
#pragma once

constexpr int SLABS = WARP_M / 16;
typedef Sums<SLABS, WARP_N> WarpSums;

#if TENSOR_CORES

#include "backends/cuda/kernels/mma.cuh"

DEVICE void multiply_block(WarpSums &sums, u32 a, u32 b, int lane) {
  UNROLL for (int chunk = 0; chunk < 8; chunk += 2) {
    u32 pixels[SLABS][4], weights[4];
    UNROLL for (int slab = 0; slab < SLABS; slab++) {
      load_matrices(a + swizzled(16 * slab + lane % 16, chunk + lane / 16), pixels[slab]);
      UNROLL for (int i = 0; i < 4; i++) pixels[slab][i] = round_for_product(pixels[slab][i]);
    }
    UNROLL for (int column = 0; column < WARP_N; column += 16) {
      load_matrices(b + swizzled(column + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2), weights);
      UNROLL for (int slab = 0; slab < SLABS; slab++) {
        mma(&sums.d[slab][column / 2], pixels[slab], weights[0], weights[1]);
        mma(&sums.d[slab][column / 2 + 4], pixels[slab], weights[2], weights[3]);
      }
    }
  }
}

#else

DEVICE u32 round_for_product(u32 bits) { return bits; }

DEVICE void load_chunk(u32 from, float (&v)[8]) {
  uint4 bits = shared_load(from);
  if (X_TYPE == TN_FLOAT16) return unpack_octet(bits, v);
  v[0] = __uint_as_float(bits.x), v[1] = __uint_as_float(bits.y);
  v[2] = __uint_as_float(bits.z), v[3] = __uint_as_float(bits.w);
}

// Plain multiply-adds, with each thread's sums where the tensor cores would put them.
DEVICE void multiply_block(WarpSums &sums, u32 a, u32 b, int lane) {
#pragma unroll 2
  for (int chunk = 0; chunk < 8; chunk++) {
    float pixels[2 * SLABS][8], weights[8];
    UNROLL for (int row = 0; row < 2 * SLABS; row++)
        load_chunk(a + swizzled(8 * row + lane / 4, chunk), pixels[row]);
    UNROLL for (int i = 0; i < WARP_N / 4; i++) {
      load_chunk(b + swizzled(i / 2 * 8 + lane % 4 * 2 + i % 2, chunk), weights);
      UNROLL for (int k = 0; k < CHUNK_ELEMENTS; k++) {
        UNROLL for (int row = 0; row < 2 * SLABS; row++) {
          sums.at(row / 2, row % 2, i / 8, i % 8) += pixels[row][k] * weights[k];
        }
      }
    }
  }
}

#endif
