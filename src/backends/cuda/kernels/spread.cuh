// Where a thread is in the arrangements of spread.h, and what the members of a team do together.
#pragma once

#include "backends/cuda/kernels/spread.h"

struct Piece {
  u32 row, index;

  __device__ Piece(u32 thread, const tn_bands &bands) {
    Split band = divide(thread >> bands.height_bits, bands.pieces);
    row = band.quotient << bands.height_bits | (thread & ((1 << bands.height_bits) - 1));
    index = band.remainder;
  }
};

struct Team {
  u32 item, member, size, gap;

  __device__ Team(const tn_teams &teams, u32 block = blockIdx.x)
      : size(1 << teams.size_bits), gap(1 << teams.gap_bits) {
    member = threadIdx.x >> teams.gap_bits & (size - 1);
    item = block * (TN_SMALL_BLOCK >> teams.size_bits) +
           (teams.gap_bits ? threadIdx.x & (gap - 1) : threadIdx.x >> teams.size_bits);
  }

  // Gives every member the same totals, combined in a fixed order. The whole block must call it.
  template <typename T, int N, typename Combine>
  __device__ __forceinline__ void share(T (&totals)[N], Combine combine) const {
    __shared__ T posted[N][TN_SMALL_BLOCK];
    u32 span = gap * size, warp_gap = max(gap, 32);
    UNROLL for (u32 distance = 1; distance < 32; distance *= 2) {
      if (distance < gap || distance >= span) continue;
      UNROLL for (int i = 0; i < N; i++) {
        totals[i] = combine(totals[i], __shfl_xor_sync(~0u, totals[i], distance));
      }
    }
    if (span <= warp_gap) return;
    UNROLL for (int i = 0; i < N; i++) posted[i][threadIdx.x] = totals[i];
    __syncthreads();
    u32 first = threadIdx.x & ~(span - warp_gap);
    UNROLL for (int i = 0; i < N; i++) totals[i] = posted[i][first];
    UNROLL for (u32 warp = 1; warp < TN_SMALL_BLOCK / 32; warp++) {
      if (warp * warp_gap >= span) break;
      UNROLL for (int i = 0; i < N; i++) totals[i] =
          combine(totals[i], posted[i][first + warp * warp_gap]);
    }
    __syncthreads();
  }
};

// Loads the columns from `column` on, of the row at `start`. Those past the end get any value.
// Since nothing branches, several of these are in flight together.
template <int TYPE, bool IS_ALIGNED, int N>
DEVICE void load_columns(const void *data, u32 start, u32 stride, u32 column, u32 columns,
                         float (&v)[N]) {
  if constexpr (IS_ALIGNED) {
    load_octet<TYPE>(data, start + (column < columns ? column : 0), v);
  } else {
    UNROLL for (int i = 0; i < N; i++) {
      v[i] = tn_get_real(TYPE, data, start + min(column + i, columns - 1) * stride);
    }
  }
}
