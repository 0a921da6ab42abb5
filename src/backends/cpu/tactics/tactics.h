// The CPU's tactics, and what they share.
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "plan/backend.h"

// Packing depends on the width of a vector, so each instruction set has tactics of its own.
typedef struct {
  tn_tactic base;
  void (*run)(const tn_job *job);
  const tn_isa *isa;
} tn_cpu_tactic;

// Templates, which cpu.c completes with an instruction set. It starts each choice's seconds at
// those of one operation, so that the widest set wins.
#define TN_CPU_TACTICS(X) \
  X(gemm)                 \
  X(matmul) X(winograd) X(window) X(elementwise) X(rows) X(reduce) X(resample) X(move) X(gather)
#define TN_DECLARE_CPU_TACTIC(id) extern const tn_cpu_tactic tn_cpu_##id;
TN_CPU_TACTICS(TN_DECLARE_CPU_TACTIC)

static inline const tn_isa *tn_tactic_isa(const tn_tactic *tactic) {
  return ((const tn_cpu_tactic *)tactic)->isa;
}

static inline const tn_isa *tn_job_isa(const tn_job *job) {
  return tn_tactic_isa(job->choice.tactic);
}

// Whether it is stored as a real of at most 32 bits.
static inline bool tn_site_holds_floats(const tn_site *site, const tn_value *value) {
  return tn_register_for(tn_site_format(site, value)->type) == TN_AS_FLOAT;
}

// Tasks that only move or map elements take about this many: enough to be worth another thread,
// and few enough for the first-level cache.
enum { TN_TASK_ELEMENTS = 4096 };

// The size that cuts `total` evenly into the fewest parts of about `most`, in whole `units`.
static inline int64_t tn_even_part(int64_t total, int64_t most, int64_t unit) {
  return tn_round_up(tn_ceil_div(total, tn_ceil_div(total, tn_max(most, 1))), unit);
}

// Goes through the pixels of a batch of images, with no division for each.
typedef struct {
  int64_t image, y, x, height, width;
} tn_cursor;

static inline tn_cursor tn_cursor_at(int64_t pixel, int64_t height, int64_t width) {
  int64_t line = pixel / width;
  return (tn_cursor){line / height, line % height, pixel % width, height, width};
}

// At most to the end of the line.
static inline void tn_cursor_advance(tn_cursor *at, int64_t pixels) {
  if ((at->x += pixels) < at->width) return;
  at->x = 0;
  if (++at->y < at->height) return;
  at->y = 0;
  at->image++;
}
