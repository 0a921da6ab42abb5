// From a model and the caller's options to a graph and its settings.
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/nvtx.h"
#include "base/system.h"
#include "formats/caffe/caffe.h"
#include "formats/onnx.h"
#include "passes/keep.h"
#include "passes/passes.h"
#include "runtime/network.h"
#include "runtime/shapes.h"

// What to build from: a network, or else the file at `path`, or else `model`.
typedef struct {
  const tn_network *network;
  const char *path;
  tn_span model;
} source;

static tn_status check_names(const char *const *names, size_t count, const char *list) {
  TN_TRY(tn_api_check_list((const void *)names, count, list));
  for (size_t i = 0; i < count; i++)
    if (!names[i]) return tn_error(TN_INVALID_ARGUMENT, "%s[%zu] is NULL", list, i);
  return NULL;
}

static tn_status read_options(const tn_build_options *given, tn_build_options *options) {
  TN_TRY(tn_api_read_struct(given, "tn_build_options",
                            TN_SIZE_THROUGH(tn_build_options, progress_user), options,
                            sizeof *options));
  if ((unsigned)options->precision > TN_PRECISION_FP16)
    return tn_error(TN_INVALID_ARGUMENT, "%d is not a tn_precision", (int)options->precision);
  TN_TRY(tn_api_check_list(options->shapes, options->shape_count, "shapes"));
  TN_TRY(tn_api_check_list(options->min_shapes, options->min_shape_count, "min_shapes"));
  TN_TRY(tn_api_check_list(options->max_shapes, options->max_shape_count, "max_shapes"));
  TN_TRY(check_names(options->outputs, options->output_count, "outputs"));
  TN_TRY(tn_api_check_list(options->metadata, options->metadata_count, "metadata"));
  TN_TRY(tn_api_check_list(options->weights_data, options->weights_bytes, "weights_data"));
  if (options->weights_path && options->weights_data)
    return tn_error(TN_INVALID_ARGUMENT, "give 'weights_path' or 'weights_data', not both");
  return check_names(options->keep_fp32, options->keep_fp32_count, "keep_fp32");
}

// An entry takes the place of the model's own with that key.
static tn_status add_metadata(tn_graph *graph, tn_metadata given) {
  if (!given.key || !given.value)
    return tn_error(TN_INVALID_ARGUMENT, "a key or a value of the metadata is NULL");
  tn_metadata entry;
  TN_TRY(tn_region_copy_text(&graph->region, given.key, strlen(given.key), &entry.key));
  TN_TRY(tn_region_copy_text(&graph->region, given.value, strlen(given.value), &entry.value));
  for (size_t i = 0; i < graph->metadata.count; i++) {
    if (strcmp(graph->metadata.items[i].key, entry.key) != 0) continue;
    graph->metadata.items[i] = entry;
    return NULL;
  }
  return TN_PUSH(graph->metadata, entry);
}

static tn_status import_caffe(tn_engine_file *file, tn_span prototxt,
                              const tn_build_options *options, tn_shape_list *declared) {
  tn_caffe_options caffe = {
      {options->weights_data, options->weights_bytes}, options->weights_path, options};
  tn_blob *bytes = NULL;
  tn_status status = caffe.weights_path ? tn_file_read(caffe.weights_path, &bytes) : NULL;
  if (status) return tn_failure_annotate(status, "reading '%s'", caffe.weights_path);
  if (bytes) caffe.weights = tn_blob_span(bytes);
  if (caffe.weights.size)
    file->settings.source_hash =
        tn_hash(file->settings.source_hash, caffe.weights.data, caffe.weights.size);
  status = tn_caffe_import(prototxt, &caffe, &file->graph, declared);
  tn_blob_release(bytes);
  return status;
}

static tn_status import_onnx(tn_engine_file *file, const char *path, tn_span model,
                             const tn_build_options *options) {
  tn_onnx_options onnx = {.path = path,
                          .outputs = options->outputs,
                          .output_count = options->output_count,
                          .consumes_model = path != NULL};
  TN_TRY(tn_onnx_import(model, &onnx, &file->graph));
  if (!options->weights_path && !options->weights_data) return NULL;
  return tn_error(
      TN_INVALID_ARGUMENT,
      "it is an ONNX model, which has its own weights; only a Caffe network is given any");
}

// The model's bytes are let go as soon as its weights have been copied out of them.
static tn_status import(tn_engine_file *file, source from, const tn_build_options *options,
                        tn_shape_list *declared) {
  if (from.network) return tn_network_extract(from.network, options, file);
  tn_blob *bytes = NULL;
  if (from.path) TN_TRY(tn_file_read(from.path, &bytes));
  tn_span model = bytes ? tn_blob_span(bytes) : from.model;
  file->settings.source_hash = tn_hash(0, model.data, model.size);
  bool is_caffe = tn_caffe_recognize(model, options->weights_path || options->weights_data);
  tn_status status = is_caffe ? import_caffe(file, model, options, declared)
                              : import_onnx(file, from.path, model, options);
  tn_blob_release(bytes);
  return status;
}

