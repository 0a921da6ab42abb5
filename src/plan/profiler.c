#include "plan/profiler.h"

#include "base/system.h"
#include "plan/rehearsal.h"
#include "plan/stopwatch.h"

// A kernel that is launched alone takes several microseconds more than in a graph, where it starts
// before the last one ends. So a step's time is what it adds to a graph of those just before it.
// That graph is kept short, or its noise would drown the step.
static tn_status time_in_graphs(const tn_rehearsal *rehearsal, size_t steps, tn_timing *timings) {
  static const double LONGEST_GRAPH = 300e-6;
  double before = 0, seconds;
  for (size_t first = 0, step = 0; step < steps; step++) {
    int runs = before < LONGEST_GRAPH ? 15 : 5;
    TN_TRY(tn_rehearsal_time(rehearsal, first, step + 1, runs, &seconds));
    timings[step].seconds = fmax(seconds - before, 0);
    before = fmax(seconds, before);
    if (before > LONGEST_GRAPH && first < step)
      TN_TRY(tn_rehearsal_time(rehearsal, first = step, step + 1, runs, &before));
  }
  return NULL;
}

// The median of several passes, or of one that is long.
static tn_status time_by_clock(const tn_plan *plan, const tn_addresses *addresses, size_t steps,
                               tn_timing *timings) {
  enum { MOST_PASSES = 9 };
  static const double ENOUGH_SECONDS = 0.5;
  double(*times)[MOST_PASSES], began = tn_system_seconds();
  TN_TRY(TN_ALLOC(times, steps));
  tn_status status = NULL;
  size_t passes = 0;
  do {
    for (size_t step = 0; step < steps && !status && !addresses->fault->kind; step++) {
      tn_job job;
      tn_plan_job(plan, step, addresses, &job);
      double start = tn_system_seconds();
      status = plan->executable->backend->launch(&job, NULL);
      times[step][passes] = tn_system_seconds() - start;
    }
  } while (++passes < MOST_PASSES && tn_system_seconds() - began < ENOUGH_SECONDS);
  for (size_t step = 0; step < steps; step++)
    timings[step].seconds = tn_median(times[step], passes);
  tn_free(times);
  return status;
}

static tn_status time_on_gpu(const tn_plan *plan, const tn_addresses *addresses, size_t steps,
                             void *stream, tn_timing *timings) {
  TN_TRY(plan->executable->backend->device->stream_wait(stream));
  // Steps out of their order may meet bad indices, which are no fault of the run's.
  tn_fault earlier = *addresses->fault;
  tn_status status = time_in_graphs(&(tn_rehearsal){plan, *addresses}, steps, timings);
  *addresses->fault = earlier;
  return status;
}

tn_status tn_profiler_time_plan(tn_profiler *profiler, const tn_plan *plan,
                                const tn_addresses *addresses, void *stream) {
  size_t steps = plan->executable->schedule->steps.count;
  tn_timing *timings = profiler->steps + plan->executable->first_step;
  for (size_t step = 0; step < steps; step++) timings[step].runs++;
  if (!steps || timings->runs > 1) return NULL;
  for (size_t step = 0; step < steps; step++) {
    tn_job job;
    tn_plan_job(plan, step, addresses, &job);
    timings[step].choice = job.choice;
    timings[step].shape = tn_view_shape(&job.call.args.out);
    timings[step].workload = tn_job_workload(&job);
  }
  return plan->executable->backend->device ? time_on_gpu(plan, addresses, steps, stream, timings)
                                           : time_by_clock(plan, addresses, steps, timings);
}
