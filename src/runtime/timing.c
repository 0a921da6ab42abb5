// A run that is timed step by step, and its report. docs/c-api.md lists the members.
#include "base/system.h"
#include "runtime/describe.h"
#include "runtime/run.h"

typedef struct {
  const tn_plan *plan;
  tn_addresses addresses;
  void *stream;
  size_t steps;
  double *seconds;  // For each step.
} timing;

static tn_status launch_step(const timing *t, size_t step) {
  tn_job job;
  tn_plan_job(t->plan, step, &t->addresses, &job);
  return t->plan->executable->backend->launch(&job, t->stream);
}

static tn_status time_by_clock(timing *t) {
  for (size_t step = 0; step < t->steps; step++) {
    double start = tn_system_seconds();
    TN_TRY(launch_step(t, step));
    t->seconds[step] = tn_system_seconds() - start;
  }
  return NULL;
}

// There is an event before each step, and one after the last.
static tn_status launch_between(const timing *t, const tn_device_ops *gpu, void **events) {
  for (size_t i = 0; i <= t->steps; i++) TN_TRY(gpu->event_create(true, &events[i]));
  for (size_t step = 0; step < t->steps; step++) {
    TN_TRY(gpu->event_record(events[step], t->stream));
    TN_TRY(launch_step(t, step));
  }
  return gpu->event_record(events[t->steps], t->stream);
}

static tn_status time_by_events(timing *t, const tn_device_ops *gpu) {
  void **events;
  TN_TRY(TN_ALLOC(events, t->steps + 1));
  tn_status status = launch_between(t, gpu, events);
  status = tn_status_first(status, gpu->stream_wait(t->stream));
  for (size_t step = 0; step < t->steps && !status; step++)
    status = gpu->event_seconds(events[step], events[step + 1], &t->seconds[step]);
  for (size_t i = 0; i <= t->steps && events[i]; i++) gpu->event_destroy(events[i]);
  tn_free(events);
  return status;
}

static void add_steps(tn_text *json, const tn_flow *flow, const timing *t) {
  tn_json_open(json, "steps", '[');
  for (size_t step = 0; step < t->steps; step++) {
    tn_json_open(json, NULL, '{');
    tn_describe_step(json, flow, 0, step);
    tn_json_string(json, "tactic", tn_choice_phrase(&t->plan->steps[step].choice).text);
    tn_json_real(json, "seconds", t->seconds[step]);
    tn_json_close(json, '}');
  }
  tn_json_close(json, ']');
}

// The ordinary run checks the bindings, and leaves every tensor in its place for the second.
static tn_status profile(tn_context *context, tn_text *json) {
  if (context->machine)
    return tn_error(TN_UNSUPPORTED,
                    "the engine runs in several stages, and only one can be timed by its steps");
  tn_replay *replay;
  TN_TRY(tn_run_entered(context));
  TN_TRY(tn_context_plan(context, &replay));
  const tn_executable *executable = replay->plan->executable;
  const tn_device_ops *gpu = executable->backend->device;
  timing t = {replay->plan, tn_run_addresses(context), context->stream,
              executable->schedule->steps.count};
  TN_TRY(TN_ALLOC(t.seconds, t.steps));
  tn_status status = gpu ? time_by_events(&t, gpu) : time_by_clock(&t);
  if (!status) add_steps(json, context->engine->flow, &t);
  tn_free(t.seconds);
  return status;
}

tn_status tn_context_profile(tn_context *context, tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  TN_REQUIRE(context);
  TN_TRY(tn_context_enter(context));
  tn_text json = {0};
  tn_json_open(&json, NULL, '{');
  tn_status status = profile(context, &json);
  status = tn_describe_finish(&json, status, out_json);
  return tn_context_leave(context, tn_status_annotate(status, "cannot profile"));
}
