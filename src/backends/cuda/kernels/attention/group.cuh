// One warpgroup's queries, multiplied by wgmma.
#pragma once

#include "backends/cuda/kernels/hopper/warpgroup.cuh"

// Tokens lie in shared memory in panels: strips of their depth, one swizzled row wide.
constexpr int PANEL_WIDTH = ROW_BYTES / 2, PANEL_BYTES = KEYS * ROW_BYTES;
constexpr int KEY_PANELS = (DEPTH + PANEL_WIDTH - 1) / PANEL_WIDTH;
constexpr int VALUE_PANELS = (VALUE_DEPTH + PANEL_WIDTH - 1) / PANEL_WIDTH;

#define WGMMA(columns, text, ...)                                                       \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 " text ";" \
               : __VA_ARGS__)

// The scores of COUNT keys gain 16 of the depth, or else start with them.
template <int COUNT, bool ADDS>
DEVICE void multiply_keys(float *d, u64 queries, u64 keys) {
  if constexpr (COUNT == 16)
    WGMMA(16, "{%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, %10, 1, 1, 0, 0", D4(0), D4(4) : "l"(queries),
          "l"(keys), "n"(int(ADDS)));
  else
    WGMMA(64, "{" TEN() TEN(1) TEN(2) "%30,%31}, %32, %33, %34, 1, 1, 0, 0", D32(0) : "l"(queries),
          "l"(keys), "n"(int(ADDS)));
}

// The sums of COLUMNS columns gain 16 keys. The last constant says that the values are transposed.
template <int COLUMNS>
DEVICE void multiply_values(float *d, const u32 (&a)[4], u64 values) {
#define WEIGHTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(values | 64 << 16)
  if constexpr (COLUMNS == 32)
    WGMMA(32, "{" TEN() "%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, %20, 1, 1, 1, 1",
          D16(0) : WEIGHTS);
  else
    WGMMA(64, "{" TEN() TEN(1) TEN(2) "%30,%31}, {%32,%33,%34,%35}, %36, 1, 1, 1, 1",
          D32(0) : WEIGHTS);
}

// Runs the wgmmas that `issue` starts on `d`, and waits for them.
template <int TILES, typename Issue>
DEVICE void run_multiplies(float (&d)[TILES][4], Issue issue) {
  UNROLL for (int i = 0; i < TILES; i++) pin(d[i]);
  begin_multiplies();
  issue();
  commit_multiplies();
  await_multiplies<0>();
  UNROLL for (int i = 0; i < TILES; i++) pin(d[i]);
}

struct Group : Softmax {
  u32 queries;  // Like `keys` and `values` below, the start of a descriptor.

  __device__ __forceinline__ Group(const Params &p, u32 rows)
      : Softmax(p), queries(descriptor_start(rows)) {}

  template <int TILES>
  __device__ __forceinline__ void score(float (&s)[TILES][4], u32 keys) const {
    auto at = [](u32 start, int rows, int k) {
      return matrix_descriptor(start + k / 4 * rows * (ROW_BYTES / 16) + k % 4 * 2);
    };
    run_multiplies(s, [&] {
      multiply_keys<8 * TILES, false>(s[0], at(queries, QUERIES, 0), at(keys, KEYS, 0));
      UNROLL for (int k = 1; 16 * k < DEPTH; k++) {
        multiply_keys<8 * TILES, true>(s[0], at(queries, QUERIES, k), at(keys, KEYS, k));
      }
    });
  }

  template <int TILES>
  __device__ __forceinline__ void add(const float (&s)[TILES][4], u32 values) {
    constexpr int FIRST = VALUE_COLUMNS < PANEL_WIDTH ? VALUE_COLUMNS : PANEL_WIDTH;
    u32 a[TILES / 2][4];
    UNROLL for (int k = 0; k < TILES / 2; k++) {
      pack_weights(s, 2 * k, a[k]);
      UNROLL for (int i = 0; i < 4; i++) pin(a[k][i]);
    }
    run_multiplies(sums[0], [&] {
      UNROLL for (int k = 0; k < TILES / 2; k++) {
        multiply_values<FIRST>(sums[0][0], a[k], matrix_descriptor(values + k * ROW_BYTES));
        if constexpr (VALUE_PANELS > 1)
          multiply_values<VALUE_COLUMNS - FIRST>(
              sums[0][PIECES > 8 ? 8 : 0], a[k],
              matrix_descriptor(values + k * ROW_BYTES + PANEL_BYTES / 16));
      }
    });
  }

  template <int COUNT>
  __device__ __forceinline__ void step(u32 keys, u32 values, const Masks &masks, Corner at,
                                       int present) {
    float s[SLABS][COUNT / 8][4];
    score(s[0], descriptor_start(keys));
    weigh(s, masks, at, present);
    add(s[0], descriptor_start(values));
  }

  // Takes a slot's keys, of which only `present` matter. A short slot is taken in sixteens.
  __device__ __forceinline__ void attend(u32 keys, u32 values, const Masks &masks, Corner at,
                                         int present) {
    if (present > KEYS - 16) return step<KEYS>(keys, values, masks, at, present);
    ROLLED for (int i = 0; i < present; i += 16) {
      step<16>(keys + i * ROW_BYTES, values + i * ROW_BYTES, masks, {at.query, at.key + i, i},
               present - i);
    }
  }
};
