// An engine's life: loading, saving, questions, and release.
#include "runtime/engine.h"

#include "base/file.h"
#include "base/log.h"
#include "base/nvtx.h"
#include "base/system.h"
#include "formats/onnx.h"
#include "passes/passes.h"

tn_status tn_engine_create(tn_engine **out_engine) {
  TN_TRY(TN_ALLOC(*out_engine, 1));
  atomic_init(&(*out_engine)->refs, 1);
  return NULL;
}

tn_status tn_engine_list_ports(tn_engine *engine) {
  const tn_graph *graph = engine->file.graph;
  for (size_t i = 0; i < graph->outputs.count; i++)
    if (graph->outputs.items[i]->info.is_sequence)
      return tn_error(TN_UNSUPPORTED,
                      "output '%s' is a sequence, but outputs must be tensors; join it with "
                      "ConcatFromSequence, or choose other outputs",
                      graph->outputs.items[i]->name);
  TN_TRY(tn_ports_init(&engine->inputs, "input", graph, graph->inputs.items, graph->inputs.count));
  return tn_ports_init(&engine->outputs, "output", graph, graph->outputs.items,
                       graph->outputs.count);
}

void tn_engine_destroy(tn_engine *engine) {
  if (!engine || !tn_refs_release(&engine->refs)) return;
  const tn_backend *backend = tn_device_backend(engine->device);
  bool entered = tn_backend_enter_quietly(backend);
  tn_flow_destroy(engine->flow);
  if (entered) tn_backend_leave(backend);
  tn_device_destroy(engine->device);
  tn_ports_clear(&engine->inputs);
  tn_ports_clear(&engine->outputs);
  tn_engine_file_clear(&engine->file);
  tn_free(engine);
}

const tn_shape *tn_engine_profile(const tn_engine *engine, size_t n) {
  return engine->inputs.count ? engine->file.settings.shapes.items + n * engine->inputs.count
                              : NULL;
}

tn_status tn_engine_check_shape(const tn_engine *engine, size_t input, const tn_shape *shape) {
  const tn_shape_list *least = &engine->file.settings.min_shapes;
  const tn_shape_list *most = &engine->file.settings.max_shapes;
  return tn_port_check_shape(&engine->inputs.infos[input], shape,
                             least->count ? &least->items[input] : NULL,
                             most->count ? &most->items[input] : NULL);
}

tn_weight_bytes tn_engine_weight_bytes(const tn_engine *engine) {
  const tn_graph *graph = engine->file.graph;
  tn_depot *depot = &engine->flow->depot;
  tn_weight_bytes bytes = {0};
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->tensor.blob) bytes.stored += graph->values.items[i]->tensor.bytes;
  tn_mutex_lock(&depot->mutex);
  bytes.packed = depot->weights.bytes;
  tn_mutex_unlock(&depot->mutex);
  return bytes;
}

static tn_status restore(tn_engine *engine, tn_blob *bytes, const tn_load_options *given) {
  tn_load_options options;
  TN_TRY(tn_api_read_struct(given, "tn_load_options",
                            TN_SIZE_THROUGH(tn_load_options, ignore_kernels), &options,
                            sizeof options));
  TN_TRY(tn_engine_file_read(bytes, !options.ignore_kernels, &engine->file));
  TN_TRY(tn_graph_infer(engine->file.graph));
  TN_TRY(tn_engine_list_ports(engine));
  const tn_shape_list *shapes = &engine->file.settings.shapes;
  for (size_t i = 0; i < shapes->count; i++)
    TN_TRY(
        tn_status_recode(tn_engine_check_shape(engine, i % engine->inputs.count, &shapes->items[i]),
                         TN_INVALID_ARGUMENT, TN_INVALID_FORMAT));
  return tn_engine_start(engine, &(tn_start_options){options.device, options.threads});
}

