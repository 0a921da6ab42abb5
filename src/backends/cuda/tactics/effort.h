// A cost model for kernels in which a block loads, computes and stores, one after the other.
#pragma once

#include "backends/cuda/gpu.h"

// Bytes that come from L2 count for this many times less.
#define TN_CACHE_GAIN 2.5

// One launch.
typedef struct {
  int64_t blocks, shared_bytes;
  int threads, registers;
  double instructions;  // Of a thread.
  double round_trips;   // To memory, for which a block waits in turn.
  double bytes;         // To and from memory, by all blocks.
} tn_effort;

// INFINITY if a block needs more shared memory than it can have.
double tn_effort_seconds(const tn_gpu *gpu, const tn_effort *effort);

tn_launch *tn_launches_add_effort(tn_launches *launches, const char *entry,
                                  const tn_effort *effort);

// Adds the choice if it can run at all.
static inline void tn_choices_offer(tn_choices *choices, tn_choice choice) {
  if (isfinite(choice.seconds)) tn_choices_add(choices, choice);
}
