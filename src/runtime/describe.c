// Engines as JSON. docs/reports.md lists the members.
#include "runtime/describe.h"

#include "flow/forecast.h"
#include "formats/container.h"
#include "runtime/engine.h"

void tn_describe_shape(tn_text *json, const char *key, const tn_shape *shape) {
  tn_json_open(json, key, '[');
  for (int axis = 0; axis < shape->rank; axis++) tn_json_int(json, NULL, shape->dims[axis]);
  tn_json_close(json, ']');
}

static void add_bound(tn_text *json, const char *key, const tn_shape_list *bounds, size_t input) {
  if (bounds->count && bounds->items[input].rank >= 0)
    tn_describe_shape(json, key, &bounds->items[input]);
}

// `settings` is NULL for outputs, which have no bounds.
static void add_ports(tn_text *json, const char *key, const tn_ports *ports,
                      const tn_settings *settings) {
  tn_json_open(json, key, '[');
  for (size_t i = 0; i < ports->count; i++) {
    const tn_tensor_info *info = &ports->infos[i];
    tn_json_open(json, NULL, '{');
    tn_json_string(json, "name", info->name);
    tn_json_string(json, "type", tn_type_name(info->type));
    tn_describe_shape(json, "shape", &info->shape);
    tn_json_open(json, "axis_names", '[');
    for (int axis = 0; axis < info->shape.rank; axis++)
      tn_json_string(json, NULL, info->axis_names[axis]);
    tn_json_close(json, ']');
    if (settings) add_bound(json, "min_shape", &settings->min_shapes, i);
    if (settings) add_bound(json, "max_shape", &settings->max_shapes, i);
    tn_json_close(json, '}');
  }
  tn_json_close(json, ']');
}

static void add_settings(tn_text *json, const tn_engine *engine) {
  static const char *const precisions[] = {"tf32", "fp32", "fp16"};
  const tn_engine_file *file = &engine->file;
  tn_phrase hash = {""};
  tn_phrase_add(&hash, "%016" PRIx64, file->settings.source_hash);
  tn_json_int(json, "format_version", TN_FORMAT_VERSION);
  tn_json_string(json, "built_by", file->settings.release);
  tn_json_string(json, "source_hash", hash.text);
  tn_json_string(json, "precision", precisions[file->settings.precision]);
  tn_json_keys(json, "keep_fp32", &file->settings.keep_fp32);
  tn_json_int(json, "workspace", (int64_t)(file->settings.workspace_limit & INT64_MAX));
  tn_json_int(json, "loop_limit", (int64_t)(file->settings.loop_limit & INT64_MAX));
  tn_json_string(json, "device", tn_device_name(engine->device));
  tn_json_string(json, "device_model", engine->device->backend->model);
  tn_json_open(json, "metadata", '{');
  for (size_t i = 0; i < file->graph->metadata.count; i++)
    tn_json_string(json, file->graph->metadata.items[i].key, file->graph->metadata.items[i].value);
  tn_json_close(json, '}');
}

static void add_tunings(tn_text *json, const tn_engine_file *file) {
  tn_json_open(json, "tunings", '[');
  for (size_t i = 0; i < file->tunings.count; i++) {
    const tn_tuning *tuning = file->tunings.items[i];
    tn_json_open(json, NULL, '{');
    tn_json_string(json, "target", tuning->target);
    tn_json_string(json, "timed_on", *tuning->model ? tuning->model : NULL);
    tn_json_string(json, "release", tuning->release);
    tn_json_int(json, "kernels", (int64_t)tuning->kernels.entries.count);
    tn_json_close(json, '}');
  }
  tn_json_close(json, ']');
}

// A stage on the host is one step.
static size_t step_count(const tn_stage *stage) {
  return stage->segment ? stage->segment->schedule->steps.count : 1;
}

static const tn_node *step_node(const tn_stage *stage, size_t step) {
  return stage->segment ? stage->segment->schedule->steps.items[step] : stage->part.first;
}

static void add_plugin(tn_text *json, const tn_plugin_stage *stage) {
  const tn_plugin_definition *plugin = tn_node_plugin(stage->node);
  tn_json_open(json, "plugin", '{');
  tn_json_string(json, "domain", plugin->domain);
  tn_json_string(json, "name", plugin->name);
  tn_json_int(json, "version", plugin->version);
  tn_json_string(json, "method", tn_plugin_stage_method(stage));
  tn_json_close(json, '}');
}

void tn_describe_step(tn_text *json, const tn_flow *flow, size_t index, size_t step) {
  const tn_stage *stage = &flow->stages.items[index];
  const tn_node *node = step_node(stage, step);
  const tn_value *output = tn_node_output(node);
  tn_json_string(json, "name", tn_node_label(node));
  tn_json_open(json, "operators", '[');
  if (node->op != &tn_op_program) tn_json_string(json, NULL, node->op->name);
  for (int j = 0; node->program && j < node->program->count; j++)
    tn_json_string(json, NULL, node->program->instructions[j].op->name);
  tn_json_close(json, ']');
  tn_format format = stage->segment ? *tn_schedule_format(stage->segment->schedule, output)
                                    : tn_format_row_major(output->info.type, output->info.rank);
  tn_json_string(json, "format", tn_format_phrase(&format, output->info.rank).text);
  tn_json_int(json, "stage", (int64_t)index);
  tn_json_bool(json, "on_host", !stage->segment && !(stage->plugin && stage->plugin->is_on_gpu));
  if (stage->plugin) add_plugin(json, stage->plugin);
}

