// Starts a flow's plugins and, in a build, tries each of them.
#include "base/log.h"
#include "flow/forecast.h"

// For the axes that no tuned shape gives: large enough to pass a few strides and windows.
enum { MADE_UP_BATCH = 2, MADE_UP_SIZE = 32, MOST_LARGE_AXES = 3 };

static tn_shape with_made_up_sizes(tn_shape shape) {
  for (int axis = shape.rank, large = 0; axis--;)
    if (shape.dims[axis] < 0)
      shape.dims[axis] = axis && large++ < MOST_LARGE_AXES ? MADE_UP_SIZE : MADE_UP_BATCH;
  return shape;
}

// Gives the same size to axes of the same name.
static tn_status make_up_inputs(const tn_graph *graph, tn_shape *shapes) {
  int64_t *sizes;
  TN_TRY(TN_ALLOC(sizes, graph->axis_names.count + 1));
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_info *info = &graph->inputs.items[i]->info;
    shapes[i] = with_made_up_sizes(tn_info_shape(info));
    for (int axis = 0; axis < info->rank; axis++) {
      int64_t term = info->dims[axis].term;
      if (term && !sizes[term]) sizes[term] = shapes[i].dims[axis];
      if (term) shapes[i].dims[axis] = sizes[term];
    }
  }
  tn_free(sizes);
  return NULL;
}

static tn_status try_stage(const tn_forecast *forecast, const tn_plugin_stage *stage,
                           tn_invocation *v) {
  TN_TRY(tn_invocation_init(v, stage->node));
  for (int i = 0; i < stage->node->input_count; i++) {
    const tn_value *input = tn_node_input(stage->node, i);
    if (input) v->inputs[i].shape = with_made_up_sizes(tn_forecast_shape(forecast, input));
  }
  tn_status status = tn_invocation_find_shapes(v, stage->depot->workspace_limit);
  if (tn_status_code(status) != TN_PLUGIN_ERROR)
    return status ? status : tn_plugin_stage_try(stage, v, false);
  // A tuned shape that the rule refuses has already ended the build, so these sizes were a guess.
  tn_log(TN_LOG_WARNING,
         "%s was not tried, for want of shapes that it takes (%s); run 'tenon check'",
         tn_node_phrase(stage->node).text, tn_status_message(status));
  tn_status_destroy(status);
  return NULL;
}

static tn_status try_all(const tn_flow *flow, const tn_shape *input_shapes) {
  tn_forecast forecast;
  tn_status status = tn_forecast_init(&forecast, flow, input_shapes);
  // If the model refuses made-up shapes, what the forecast has learnt until then still serves.
  if (tn_status_code(status) != TN_OUT_OF_MEMORY) {
    tn_status_destroy(status);
    status = NULL;
  }
  for (size_t i = 0; i < flow->stages.count && !status; i++) {
    const tn_plugin_stage *stage = flow->stages.items[i].plugin;
    if (!stage) continue;
    tn_invocation invocation;
    status = try_stage(&forecast, stage, &invocation);
    status =
        tn_status_annotate(status, "trying %s on made-up inputs", tn_node_phrase(stage->node).text);
    tn_invocation_clear(&invocation);
  }
  tn_forecast_deinit(&forecast);
  return status;
}

tn_status tn_flow_try_plugins(const tn_flow *flow, const tn_flow_profiles *profiles) {
  if (!flow->plugin_count) return NULL;
  if (profiles->profile_count) return try_all(flow, profiles->shapes);
  tn_shape *shapes;
  TN_TRY(TN_ALLOC(shapes, flow->graph->inputs.count));
  tn_status status = make_up_inputs(flow->graph, shapes);
  if (!status) status = try_all(flow, shapes);
  tn_free(shapes);
  return status;
}

tn_status tn_flow_start_plugins(tn_flow *flow) {
  for (size_t i = 0; i < flow->stages.count; i++)
    if (flow->stages.items[i].plugin) TN_TRY(tn_plugin_stage_start(flow->stages.items[i].plugin));
  return NULL;
}
