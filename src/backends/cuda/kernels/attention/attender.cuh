// One warp's queries, and their softmax and sums over the keys so far.
#pragma once

#include "backends/cuda/kernels/mma.cuh"

DEVICE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE u32 shared_address(const char *at) { return (u32)__cvta_generic_to_shared(at); }

typedef MASKS Masks;

constexpr int VALUE_COLUMNS = (VALUE_DEPTH + 15) / 16 * 16, PIECES = VALUE_COLUMNS / 8;

// What makes a score an exponent of 2, unless the masks have seen to that.
DEVICE float late_factor(const Params &p) { return Masks::COUNT ? 1 : p.scale * TO_EXPONENT; }

struct Attender {
  static constexpr int DEPTH_STEPS = KeyRows::CHUNKS / 2;
  const Params &p;
  const int lane = threadIdx.x % 32;
  u32 q[SLABS][DEPTH_STEPS][4];
  float sums[SLABS][PIECES][4] = {};
  float peak[SLABS][2];        // The largest score.
  float total[SLABS][2] = {};  // Of this lane's weights only.

  __device__ __forceinline__ Attender(const Params &p) : p(p) {
    // Finite, so that keys which are all hidden by minus infinity get weights of 0, and not NaN.
    UNROLL for (int i = 0; i < 2 * SLABS; i++) peak[i / 2][i % 2] = -__uint_as_float(0x7f7fffff);
  }

  __device__ __forceinline__ void load_queries(const char *rows) {
    UNROLL for (int slab = 0; slab < SLABS; slab++) {
      UNROLL for (int k = 0; k < DEPTH_STEPS; k++) {
        load_matrices(shared_address(rows) + KeyRows::at(16 * slab + lane % 16, 2 * k + lane / 16),
                      q[slab][k]);
        UNROLL for (int i = 0; i < 4; i++) q[slab][k][i] = round_for_product(q[slab][k][i]);
      }
    }
  }

  template <int TILES>
  __device__ __forceinline__ void score(float (&s)[SLABS][TILES][4], const char *keys) const {
    u32 from = shared_address(keys) + KeyRows::at(lane / 16 * 8 + lane % 8, lane / 8 % 2);
    UNROLL for (int k = 0; k < DEPTH_STEPS; k++) {
      UNROLL for (int tile = 0; tile < TILES; tile += 2) {
        u32 b[4];
        load_matrices(from + KeyRows::at(8 * tile, 2 * k), b);
        UNROLL for (int i = 0; i < 4; i++) b[i] = round_for_product(b[i]);
        UNROLL for (int slab = 0; slab < SLABS; slab++) {
          mma(s[slab][tile], q[slab][k], b[0], b[1]);
          mma(s[slab][tile + 1], q[slab][k], b[2], b[3]);
        }
      }
    }
  }

  // Turns one row's scores into weights, and rescales what was summed under its previous peak.
  template <int TILES>
  __device__ __forceinline__ void weigh(float (&s)[TILES][4], int slab, int half) {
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

  // Two tiles of weights side by side lie in the registers just as a left operand must.
  template <int TILES>
  __device__ __forceinline__ void add_halves(float (&s)[SLABS][TILES][4], const char *values) {
    u32 from = shared_address(values) + ValueRows::at(lane % 16, lane / 16);
    UNROLL for (int tile = 0; tile < TILES; tile += 2) {
      u32 a[SLABS][4], b[4];
      UNROLL for (int i = 0; i < 4 * SLABS; i++) {
        const float *pair = &s[i / 4][tile + i / 2 % 2][i % 2 * 2];
        a[i / 4][i % 4] = pack_pair(pair[0], pair[1]);
      }
      UNROLL for (int piece = 0; piece < PIECES; piece += 2) {
        load_matrices_transposed(from + ValueRows::at(8 * tile, piece), b);
        UNROLL for (int slab = 0; slab < SLABS; slab++) {
          mma(sums[slab][piece], a[slab], b[0], b[1]);
          mma(sums[slab][piece + 1], a[slab], b[2], b[3]);
        }
      }
    }
  }

  // In TF32 a lane's two terms are 4 apart. They can be any two keys, if the values agree.
  template <int TILES>
  __device__ __forceinline__ void add_floats(float (&s)[SLABS][TILES][4], const char *values) {
    const char *from = values + ValueRows::at(lane % 4 * 2, 0) + lane / 4 * sizeof(float);
    UNROLL for (int tile = 0; tile < TILES; tile++) {
      u32 a[SLABS][4], b[2];
      UNROLL for (int i = 0; i < 4 * SLABS; i++) {
        a[i / 4][i % 4] = round_for_product(__float_as_uint(s[i / 4][tile][i % 2 * 2 + i / 2 % 2]));
      }
      UNROLL for (int piece = 0; piece < PIECES; piece++) {
        UNROLL for (int i = 0; i < 2; i++) {
          b[i] = round_for_product(*(const u32 *)(from + ValueRows::at(8 * tile + i, 2 * piece)));
        }
        UNROLL for (int slab = 0; slab < SLABS; slab++) mma(sums[slab][piece], a[slab], b[0], b[1]);
      }
    }
  }

  // Takes COUNT keys, of which only `present` exist.
  template <int COUNT>
  __device__ __forceinline__ void step(const char *keys, const char *values, const Masks &masks,
                                       Corner at, int present) {
    constexpr int TILES = COUNT / 8;
    float s[SLABS][TILES][4] = {};
    score(s, keys);
    masks.apply(s, at, p.scale * TO_EXPONENT);
    UNROLL for (int slab = 0; slab < SLABS; slab++) {
      UNROLL for (int i = 4 * (TILES - 2); i < 4 * TILES; i++) {
        if (i / 4 * 8 + lane % 4 * 2 + i % 2 >= present)
          s[slab][i / 4][i % 4] = -__uint_as_float(0x7f800000);
      }
      weigh(s[slab], slab, 0);
      weigh(s[slab], slab, 1);
    }
    if constexpr (X_TYPE == TN_FLOAT16)
      add_halves(s, values);
    else
      add_floats(s, values);
  }

  // Of the four lanes that share a query.
  __device__ __forceinline__ float whole_total(int slab, int half) const {
    float whole = total[slab][half];
    UNROLL for (int step = 1; step < 4; step *= 2) whole += __shfl_xor_sync(~0u, whole, step);
    return whole;
  }
};
