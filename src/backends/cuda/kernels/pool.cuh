// What all pools do with an octet of channels. The source defines X_TYPE and IS_MAXIMUM.
#pragma once

constexpr int OCTET_WORDS = X_TYPE == TN_FLOAT16 ? 4 : 8;

DEVICE float neutral() { return IS_MAXIMUM ? -__uint_as_float(0x7f800000) : 0; }

// A NaN wins a maximum.
DEVICE float combine(float a, float b) {
  if (!IS_MAXIMUM) return a + b;
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return b > a || b != b ? b : a;
#endif
}

// As it is stored. Converting it waits for its load, so a thread fetches many before it uses one.
struct Octet {
  uint4 chunks[OCTET_WORDS / 4];

  // Neutral elements, unless it exists.
  __device__ void fetch(const char *x, u32 at, bool exists) {
    constexpr u32 NONE = !IS_MAXIMUM ? 0 : X_TYPE == TN_FLOAT16 ? 0xfc00fc00 : 0xff800000;
    const uint4 *from = (const uint4 *)(x + (u64)at * (OCTET_WORDS / 2));
    UNROLL for (int i = 0; i < OCTET_WORDS / 4; i++) chunks[i] =
        exists ? from[i] : uint4{NONE, NONE, NONE, NONE};
  }

  __device__ void read(float (&v)[8]) const { load_octet<X_TYPE>(chunks, 0, v); }
};

// Combines them all into `result`.
template <int COUNT>
DEVICE void combine(Octet (&octets)[COUNT], float (&result)[8]) {
  int left = COUNT;
#if __CUDA_ARCH__ >= 800
  // A maximum is exact in float16, where an instruction takes two.
  if (IS_MAXIMUM && X_TYPE == TN_FLOAT16) {
    auto raise = [](u32 &a, u32 b) { asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); };
    UNROLL for (int n = 1; n < COUNT; n++) {
      uint4 &most = octets[0].chunks[0], next = octets[n].chunks[0];
      raise(most.x, next.x), raise(most.y, next.y), raise(most.z, next.z), raise(most.w, next.w);
    }
    left = 1;
  }
#endif
  UNROLL for (int n = 0; n < left; n++) {
    float v[8];
    octets[n].read(v);
    UNROLL for (int i = 0; i < 8; i++) result[i] = combine(result[i], v[i]);
  }
}
