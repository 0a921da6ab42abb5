#include "flow/flow.h"

#include "flow/forecast.h"
#include "passes/keep.h"
#include "passes/passes.h"

static bool never_waits(const tn_flow *flow) {
  for (size_t i = 0; i < flow->stages.count; i++) {
    const tn_stage *stage = &flow->stages.items[i];
    if (!stage->segment && !(stage->plugin && stage->plugin->is_on_gpu)) return false;
    for (size_t j = 0; stage->segment && j < stage->part.input_count; j++)
      if (tn_schedule_input(stage->segment->schedule, j)->is_key) return false;
  }
  // Such an output is copied from the host's ordinary memory.
  for (size_t i = 0; i < flow->graph->outputs.count; i++)
    if (flow->graph->outputs.items[i]->info.constant) return false;
  return true;
}

static tn_status fill(tn_flow *flow, const tn_graph *source) {
  tn_excerpt whole = tn_graph_whole(source);
  TN_TRY(tn_graph_copy(source, &whole, &flow->graph));
  TN_TRY(tn_graph_lower(flow->graph, flow->depot.backend->pool));
  tn_graph_spread_keeping(flow->graph);
  TN_TRY(tn_flow_partition(flow));
  size_t steps = 0;
  for (size_t i = 0; i < flow->stages.count; i++) {
    tn_stage *stage = &flow->stages.items[i];
    if (!flow->is_plain && tn_node_plugin(stage->part.first)) {
      flow->plugin_count++;
      TN_TRY(tn_plugin_stage_create(&flow->depot, stage->part.first, &stage->plugin));
    }
    if (!flow->is_plain && tn_op_is_for_host(stage->part.first->op)) continue;
    TN_TRY(tn_executable_create(&flow->depot, flow->graph, &stage->part, steps, &stage->segment));
    steps += stage->segment->schedule->steps.count;
  }
  flow->is_queued = flow->plugin_count && never_waits(flow);
  return NULL;
}

tn_status tn_flow_create(const tn_backend *backend, const tn_graph *graph, tn_precision precision,
                         size_t workspace_limit, tn_flow **out_flow) {
  tn_flow *flow;
  *out_flow = NULL;
  TN_TRY(TN_ALLOC(flow, 1));
  tn_status status = tn_depot_init(&flow->depot, backend, precision, workspace_limit);
  if (!status) status = fill(flow, graph);
  if (status) tn_flow_destroy(flow);
  *out_flow = status ? NULL : flow;
  return status;
}

void tn_flow_destroy(tn_flow *flow) {
  if (!flow) return;
  tn_depot_deinit(&flow->depot);
  for (size_t i = 0; i < flow->stages.count; i++) {
    tn_executable_destroy(flow->stages.items[i].segment);
    tn_plugin_stage_destroy(flow->stages.items[i].plugin);
    tn_free((void *)flow->stages.items[i].spent.items);
  }
  tn_free(flow->stages.items);
  tn_graph_destroy(flow->graph);
  tn_free(flow);
}

size_t tn_flow_segment_steps(const tn_flow *flow) {
  size_t steps = 0;
  for (size_t i = 0; i < flow->stages.count; i++)
    if (flow->stages.items[i].segment)
      steps += flow->stages.items[i].segment->schedule->steps.count;
  return steps;
}

bool tn_flow_is_served_by(const tn_flow *flow, const tn_tuning *tuning) {
  bool served =
      strcmp(tuning->release, TN_VERSION) == 0 && tn_tuning_kernel(tuning, flow->depot.copy_key);
  for (size_t i = 0; i < flow->stages.count && served; i++) {
    const tn_executable *segment = flow->stages.items[i].segment;
    const tn_plugin_stage *plugin = flow->stages.items[i].plugin;
    served = !segment || tn_executable_is_served_by(segment, tuning);
    if (plugin && plugin->key) served = tn_tuning_kernel(tuning, plugin->key) != NULL;
  }
  return served;
}

static tn_status take_plans(tn_forecast *forecast, tn_tune_options *options) {
  for (size_t i = 0; i < forecast->flow->stages.count; i++) {
    if (forecast->plans[i]) TN_TRY(TN_PUSH(options->plans, forecast->plans[i]));
    forecast->plans[i] = NULL;
  }
  return NULL;
}

static tn_status list_work(const tn_flow *flow, const tn_flow_profiles *profiles,
                           tn_tune_options *options) {
  size_t inputs = flow->graph->inputs.count;
  for (size_t i = 0; i < inputs; i++)
    options->is_dynamic |= !tn_info_is_concrete(&flow->graph->inputs.items[i]->info);
  for (size_t i = 0; i < flow->stages.count; i++)
    if (flow->stages.items[i].segment)
      TN_TRY(TN_PUSH(options->segments, flow->stages.items[i].segment));
  for (size_t i = 0; i < profiles->profile_count; i++) {
    tn_forecast forecast;
    tn_status status =
        tn_forecast_init(&forecast, flow, inputs ? profiles->shapes + i * inputs : NULL);
    if (!status) status = take_plans(&forecast, options);
    tn_forecast_deinit(&forecast);
    if (status) return status;
  }
  return NULL;
}

tn_status tn_flow_tune(tn_flow *flow, const tn_flow_profiles *profiles, tn_tuning **out_tuning) {
  tn_tune_options options = {
      .is_dynamic = !flow->is_plain, .timed = profiles->timed, .progress = profiles->progress};
  *out_tuning = NULL;
  tn_status status = list_work(flow, profiles, &options);
  if (!status) status = tn_tune(&flow->depot, &options, out_tuning);
  for (size_t i = 0; i < flow->stages.count && !status; i++)
    if (flow->stages.items[i].plugin)
      status = tn_plugin_stage_compile(flow->stages.items[i].plugin, *out_tuning);
  if (status) tn_tuning_destroy(*out_tuning);
  if (status) *out_tuning = NULL;
  for (size_t i = 0; i < options.plans.count; i++) tn_plan_destroy(options.plans.items[i]);
  tn_free(options.plans.items);
  tn_free((void *)options.segments.items);
  return status;
}

tn_status tn_flow_fault(const tn_flow *flow, const tn_fault *reported) {
  tn_fault fault = *(const volatile tn_fault *)reported;
  for (size_t i = flow->stages.count; fault.kind && i--;) {
    const tn_executable *segment = flow->stages.items[i].segment;
    if (!segment || (size_t)fault.step < segment->first_step) continue;
    const tn_node *node = segment->schedule->steps.items[(size_t)fault.step - segment->first_step];
    return tn_failure_annotate(tn_fault_error(&fault), "%s", tn_node_phrase(node).text);
  }
  return NULL;
}
