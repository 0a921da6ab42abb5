#include "runtime/shapes.h"

#include "backends/cpu/cpu.h"
#include "base/log.h"
#include "flow/forecast.h"

static const tn_shape ABSENT = {.rank = -1};

static tn_status find_checked(const tn_engine *engine, const tn_named_shape *named,
                              size_t *out_input) {
  const tn_tensor_info *info;
  TN_TRY(tn_ports_find(&engine->inputs, named->name, &info));
  *out_input = info->index;
  return tn_engine_check_shape(engine, info->index, &named->shape);
}

// Adds a list in which every shape is absent.
static tn_status add_list(const tn_engine *engine, tn_shape_list *lists) {
  for (size_t i = 0; i < engine->inputs.count; i++) TN_TRY(TN_PUSH(*lists, ABSENT));
  return NULL;
}

// The nth shape that is given for an input goes into the nth list.
static tn_status sort_into_lists(const tn_engine *engine, const tn_named_shape *given, size_t count,
                                 tn_shape_list *lists) {
  for (size_t i = 0, at; i < count; i++) {
    TN_TRY(find_checked(engine, &given[i], &at));
    while (at < lists->count && lists->items[at].rank >= 0) at += engine->inputs.count;
    if (at >= lists->count) TN_TRY(add_list(engine, lists));
    assert(lists->items);
    lists->items[at] = given[i].shape;
  }
  return NULL;
}

static tn_status set_bounds(const tn_engine *engine, const tn_named_shape *given, size_t count,
                            const char *which, tn_shape_list *bounds) {
  tn_shape_list lists = {0};
  tn_status status = sort_into_lists(engine, given, count, &lists);
  if (!status && lists.count > engine->inputs.count)
    status = tn_error(TN_INVALID_ARGUMENT, "an input is given two");
  *bounds = lists;
  return tn_status_annotate(status, "the %s shapes", which);
}

// `sizes` has one for each of the inputs' dynamic axes, by its term: the first that is given.
static void note_sizes(const tn_graph *graph, size_t input, const tn_shape *shape, int64_t *sizes) {
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t *size = &sizes[graph->inputs.items[input]->info.dims[axis].term];
    if (*size == TN_DYNAMIC) *size = shape->dims[axis];
  }
}

// An input's shape as far as the list implies it, with a batch of 1 if that is open. False if any
// other axis is.
static bool deduce(const tn_engine *engine, tn_shape *list, size_t input, int64_t *sizes) {
  const tn_graph *graph = engine->file.graph;
  const tn_shape_list *least = &engine->file.settings.min_shapes;
  tn_shape shape = engine->inputs.infos[input].shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    int64_t *size = &shape.dims[axis];
    if (*size == TN_DYNAMIC) *size = sizes[graph->inputs.items[input]->info.dims[axis].term];
    if (*size == TN_DYNAMIC && axis) return false;
    if (*size == TN_DYNAMIC) *size = tn_max(1, least->count ? least->items[input].dims[0] : 0);
  }
  list[input] = shape;
  note_sizes(graph, input, &shape, sizes);
  return true;
}

static tn_status fill_gaps(tn_engine *engine, int64_t *sizes) {
  tn_shape_list *lists = &engine->file.settings.shapes;
  size_t inputs = engine->inputs.count;
  for (size_t at = 0; inputs && at < lists->count; at++) {
    size_t input = at % inputs;
    if (lists->items[at].rank >= 0) continue;
    if (at >= inputs)
      lists->items[at] = lists->items[at - inputs];
    else if (!deduce(engine, lists->items, input, sizes))
      return tn_error(TN_INVALID_ARGUMENT, "input '%s' %s is dynamic too, so it also needs a shape",
                      engine->inputs.infos[input].name,
                      tn_port_phrase(&engine->inputs.infos[input]).text);
    TN_TRY(tn_engine_check_shape(engine, input, &lists->items[at]));
  }
  return NULL;
}

static tn_status complete_lists(tn_engine *engine) {
  const tn_graph *graph = engine->file.graph;
  const tn_shape_list *lists = &engine->file.settings.shapes;
  int64_t *sizes;
  TN_TRY(TN_ALLOC(sizes, graph->axis_names.count + 1));
  for (size_t term = 0; term <= graph->axis_names.count; term++) sizes[term] = TN_DYNAMIC;
  for (size_t i = 0; i < engine->inputs.count && i < lists->count; i++)
    note_sizes(graph, i, &lists->items[i], sizes);
  tn_status status = fill_gaps(engine, sizes);
  tn_free(sizes);
  return status;
}

static tn_status try_shapes(const tn_engine *engine, const tn_shape *shapes) {
  tn_backend *cpu;
  tn_flow *flow;
  tn_forecast forecast = {0};
  TN_TRY(tn_cpu_open(1, &cpu));
  tn_status status = tn_flow_create(cpu, engine->file.graph, TN_PRECISION_FP32,
                                    engine->file.settings.workspace_limit, &flow);
  if (!status) status = tn_forecast_init(&forecast, flow, shapes);
  tn_forecast_deinit(&forecast);
  tn_flow_destroy(flow);
  cpu->destroy(cpu);
  return status;
}

// With no shapes given, tunes for a batch of 1, if that is all that is open and the model takes it.
static tn_status guess_list(tn_engine *engine) {
  tn_shape_list *lists = &engine->file.settings.shapes;
  bool is_dynamic = false;
  for (size_t i = 0; i < engine->inputs.count; i++)
    is_dynamic |= !tn_port_is_static(&engine->inputs.infos[i]);
  TN_TRY(add_list(engine, lists));
  tn_status status = complete_lists(engine);
  if (!status && is_dynamic) status = try_shapes(engine, lists->items);
  tn_code code = tn_status_code(status);
  if (code != TN_INVALID_ARGUMENT && code != TN_PLUGIN_ERROR) return status;
  tn_log(TN_LOG_VERBOSE, "tuning for no shape, as none was given: %s", tn_status_message(status));
  tn_status_destroy(status);
  lists->count = 0;
  return NULL;
}

tn_status tn_engine_set_profiles(tn_engine *engine, const tn_build_options *options,
                                 const tn_shape_list *declared) {
  tn_settings *settings = &engine->file.settings;
  TN_TRY(set_bounds(engine, options->min_shapes, options->min_shape_count, "minimum",
                    &settings->min_shapes));
  TN_TRY(set_bounds(engine, options->max_shapes, options->max_shape_count, "maximum",
                    &settings->max_shapes));
  if (!options->shape_count && !declared->count) return guess_list(engine);
  TN_TRY(sort_into_lists(engine, options->shapes, options->shape_count, &settings->shapes));
  if (!options->shape_count) TN_TRY(add_list(engine, &settings->shapes));
  for (size_t i = 0; i < declared->count; i++) {
    if (settings->shapes.items[i].rank >= 0) continue;
    settings->shapes.items[i] = declared->items[i];
    TN_TRY(tn_engine_check_shape(engine, i, &declared->items[i]));
  }
  return complete_lists(engine);
}
