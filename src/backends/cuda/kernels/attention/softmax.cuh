// A warp's softmax and sums over the keys so far. The kernel defines SLABS, the warp's sixteens of
// queries, and VALUE_COLUMNS.
#pragma once

#include "backends/cuda/kernels/attention/masks.cuh"

typedef MASKS Masks;

constexpr int PIECES = VALUE_COLUMNS / 8;

DEVICE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// What makes a score an exponent of 2, unless the masks have seen to that.
DEVICE float late_factor(const Params &p) { return Masks::COUNT ? 1 : p.scale * TO_EXPONENT; }

// What a query's sums are multiplied by in the end. A total is 0, or at least 1.
DEVICE float factor_for(const Params &p, float total) {
  if (p.or_zero && total == 0) total = 1;
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(total));
  return total;
}

// Two tiles of weights side by side lie in the registers just as a left operand must.
template <int TILES>
DEVICE void pack_weights(const float (&s)[TILES][4], int tile, u32 (&a)[4]) {
  UNROLL for (int i = 0; i < 4; i++) {
    a[i] = pack_pair(s[tile + i / 2][i % 2 * 2], s[tile + i / 2][i % 2 * 2 + 1]);
  }
}

struct Softmax {
  const Params &p;
  const int lane = threadIdx.x % 32;
  float sums[SLABS][PIECES][4] = {};
  float peak[SLABS][2];        // The largest score.
  float total[SLABS][2] = {};  // Of this lane's weights only.

  __device__ __forceinline__ Softmax(const Params &p) : p(p) {
    // Finite, so that keys which are all hidden by minus infinity get weights of 0, and not NaN.
    UNROLL for (int i = 0; i < 2 * SLABS; i++) peak[i / 2][i % 2] = -__uint_as_float(0x7f7fffff);
  }

  // Turns one row's scores into weights, and rescales what was summed under its previous peak.
  template <int TILES>
  __device__ __forceinline__ void weigh_row(float (&s)[TILES][4], int slab, int half) {
    float top = peak[slab][half], factor = late_factor(p);
    UNROLL for (int tile = 0; tile < TILES; tile++) {
      top = fmaxf(top, fmaxf(s[tile][2 * half], s[tile][2 * half + 1]));
    }
    UNROLL for (int step = 1; step < 4; step *= 2) top =
        fmaxf(top, __shfl_xor_sync(~0u, top, step));
    float shrink = power_of_two((peak[slab][half] - top) * factor);
    peak[slab][half] = top;
    total[slab][half] *= shrink;
    UNROLL for (int i = 2 * half; i < 2 * half + 2; i++) {
      UNROLL for (int piece = 0; piece < PIECES; piece++) sums[slab][piece][i] *= shrink;
      UNROLL for (int tile = 0; tile < TILES; tile++) {
        s[tile][i] = power_of_two(fmaf(s[tile][i], factor, -top * factor));
        total[slab][half] += s[tile][i];
      }
    }
  }

  // Only `present` of the keys exist, but the last sixteen alone can be short.
  template <int TILES>
  __device__ __forceinline__ void weigh(float (&s)[SLABS][TILES][4], const Masks &masks, Corner at,
                                        int present) {
    masks.apply(s, at, p.scale * TO_EXPONENT);
    UNROLL for (int slab = 0; slab < SLABS; slab++) {
      UNROLL for (int i = 4 * (TILES - 2); i < 4 * TILES; i++) {
        if (i / 4 * 8 + lane % 4 * 2 + i % 2 >= present)
          s[slab][i / 4][i % 4] = -__uint_as_float(0x7f800000);
      }
      weigh_row(s[slab], slab, 0);
      weigh_row(s[slab], slab, 1);
    }
  }

  // Of the four lanes that share a query.
  __device__ __forceinline__ float whole_total(int slab, int half) const {
    float whole = total[slab][half];
    UNROLL for (int step = 1; step < 4; step *= 2) whole += __shfl_xor_sync(~0u, whole, step);
    return whole;
  }
};
