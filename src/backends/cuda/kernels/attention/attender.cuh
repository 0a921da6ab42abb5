// One warp's queries, multiplied by mma.sync.
#pragma once

#include "backends/cuda/kernels/mma.cuh"

DEVICE u32 shared_address(const char *at) { return (u32)__cvta_generic_to_shared(at); }

struct Attender : Softmax {
  static constexpr int DEPTH_STEPS = KeyRows::CHUNKS / 2;
  u32 q[SLABS][DEPTH_STEPS][4];

  __device__ __forceinline__ Attender(const Params &p) : Softmax(p) {}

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

  template <int TILES>
  __device__ __forceinline__ void add_halves(float (&s)[SLABS][TILES][4], const char *values) {
    u32 from = shared_address(values) + ValueRows::at(lane % 16, lane / 16);
    UNROLL for (int tile = 0; tile < TILES; tile += 2) {
      u32 a[SLABS][4], b[4];
      UNROLL for (int slab = 0; slab < SLABS; slab++) pack_weights(s[slab], tile, a[slab]);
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
    weigh(s, masks, at, present);
    if constexpr (X_TYPE == TN_FLOAT16)
      add_halves(s, values);
    else
      add_floats(s, values);
  }
};
