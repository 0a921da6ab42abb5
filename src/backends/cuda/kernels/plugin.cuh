// What a plugin's CUDA source starts with. All of it is public, so it shares nothing with Tenon's
// own kernels.
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

struct tn_float16 {
  uint16_t bits;

  tn_float16() = default;
  __device__ tn_float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct tn_bfloat16 {
  uint16_t bits;

  tn_bfloat16() = default;
  __device__ tn_bfloat16(float x) {
    uint32_t word = __float_as_uint(x);
    bits = x == x ? (word + 0x7fff + (word >> 16 & 1)) >> 16 : 0x7fc0;
  }
  __device__ operator float() const { return __uint_as_float((uint32_t)bits << 16); }
};

// `T` is const for an input.
template <typename T>
struct tn_tensor {
  T *data;
  int64_t count;
  int rank;
  const int64_t *dims;

  __device__ T &operator[](int64_t index) const { return data[index]; }
};

// Stands for an optional input that is left out.
struct tn_absent {
  template <typename T>
  __device__ operator tn_tensor<const T>() const {
    return {};
  }
};