// From the file at `path`, or else from `memory`.
static tn_status load(const char *path, tn_span memory, const tn_load_options *options,
                      tn_engine **out_engine) {
  double start = tn_system_seconds();
  tn_blob *bytes;
  tn_engine *engine = NULL;
  TN_TRY(path ? tn_file_read(path, &bytes) : tn_blob_copy(memory, &bytes));
  tn_status status = tn_engine_create(&engine);
  tn_nvtx_push("tenon load");
  if (!status) status = restore(engine, bytes, options);
  tn_nvtx_pop();
  tn_blob_release(bytes);
  if (status) {
    tn_engine_destroy(engine);
    return status;
  }
  tn_log(TN_LOG_VERBOSE, "loaded in %.3f s", tn_system_seconds() - start);
  *out_engine = engine;
  return NULL;
}

tn_status tn_engine_load(const char *path, const tn_load_options *options, tn_engine **out_engine) {
  TN_REQUIRE_OUT(out_engine);
  TN_REQUIRE(path);
  tn_status status = load(path, (tn_span){0}, options, out_engine);
  return tn_api_result(tn_status_annotate(status, "cannot load '%s'", path));
}

tn_status tn_engine_load_from_memory(const void *data, size_t bytes, const tn_load_options *options,
                                     tn_engine **out_engine) {
  TN_REQUIRE_OUT(out_engine);
  TN_REQUIRE(data);
  tn_status status = load(NULL, (tn_span){data, bytes}, options, out_engine);
  return tn_api_result(tn_status_annotate(status, "cannot load the engine"));
}

tn_status tn_engine_save(const tn_engine *engine, const char *path) {
  TN_REQUIRE(engine);
  TN_REQUIRE(path);
  tn_blob *bytes;
  tn_status status = tn_engine_file_write(&engine->file, &bytes);
  if (!status) status = tn_file_replace(path, tn_blob_span(bytes), true);
  tn_blob_release(bytes);
  return tn_api_result(tn_status_annotate(status, "cannot save '%s'", path));
}

tn_status tn_engine_save_to_memory(const tn_engine *engine, tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  TN_REQUIRE(engine);
  tn_blob *bytes;
  tn_status status = tn_engine_file_write(&engine->file, &bytes);
  if (!status) status = tn_buffer_of_blob(bytes, out_buffer);
  return tn_api_result(tn_status_annotate(status, "cannot save the engine"));
}

tn_status tn_engine_export(const tn_engine *engine, const char *path) {
  TN_REQUIRE(engine);
  TN_REQUIRE(path);
  tn_blob *bytes;
  tn_status status = tn_onnx_export_standard(engine->file.graph, &bytes);
  if (!status) status = tn_file_replace(path, tn_blob_span(bytes), true);
  tn_blob_release(bytes);
  return tn_api_result(tn_status_annotate(status, "cannot export '%s'", path));
}

tn_status tn_engine_export_to_memory(const tn_engine *engine, tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  TN_REQUIRE(engine);
  tn_blob *bytes;
  tn_status status = tn_onnx_export_standard(engine->file.graph, &bytes);
  if (!status) status = tn_buffer_of_blob(bytes, out_buffer);
  return tn_api_result(tn_status_annotate(status, "cannot export the engine"));
}

tn_device *tn_engine_device(const tn_engine *engine) { return engine ? engine->device : NULL; }

size_t tn_engine_input_count(const tn_engine *engine) { return engine ? engine->inputs.count : 0; }
size_t tn_engine_output_count(const tn_engine *engine) {
  return engine ? engine->outputs.count : 0;
}

const tn_tensor_info *tn_engine_input(const tn_engine *engine, size_t index) {
  return engine && index < engine->inputs.count ? &engine->inputs.infos[index] : NULL;
}

const tn_tensor_info *tn_engine_output(const tn_engine *engine, size_t index) {
  return engine && index < engine->outputs.count ? &engine->outputs.infos[index] : NULL;
}

tn_status tn_engine_find_input(const tn_engine *engine, const char *name,
                               const tn_tensor_info **out_info) {
  TN_REQUIRE_OUT(out_info);
  TN_REQUIRE(engine);
  return tn_api_result(tn_ports_find(&engine->inputs, name, out_info));
}

tn_status tn_engine_find_output(const tn_engine *engine, const char *name,
                                const tn_tensor_info **out_info) {
  TN_REQUIRE_OUT(out_info);
  TN_REQUIRE(engine);
  return tn_api_result(tn_ports_find(&engine->outputs, name, out_info));
}
