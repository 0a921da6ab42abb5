#include "backends/cuda/tactics/effort.h"

// Fitted to an H100.
static const double LAUNCH = 0.7e-6, ROUND_TRIP = 0.5e-6, CYCLE = 1 / 1.7e9;
// Bytes a second for each multiprocessor: when all of them read, and when only a few do.
static const double SHARED_RATE = 22e9, OWN_RATE = 70e9;

double tn_effort_seconds(const tn_gpu *gpu, const tn_effort *effort) {
  enum { REGISTERS = 65536, THREADS = 2048, BLOCKS = 32, ISSUED_THREADS = 128 };
  if (effort->shared_bytes > gpu->block_shared_bytes) return INFINITY;
  int64_t resident = tn_min(tn_min(REGISTERS / effort->registers, THREADS) / effort->threads,
                            gpu->block_shared_bytes / tn_max(effort->shared_bytes, 1));
  double blocks = (double)tn_ceil_div(effort->blocks, gpu->multiprocessors);
  double waves = fmax(1, blocks / (double)tn_clamp(resident, 1, BLOCKS));
  double thread = effort->instructions * CYCLE;
  // A warp that has a scheduler to itself issues at about every other cycle.
  double waiting = waves * (effort->round_trips * ROUND_TRIP + 2 * thread);
  double issuing = blocks * effort->threads / ISSUED_THREADS * thread;
  double moving = effort->bytes * fmax(1 / (SHARED_RATE * gpu->multiprocessors),
                                       blocks / (double)effort->blocks / OWN_RATE);
  return LAUNCH + sqrt(waiting * waiting + issuing * issuing + moving * moving);
}

tn_launch *tn_launches_add_effort(tn_launches *launches, const char *entry,
                                  const tn_effort *effort) {
  tn_launch *launch = tn_launches_add(launches, entry, effort->blocks, effort->threads);
  launch->shared_bytes = (uint32_t)effort->shared_bytes;
  return launch;
}
