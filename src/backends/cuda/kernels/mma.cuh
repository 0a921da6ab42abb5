// A warp's instructions for the tensor cores, on operands of X_TYPE.
#pragma once

// Four 8-row matrices of 16 bytes each, which suits float16 and TF32 alike.
DEVICE void load_matrices(u32 from, u32 (&r)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(from)
               : "memory");
}

// The same for float16, with each matrix transposed.
DEVICE void load_matrices_transposed(u32 from, u32 (&r)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(from)
               : "memory");
}

// The tensor cores would cut off the low bits, which biases a long sum.
DEVICE u32 round_for_product(u32 bits) {
#if __CUDA_ARCH__ >= 800
  if (X_TYPE == TN_FLOAT32)
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
  return bits;
}

// 16 rows by 8 columns, over 32 bytes of depth.
DEVICE void mma(float *d, const u32 (&a)[4], u32 b0, u32 b1) {
#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
#if __CUDA_ARCH__ < 800
  UNROLL for (int i = 0; i < 2; i++) asm(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
      "%2, %3};" : SUMS : "r"(a[2 * i]),
      "r"(a[2 * i + 1]), "r"(i ? b1 : b0));
#else
#define MMA(kind)                                                                                 \
  asm("mma.sync.aligned." kind " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : SUMS                                                                                      \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (X_TYPE == TN_FLOAT16)
    MMA("m16n8k16.row.col.f32.f16.f16.f32");
  else
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
#endif
}