static void add_steps(tn_text *json, const tn_flow *flow) {
  tn_json_open(json, "steps", '[');
  for (size_t i = 0; i < flow->stages.count; i++)
    for (size_t step = 0; step < step_count(&flow->stages.items[i]); step++) {
      tn_json_open(json, NULL, '{');
      tn_describe_step(json, flow, i, step);
      tn_json_close(json, '}');
    }
  tn_json_close(json, ']');
}

// There is no plan for the host, and where shapes depend on data.
static void add_planned_step(tn_text *json, const tn_forecast *forecast, size_t index,
                             size_t step) {
  const tn_stage *stage = &forecast->flow->stages.items[index];
  const tn_plan *plan = forecast->plans[index];
  const tn_value *output = tn_node_output(step_node(stage, step));
  tn_shape shape = plan ? tn_plan_shape(plan, output) : tn_info_shape(&output->info);
  if (stage->plugin) shape = tn_forecast_shape(forecast, output);
  tn_json_open(json, NULL, '{');
  tn_describe_shape(json, "shape", &shape);
  tn_json_string(json, "tactic", plan ? tn_choice_phrase(&plan->steps[step].choice).text : NULL);
  tn_json_int(json, "workspace_bytes", plan ? (int64_t)plan->steps[step].choice.workspace : 0);
  tn_json_close(json, '}');
}

static void add_plan(tn_text *json, const tn_forecast *forecast, const tn_shape *input_shapes) {
  const tn_flow *flow = forecast->flow;
  tn_json_open(json, NULL, '{');
  tn_json_open(json, "input_shapes", '[');
  for (size_t i = 0; i < flow->graph->inputs.count; i++)
    tn_describe_shape(json, NULL, &input_shapes[i]);
  tn_json_close(json, ']');
  tn_json_int(json, "arena_bytes", (int64_t)tn_forecast_arena_bytes(forecast));
  tn_json_open(json, "steps", '[');
  for (size_t i = 0; i < flow->stages.count; i++)
    for (size_t step = 0; step < step_count(&flow->stages.items[i]); step++)
      add_planned_step(json, forecast, i, step);
  tn_json_close(json, ']');
  tn_json_close(json, '}');
}

static tn_status add_plans(tn_text *json, const tn_engine *engine) {
  TN_TRY(tn_backend_enter(engine->device->backend));
  tn_status status = NULL;
  tn_json_open(json, "plans", '[');
  for (size_t n = 0; n < tn_engine_file_profiles(&engine->file) && !status; n++) {
    tn_forecast forecast;
    status = tn_forecast_init(&forecast, engine->flow, tn_engine_profile(engine, n));
    if (!status) status = tn_forecast_prepare(&forecast);
    if (!status) add_plan(json, &forecast, tn_engine_profile(engine, n));
    tn_forecast_deinit(&forecast);
  }
  tn_json_close(json, ']');
  tn_backend_leave(engine->device->backend);
  return status;
}

static void add_memory(tn_text *json, const tn_engine *engine) {
  tn_weight_bytes weights = tn_engine_weight_bytes(engine);
  tn_json_int(json, "stored_weight_bytes", (int64_t)weights.stored);
  tn_json_int(json, "device_weight_bytes", (int64_t)weights.packed);
}

tn_status tn_describe_finish(tn_text *json, tn_status status, tn_buffer **out_json) {
  tn_blob *blob;
  tn_json_close(json, '}');
  if (!status) status = tn_text_status(json);
  if (!status) status = tn_blob_copy(tn_text_span(json), &blob);
  tn_text_clear(json);
  return status ? status : tn_buffer_of_blob(blob, out_json);
}

tn_status tn_describe_run(tn_context *context, tn_status (*report)(tn_context *, tn_text *),
                          const char *verb, tn_buffer **out_json) {
  TN_TRY(tn_context_enter(context));
  tn_text json = {0};
  tn_json_open(&json, NULL, '{');
  tn_status status = tn_describe_finish(&json, report(context, &json), out_json);
  return tn_context_leave(context, tn_status_annotate(status, "cannot %s", verb));
}

tn_status tn_engine_describe(const tn_engine *engine, tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  TN_REQUIRE(engine);
  tn_text json = {0};
  tn_json_open(&json, NULL, '{');
  add_settings(&json, engine);
  add_ports(&json, "inputs", &engine->inputs, &engine->file.settings);
  add_ports(&json, "outputs", &engine->outputs, NULL);
  add_tunings(&json, &engine->file);
  add_steps(&json, engine->flow);
  tn_status status = add_plans(&json, engine);
  add_memory(&json, engine);
  return tn_api_result(tn_describe_finish(&json, status, out_json));
}
