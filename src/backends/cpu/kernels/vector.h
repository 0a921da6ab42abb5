// The vector layer: the compiler's generic vectors, and the few operations for which it would not
// find the instruction. Each of those has a portable form too.
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__) || defined(TN_IMITATE_AVX512)
enum { LANES = 16, REGISTERS = 32 };
#elif defined(__AVX2__)
enum { LANES = 8, REGISTERS = 16 };
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#else
enum { LANES = 4, REGISTERS = 16 };
#endif

// WIDE(max_ps) is that instruction at this width.
#if defined(__AVX512F__)
#define WIDE(name) _mm512_##name
#include <immintrin.h>
#elif defined(__AVX2__)
#define WIDE(name) _mm256_##name
#include <immintrin.h>
#elif defined(__SSE__) && !defined(TN_IMITATE_AVX512)
#define WIDE(name) _mm_##name
#include <xmmintrin.h>
#endif

// Kernels are made by inlining a function with constant sizes and unrolling its loops, which puts
// its arrays in registers. Instrumented, that takes minutes to compile and keeps them in memory.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SPECIALIZED static inline
#define UNROLL
#else
#define SPECIALIZED INLINE
#define UNROLL _Pragma("GCC unroll 32")
#endif
#define INLINE static inline __attribute__((always_inline))

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t words __attribute__((vector_size(LANES * sizeof(float))));  // These wrap round.
typedef float unaligned __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));
typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));

INLINE vector splat(float x) { return x - (vector){0}; }
INLINE vector load(const float *from) { return *(const unaligned *)from; }
INLINE void store(float *to, vector v) { *(unaligned *)to = v; }

// `wanted` is the result of a comparison.
INLINE vector choose(integers wanted, vector a, vector b) {
  return (vector)((wanted & (integers)a) | (~wanted & (integers)b));
}

// NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
INLINE integers is_nan(vector v) { return v != v; }

INLINE integers lanes_before(int64_t count) {
  integers numbers = {0};
  UNROLL for (int i = 0; i < LANES; i++) numbers[i] = i;
  return numbers < (int32_t)count;
}

// These two give `v` if either is a NaN.
INLINE vector at_least(vector v, vector bound) {
#ifdef WIDE
  return WIDE(max_ps)(bound, v);
#else
  return choose(v < bound, bound, v);
#endif
}

INLINE vector at_most(vector v, vector bound) {
#ifdef WIDE
  return WIDE(min_ps)(bound, v);
#else
  return choose(v > bound, bound, v);
#endif
}

// Gives a NaN if either is one.
INLINE vector larger(vector a, vector b) { return choose(is_nan(b), b, at_least(a, b)); }

// These two touch no memory past the first `count` lanes. The other lanes are read as 0.
SPECIALIZED vector load_some(const float *from, int64_t count) {
  if (__builtin_expect(count >= LANES, 1)) return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, (__m256i)lanes_before(count));
#else
  vector v = {0};
  UNROLL for (int i = 0; i < LANES - 1; i++) v[i] = i < count ? from[i] : 0;
  return v;
#endif
}

SPECIALIZED void store_some(float *to, vector v, int64_t count) {
  if (__builtin_expect(count >= LANES, 1)) {
    store(to, v);
    return;
  }
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), v);
#else
  // Not AVX2's masked store, which takes tens of cycles on AMD's processors.
  float lanes[LANES];
  store(lanes, v);
  UNROLL for (int64_t piece = LANES / 2; piece; piece /= 2) {
    int64_t done = count & -2 * piece;
    if (count & piece) memcpy(to + done, lanes + done, (size_t)piece * sizeof(float));
  }
#endif
}

INLINE float sum_of_lanes(vector v) {
  quad quads[LANES / 4];
  memcpy(quads, &v, sizeof v);
  UNROLL for (int i = 1; i < LANES / 4; i++) quads[0] += quads[i];
  return (quads[0][0] + quads[0][2]) + (quads[0][1] + quads[0][3]);
}
