// The tensor cores, as a warpgroup drives them.
#pragma once

#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D16(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12)
#define D32(i) D16(i), D16(i + 16)
#define TEN(t) \
  "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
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
// negate neither operand, transpose neither. TEN(2) spells the operands %20 to %29.
DEVICE void wgmma(float (&d)[BN / 2], u64 a, u64 b) {
#if BN == 32
  WGMMA("m64n32", TEN() "%10,%11,%12,%13,%14,%15", "%16, %17", D16(0));
#elif BN == 64
  WGMMA("m64n64", TEN() TEN(1) TEN(2) "%30,%31", "%32, %33", D32(0));
#elif BN == 128
  WGMMA("m64n128", TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60,%61,%62,%63", "%64, %65", D32(0),
        D32(32));
#elif BN == 256
  WGMMA("m64n256",
        TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10)
            TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127",
        "%128, %129", D32(0), D32(32), D32(64), D32(96));
#else
#error "BN must be 32, 64, 128 or 256"
#endif
}

// Bits 0-13: address / 16. Bits 32-45: 1024 / 16, the step between 8-row groups. Bit 62: the
// 128-byte swizzle. The address is masked because in a cluster its high bits hold the block's rank.
DEVICE u64 matrix_descriptor(u32 address) {
  return (address & 0x3ffff) >> 4 | 64ull << 32 | 1ull << 62;
}

constexpr int SLABS = BM / GROUPS / 64;  // wgmma's 64-row slabs for each warpgroup.
typedef Sums<SLABS, BN> TileSums;

// The compiler does not know that wgmma is asynchronous; this keeps other uses on their side of it.
DEVICE void pin(TileSums &sums) {
  UNROLL for (int slab = 0; slab < SLABS; slab++) {
    UNROLL for (int i = 0; i < BN / 2; i++) asm volatile("" : "+f"(sums.d[slab][i])::"memory");
  }
}

// One step. The swizzle is applied to the final address, so the next channels are simply 32 bytes
// further, and the next tap is `dilation` rows further.
DEVICE void multiply_step(TileSums &sums, u32 a, u32 b, int dilation) {
  u64 b_descriptor = matrix_descriptor(b);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  UNROLL for (int tap = 0; tap < TAPS; tap++) {
    u64 a_descriptor = matrix_descriptor(a + tap * dilation * ROW_BYTES);
    UNROLL for (int k = 0; k < DEPTH; k++) {
      UNROLL for (int slab = 0; slab < SLABS; slab++) {
        wgmma(sums.d[slab], a_descriptor + (slab * 64 * ROW_BYTES + 32 * k) / 16,
              b_descriptor + (tap * B_BYTES + 32 * k) / 16);
      }
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
DEVICE void await_multiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
