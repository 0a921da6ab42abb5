// What every kernel starts with. NVRTC is given no system headers.
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef uint32_t u32;
typedef uint64_t u64;

#include "backends/cuda/kernels/params.h"
#include "ops/kernel.h"
#include "ops/math/scalar.kernel.h"

#define DEVICE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

#if __CUDA_ARCH__ >= 700
#define PARAMS const __grid_constant__
#else
#define PARAMS const
#endif

// Programmatic dependent launch. A kernel starts as soon as it fits, perhaps several steps early,
// and only `await_previous_kernel` orders it. So every kernel must call that before it touches
// anything but weights: earlier kernels are covered because each of them waited too.
DEVICE void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Keeps the arithmetic that makes it where it is, which is usually ahead of that wait.
DEVICE void pin(u32 &x) { asm volatile("" : "+r"(x)); }

// Of the dynamic shared memory. It is hidden from the compiler, which would otherwise read a
// special register at each use.
DEVICE u32 shared_base() {
  extern __shared__ __align__(1024) char memory[];
  u32 base = __cvta_generic_to_shared(memory);
  asm volatile("mov.b32 %0, %0;" : "+r"(base));
  return base;
}

struct Split {
  u32 quotient, remainder;
};

DEVICE Split divide(u32 n, const tn_divisor &d) {
  u32 quotient = (__umulhi(n, d.multiplier) + n) >> d.shift;
  return {quotient, n - quotient * d.divisor};
}

// Where an output pixel's window starts in the input. Negative in the padding.
struct Window {
  int image, y, x;

  Window() = default;
  __device__ Window(u32 pixel, const tn_axis &rows, const tn_axis &columns) {
    Split line = divide(pixel, columns.out_size), plane = divide(line.quotient, rows.out_size);
    image = plane.quotient;
    y = plane.remainder * rows.stride - rows.pad;
    x = line.remainder * columns.stride - columns.pad;
  }
};

DEVICE u32 small_block_thread() { return blockIdx.x * TN_SMALL_BLOCK + threadIdx.x; }

// A program's view of memory: a value is read and written as the C type of its tn_register.
template <typename T>
DEVICE T get(int type, const void *data, int64_t at) {
  return tn_is_real(type) ? (T)tn_get_real(type, data, at) : (T)tn_get_int(type, data, at);
}

DEVICE void put(int type, void *data, int64_t at, float x) { tn_put_real(type, data, at, x); }
DEVICE void put(int type, void *data, int64_t at, double x) { tn_put_real(type, data, at, x); }
DEVICE void put(int type, void *data, int64_t at, int64_t x) { tn_put_int(type, data, at, x); }
DEVICE void put(int type, void *data, int64_t at, uint64_t x) {
  if (tn_is_real(type))
    tn_put_real(type, data, at, (tn_real)x);
  else
    tn_put_int(type, data, at, x);
}

template <typename To, typename From>
DEVICE To convert(int type, From x) {
  u64 cell;
  put(type, &cell, 0, x);
  return get<To>(type, &cell, 0);
}
