// The tensor cores, as a product's warpgroup drives them.
#pragma once

#include "backends/cuda/kernels/hopper/warpgroup.cuh"

#define WGMMA_AS(kind, registers, operands, ...)                                      \
  asm volatile("wgmma.mma_async.sync.aligned." kind " {" registers "}, " operands ";" \
               : __VA_ARGS__                                                          \
               : "l"(a), "l"(b))
#define WGMMA(shape, registers, descriptors, ...)                                             \
  if constexpr (X_TYPE == TN_FLOAT16)                                                         \
    WGMMA_AS(shape "k16.f32.f16.f16", registers, descriptors ", 1, 1, 1, 0, 0", __VA_ARGS__); \
  else                                                                                        \
    WGMMA_AS(shape "k8.f32.tf32.tf32", registers, descriptors ", 1, 1, 1", __VA_ARGS__)

// d += a * b for 64 rows, BN columns and 32 bytes of depth. The trailing constants say: add to d,
// negate neither operand, transpose neither.
DEVICE void wgmma(float (&d)[BN / 2], u64 a, u64 b) {
#if BN == 32
  WGMMA("m64n32", TEN() "%10,%11,%12,%13,%14,%15", "%16, %17", D16(0));
#elif BN == 64
  WGMMA("m64n64", TEN() TEN(1) TEN(2) "%30,%31", "%32, %33", D32(0));
#elif BN == 96
  WGMMA("m64n96", TEN() TEN(1) TEN(2) TEN(3) "%40,%41,%42,%43,%44,%45,%46,%47", "%48, %49", D32(0),
        D16(32));
#elif BN == 128
  WGMMA("m64n128", TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60,%61,%62,%63", "%64, %65", D32(0),
        D32(32));
#elif BN == 256
  WGMMA("m64n256",
        TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10)
            TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127",
        "%128, %129", D32(0), D32(32), D32(64), D32(96));
#else
#error "BN must be 32, 64, 96, 128 or 256"
#endif
}

constexpr int SLABS = BM / GROUPS / 64;  // wgmma's 64-row slabs for each warpgroup.
typedef Sums<SLABS, BN> TileSums;

DEVICE void pin(TileSums &sums) {
  UNROLL for (int slab = 0; slab < SLABS; slab++) pin(sums.d[slab]);
}

// One step, from the starts of two descriptors. The swizzle is applied to the final address, so the
// next channels are simply 32 bytes further, and the next tap is `dilation` rows further.
DEVICE void multiply_step(TileSums &sums, u32 a, u32 b, int dilation) {
  begin_multiplies();
  UNROLL for (int tap = 0; tap < TAPS; tap++) {
    UNROLL for (int k = 0; k < DEPTH; k++) {
      UNROLL for (int slab = 0; slab < SLABS; slab++) {
        wgmma(sums.d[slab],
              matrix_descriptor(a + (tap * dilation + slab * 64) * (ROW_BYTES / 16) + 2 * k),
              matrix_descriptor(b + tap * (B_BYTES / 16) + 2 * k));
      }
    }
  }
  commit_multiplies();
}
