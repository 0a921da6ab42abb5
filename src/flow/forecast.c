#include "flow/forecast.h"

tn_shape tn_forecast_shape(const tn_forecast *forecast, const tn_value *value) {
  tn_shape shape = {.rank = value->info.rank};
  for (int axis = 0; axis < shape.rank; axis++) {
    tn_dim dim = value->info.dims[axis], term = forecast->terms[dim.term];
    shape.dims[axis] = tn_dim_known(term) ? dim.value + term.value : TN_DYNAMIC;
  }
  return shape;
}

static void learn(tn_forecast *forecast, const tn_value *value, const tn_shape *shape) {
  for (int axis = 0; axis < shape->rank; axis++) {
    tn_dim dim = value->info.dims[axis];
    if (dim.term) forecast->terms[dim.term] = tn_dim_of(shape->dims[axis] - dim.value);
  }
}

static bool find_inputs(const tn_forecast *forecast, const tn_stage *stage, tn_shape *shapes) {
  for (size_t i = 0; i < stage->part.input_count; i++) {
    if (tn_schedule_input(stage->segment->schedule, i)->is_key) return false;
    shapes[i] = tn_forecast_shape(forecast, stage->part.inputs[i]);
    for (int axis = 0; axis < shapes[i].rank; axis++)
      if (shapes[i].dims[axis] < 0) return false;
  }
  return true;
}

static tn_status plan_stage(tn_forecast *forecast, const tn_stage *stage, tn_plan **out_plan) {
  tn_shape *shapes;
  TN_TRY(TN_ALLOC(shapes, stage->part.input_count));
  tn_status status = find_inputs(forecast, stage, shapes)
                         ? tn_plan_create(stage->segment, &(tn_feed){shapes}, out_plan)
                         : NULL;
  tn_free(shapes);
  for (size_t i = 0; *out_plan && i < stage->part.output_count; i++) {
    tn_shape shape = tn_plan_output_shape(*out_plan, i);
    learn(forecast, stage->part.outputs[i], &shape);
  }
  return status;
}

static tn_status follow_plugin(tn_forecast *forecast, const tn_node *node, tn_invocation *v) {
  TN_TRY(tn_invocation_init(v, node));
  for (int i = 0; i < node->input_count; i++) {
    tn_shape *shape = &v->inputs[i].shape;
    if (tn_node_input(node, i)) *shape = tn_forecast_shape(forecast, tn_node_input(node, i));
    for (int axis = 0; axis < shape->rank; axis++)
      if (shape->dims[axis] < 0) return NULL;
  }
  TN_TRY(tn_invocation_find_shapes(v, forecast->flow->depot.workspace_limit));
  for (int i = 0; i < node->output_count; i++)
    learn(forecast, node->outputs[i], &v->outputs[i].shape);
  return NULL;
}

static tn_status follow_stage(tn_forecast *forecast, size_t index) {
  const tn_stage *stage = &forecast->flow->stages.items[index];
  tn_status status = stage->segment ? plan_stage(forecast, stage, &forecast->plans[index]) : NULL;
  if (stage->plugin) {
    tn_invocation invocation;
    status = follow_plugin(forecast, stage->part.first, &invocation);
    status = tn_status_annotate(status, "%s", tn_node_phrase(stage->part.first).text);
    tn_invocation_clear(&invocation);
  }
  // The model may take that branch only for other shapes.
  if (!stage->is_conditional || tn_status_code(status) == TN_OUT_OF_MEMORY) return status;
  tn_status_destroy(status);
  return NULL;
}

tn_status tn_forecast_init(tn_forecast *forecast, const tn_flow *flow,
                           const tn_shape *input_shapes) {
  const tn_graph *graph = flow->graph;
  *forecast = (tn_forecast){flow};
  TN_TRY(TN_ALLOC(forecast->plans, flow->stages.count));
  TN_TRY(TN_ALLOC(forecast->terms, (size_t)graph->algebra.terms + 1));
  for (int64_t term = 0; term <= graph->algebra.terms; term++) forecast->terms[term].term = term;
  TN_TRY(tn_check_shared_axes(graph, input_shapes));
  for (size_t i = 0; i < graph->inputs.count; i++)
    learn(forecast, graph->inputs.items[i], &input_shapes[i]);
  for (size_t i = 0; i < flow->stages.count; i++) TN_TRY(follow_stage(forecast, i));
  return NULL;
}

tn_status tn_forecast_prepare(const tn_forecast *forecast) {
  for (size_t i = 0; i < forecast->flow->stages.count; i++)
    if (forecast->plans[i]) TN_TRY(tn_plan_prepare(forecast->plans[i]));
  return NULL;
}

size_t tn_forecast_arena_bytes(const tn_forecast *forecast) {
  size_t most = 0;
  for (size_t i = 0; i < forecast->flow->stages.count; i++)
    if (forecast->plans[i] && forecast->plans[i]->arena_bytes > most)
      most = forecast->plans[i]->arena_bytes;
  return most;
}

void tn_forecast_deinit(tn_forecast *forecast) {
  for (size_t i = 0; forecast->plans && i < forecast->flow->stages.count; i++)
    tn_plan_destroy(forecast->plans[i]);
  tn_free(forecast->plans);
  tn_free(forecast->terms);
}
