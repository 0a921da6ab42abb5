// Times each step of the plans that a run goes through, on that run's own data.
#pragma once

#include "plan/plan.h"
#include "plan/workload.h"

// Of one run of a step. One in a loop is measured at its first.
typedef struct {
  int64_t runs;
  double seconds;
  tn_choice choice;
  tn_shape shape;
  tn_workload workload;
} tn_timing;

// The caller's lists, and zero at first.
typedef struct {
  tn_timing *steps;   // One for each step of each segment.
  tn_timing *stages;  // One for each stage, of which those that are no segment get a mean time.
} tn_profiler;

// Before the run of a prepared plan, whose inputs must be in place. Waits, and leaves the arena and
// the outputs meaningless.
tn_status tn_profiler_time_plan(tn_profiler *profiler, const tn_plan *plan,
                                const tn_addresses *addresses, void *stream);
