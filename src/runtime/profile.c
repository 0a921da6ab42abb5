// A run that is timed step by step, and its report. docs/reports.md lists the members.
#include "runtime/describe.h"
#include "runtime/run.h"

static void add_timing(tn_text *json, const tn_flow *flow, size_t stage, size_t step,
                       int64_t number, const tn_timing *timing) {
  if (!timing->runs) return;
  tn_json_open(json, NULL, '{');
  tn_json_int(json, "step", number);
  tn_describe_step(json, flow, stage, step);
  tn_json_int(json, "runs", timing->runs);
  tn_json_real(json, "seconds", timing->seconds);
  if (flow->stages.items[stage].segment) {
    tn_describe_shape(json, "shape", &timing->shape);
    tn_json_string(json, "tactic", tn_choice_phrase(&timing->choice).text);
    tn_json_int(json, "operations", (int64_t)timing->workload.operations);
    tn_json_int(json, "bytes", (int64_t)timing->workload.bytes);
  }
  tn_json_close(json, '}');
}

// Steps are numbered as in the engine's description.
static void add_steps(tn_text *json, const tn_flow *flow, const tn_profiler *profiler) {
  int64_t number = 0;
  tn_json_open(json, "steps", '[');
  for (size_t i = 0; i < flow->stages.count; i++) {
    const tn_executable *segment = flow->stages.items[i].segment;
    if (!segment) add_timing(json, flow, i, 0, number++, &profiler->stages[i]);
    for (size_t step = 0; segment && step < segment->schedule->steps.count; step++)
      add_timing(json, flow, i, step, number++, &profiler->steps[segment->first_step + step]);
  }
  tn_json_close(json, ']');
}

static tn_status profile(tn_context *context, tn_text *json) {
  const tn_flow *flow = context->engine->flow;
  size_t steps = tn_flow_segment_steps(flow);
  tn_profiler profiler;
  TN_TRY(TN_ALLOC(profiler.steps, steps + flow->stages.count));
  profiler.stages = profiler.steps + steps;
  context->profiler = &profiler;
  tn_status status = tn_run_entered(context);
  context->profiler = NULL;
  tn_json_string(json, "device", tn_device_name(context->engine->device));
  if (!status) add_steps(json, flow, &profiler);
  tn_free(profiler.steps);
  return status;
}

tn_status tn_context_profile(tn_context *context, tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  TN_REQUIRE(context);
  return tn_describe_run(context, profile, "profile", out_json);
}