static tn_status choose_kept(tn_engine_file *file, const tn_build_options *options) {
  TN_TRY(tn_graph_check_node_names(file->graph, options->keep_fp32, options->keep_fp32_count));
  for (size_t i = 0; i < options->keep_fp32_count; i++)
    TN_TRY(tn_node_names_add(&file->settings.keep_fp32, options->keep_fp32[i]));
  tn_graph_keep(file->graph, &file->settings.keep_fp32);
  return NULL;
}

static tn_status simplify(tn_graph *graph, const tn_build_options *options) {
  tn_pool *pool;
  TN_TRY(tn_pool_create((int)tn_clamp(options->threads, 0, TN_MAX_THREADS), &pool));
  tn_status status = tn_graph_simplify(graph, pool);
  if (!status && options->free_batch) status = tn_graph_free_batch(graph, pool);
  tn_pool_destroy(pool);
  return status;
}

static tn_status fill(tn_engine *engine, source from, const tn_build_options *given,
                      tn_shape_list *declared) {
  tn_build_options options;
  tn_settings *settings = &engine->file.settings;
  TN_TRY(read_options(given, &options));
  snprintf(settings->release, sizeof settings->release, "%s", TN_VERSION);
  settings->precision = options.precision;
  settings->workspace_limit = options.workspace ? options.workspace : (size_t)1 << 30;
  settings->loop_limit = options.loop_limit;
  TN_TRY(import(&engine->file, from, &options, declared));
  for (size_t i = 0; i < options.metadata_count; i++)
    TN_TRY(add_metadata(engine->file.graph, options.metadata[i]));
  TN_TRY(choose_kept(&engine->file, &options));
  TN_TRY(simplify(engine->file.graph, &options));
  TN_TRY(tn_graph_list_kept(engine->file.graph, &settings->keep_fp32));
  TN_TRY(tn_engine_list_ports(engine));
  TN_TRY(tn_engine_set_profiles(engine, &options, declared));
  tn_progress progress = {options.progress, options.progress_user};
  TN_TRY(tn_engine_start(engine,
                         &(tn_start_options){options.device, options.threads, true, progress}));
  return options.target ? tn_engine_add_target(engine, options.target, &progress) : NULL;
}

static tn_status build(source from, const tn_build_options *options, tn_engine **out_engine) {
  double start = tn_system_seconds();
  tn_engine *engine;
  TN_TRY(tn_engine_create(&engine));
  tn_shape_list declared = {0};
  tn_nvtx_push("tenon build");
  tn_status status = fill(engine, from, options, &declared);
  tn_nvtx_pop();
  tn_free(declared.items);
  if (status) {
    tn_engine_destroy(engine);
    return status;
  }
  tn_log(TN_LOG_VERBOSE, "built in %.2f s", tn_system_seconds() - start);
  *out_engine = engine;
  return NULL;
}

tn_status tn_engine_build(const char *path, const tn_build_options *options,
                          tn_engine **out_engine) {
  TN_REQUIRE_OUT(out_engine);
  TN_REQUIRE(path);
  tn_status status = build((source){.path = path}, options, out_engine);
  return tn_api_result(tn_status_annotate(status, "cannot build from '%s'", path));
}

tn_status tn_engine_build_from_memory(const void *model, size_t bytes,
                                      const tn_build_options *options, tn_engine **out_engine) {
  TN_REQUIRE_OUT(out_engine);
  TN_REQUIRE(model);
  tn_status status = build((source){.model = {model, bytes}}, options, out_engine);
  return tn_api_result(tn_status_annotate(status, "cannot build from the model"));
}

tn_status tn_engine_build_from_network(const tn_network *network, const tn_build_options *options,
                                       tn_engine **out_engine) {
  TN_REQUIRE_OUT(out_engine);
  TN_REQUIRE(network);
  tn_status status = build((source){network}, options, out_engine);
  return tn_api_result(tn_status_annotate(status, "cannot build from the network"));
}

static tn_status load_network(source from, const tn_build_options *given,
                              tn_network **out_network) {
  tn_build_options options;
  TN_TRY(read_options(given, &options));
  tn_engine_file file = {0};
  tn_shape_list declared = {0};
  tn_status status = import(&file, from, &options, &declared);
  if (!status) status = tn_network_adopt(&file, &declared, out_network);
  tn_free(declared.items);
  tn_engine_file_clear(&file);
  return status;
}

tn_status tn_network_load(const char *path, const tn_build_options *options,
                          tn_network **out_network) {
  TN_REQUIRE_OUT(out_network);
  TN_REQUIRE(path);
  tn_status status = load_network((source){.path = path}, options, out_network);
  return tn_api_result(tn_status_annotate(status, "cannot read '%s'", path));
}

tn_status tn_network_load_from_memory(const void *model, size_t bytes,
                                      const tn_build_options *options, tn_network **out_network) {
  TN_REQUIRE_OUT(out_network);
  TN_REQUIRE(model);
  tn_status status = load_network((source){.model = {model, bytes}}, options, out_network);
  return tn_api_result(tn_status_annotate(status, "cannot read the model"));
}
