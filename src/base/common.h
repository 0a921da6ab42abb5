// Small macros and overflow-checked arithmetic that every room uses.
#pragma once

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
// To gcc on Windows, plain "printf" is Microsoft's, and not MinGW's standard one.
#ifdef __clang__
#define TN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define TN_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#endif

// Each returns false on overflow.
static inline bool tn_checked_add(int64_t a, int64_t b, int64_t *out) {
  return !__builtin_add_overflow(a, b, out);
}
static inline bool tn_checked_mul(int64_t a, int64_t b, int64_t *out) {
  return !__builtin_mul_overflow(a, b, out);
}

static inline int64_t tn_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tn_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tn_clamp(int64_t x, int64_t low, int64_t high) {
  return tn_min(tn_max(x, low), high);
}

// For a >= 0 and b > 0.
static inline int64_t tn_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t tn_round_up(int64_t a, int64_t b) { return tn_ceil_div(a, b) * b; }

// Bytes that belong to someone else.
typedef struct {
  const uint8_t *data;
  size_t size;
} tn_span;
