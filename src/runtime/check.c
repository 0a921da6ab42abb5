// A run that is checked step by step, and its report. docs/reports.md lists the members.
#include "passes/keep.h"
#include "runtime/describe.h"
#include "runtime/run.h"

// A copy for a product is not one of the model's nodes, and goes away if the product is kept.
static const char *name_to_keep(const tn_node *node) {
  const tn_use *use = tn_node_output(node)->uses;
  return tn_node_label(*node->name || !use ? node : use->node);
}

static void add_reading(tn_text *json, const tn_flow *flow, size_t stage, size_t step,
                        const tn_reading *reading) {
  tn_describe_step(json, flow, stage, step);
  tn_describe_shape(json, "shape", &reading->shape);
  tn_json_string(json, "tactic", tn_choice_phrase(&reading->choice).text);
  tn_json_real(json, "own_error", reading->own_error);
  tn_json_real(json, "error", reading->error);
  tn_json_real(json, "largest", reading->largest);
}

// Steps are numbered as in the engine's description, where a stage on the host is one too.
static tn_status add_steps(tn_text *json, const tn_flow *flow, const tn_audit *audit,
                           tn_node_names *kept) {
  int64_t number = 0, culprit = -1;
  tn_json_open(json, "steps", '[');
  for (size_t i = 0; i < flow->stages.count; i++) {
    const tn_executable *segment = flow->stages.items[i].segment;
    number += !segment;
    for (size_t step = 0; segment && step < segment->schedule->steps.count; step++, number++) {
      const tn_reading *reading = &audit->readings[segment->first_step + step];
      if (!reading->has_run) continue;
      if (reading == audit->culprit) culprit = number;
      if (reading->needs_float32)
        TN_TRY(tn_node_names_add(kept, name_to_keep(segment->schedule->steps.items[step])));
      tn_json_open(json, NULL, '{');
      tn_json_int(json, "step", number);
      add_reading(json, flow, i, step, reading);
      tn_json_close(json, '}');
    }
  }
  tn_json_close(json, ']');
  if (audit->problem) tn_json_int(json, "problem_step", culprit);
  return NULL;
}

// The nodes to keep include those that already are, so that the list can be used as it is.
static tn_status add_report(tn_text *json, const tn_engine *engine, const tn_audit *audit) {
  static const char *const problems[] = {[TN_OVERFLOWS] = "overflow",
                                         [TN_DRIFTS] = "drift",
                                         [TN_INHERITS_DRIFT] = "inherited_drift",
                                         [TN_WRITES_OUTSIDE] = "stray_write"};
  const tn_node_names *already = &engine->file.settings.keep_fp32;
  tn_node_names kept = {0};
  tn_status status = NULL;
  tn_json_string(json, "device", tn_device_name(engine->device));
  tn_json_string(json, "problem", problems[audit->problem]);
  for (size_t i = 0; i < already->entries.count && !status; i++)
    status = tn_node_names_add(&kept, already->entries.items[i].key);
  size_t before = kept.entries.count;
  if (!status) status = add_steps(json, engine->flow, audit, &kept);
  if (kept.entries.count == before) tn_map_clear(&kept);
  tn_json_keys(json, "keep_fp32", &kept);
  tn_map_clear(&kept);
  return status;
}

static tn_status check(tn_context *context, tn_text *json) {
  tn_audit audit = {0};
  TN_TRY(TN_ALLOC(audit.readings, tn_flow_segment_steps(context->engine->flow)));
  context->audit = &audit;
  tn_status status = tn_run_entered(context);
  context->audit = NULL;
  if (!status) status = add_report(json, context->engine, &audit);
  tn_free(audit.readings);
  return status;
}

tn_status tn_context_check(tn_context *context, tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  TN_REQUIRE(context);
  return tn_describe_run(context, check, "check", out_json);
}
