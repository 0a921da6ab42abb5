// From a graph and its settings to an engine that can run: the path that building and loading
// share.
#include "backends/cuda/cuda.h"
#include "base/log.h"
#include "flow/forecast.h"
#include "passes/keep.h"
#include "runtime/report.h"

static tn_status make_flow(const tn_engine *engine, const tn_backend *backend, tn_flow **out_flow) {
  const tn_settings *settings = &engine->file.settings;
  return tn_flow_create(backend, engine->file.graph, settings->precision, settings->workspace_limit,
                        out_flow);
}

// Prefers a cache that was timed on this very model of GPU.
static const tn_tuning *find_tuning(const tn_engine *engine, const tn_flow *flow) {
  const tn_tuning *found = NULL;
  for (size_t i = 0; i < engine->file.tunings.count; i++) {
    const tn_tuning *tuning = engine->file.tunings.items[i];
    bool is_same_model = strcmp(tuning->model, flow->depot.backend->model) == 0;
    if ((!found || is_same_model) && tn_flow_is_served_by(flow, tuning)) found = tuning;
  }
  return found;
}

// The new cache takes the place of those for its target, none of which could serve.
static tn_status add_tuning(tn_engine *engine, tn_flow *flow, bool timed,
                            const tn_progress *progress, const tn_tuning **out_tuning) {
  tn_engine_file *file = &engine->file;
  tn_flow_profiles profiles = {file->settings.shapes.items, tn_engine_file_profiles(file), timed,
                               *progress};
  tn_tuning *tuning;
  tn_cuda_log_compiler(flow->depot.backend);
  TN_TRY(tn_flow_tune(flow, &profiles, &tuning));
  size_t kept = 0;
  for (size_t i = 0; i < file->tunings.count; i++) {
    if (strcmp(file->tunings.items[i]->target, flow->depot.backend->target) == 0)
      tn_tuning_destroy(file->tunings.items[i]);
    else
      file->tunings.items[kept++] = file->tunings.items[i];
  }
  file->tunings.count = kept;
  tn_status status = TN_PUSH(file->tunings, tuning);
  if (status) tn_tuning_destroy(tuning);
  *out_tuning = status ? NULL : tuning;
  return status;
}

// A driver may be too old for the NVRTC that compiled them. One kernel answers for all.
static tn_status try_tuning(tn_flow *flow, const tn_tuning **inout_tuning) {
  void *kernel;
  const tn_tuning *tuning = *inout_tuning;
  tn_depot_reset(&flow->depot, tuning);
  tn_status status = tn_depot_load(&flow->depot, flow->depot.copy_key, &kernel);
  if (!status)
    tn_log(TN_LOG_VERBOSE, "using the %zu stored kernels for %s, so NVRTC is not needed",
           tuning->kernels.entries.count, tuning->target);
  if (tn_status_code(status) != TN_UNSUPPORTED) return status;
  tn_log(TN_LOG_VERBOSE, "the stored kernels do not suit: %s", tn_status_message(status));
  tn_status_destroy(status);
  *inout_tuning = NULL;
  return NULL;
}

static tn_status get_kernels(tn_engine *engine, const tn_start_options *options) {
  const tn_backend *backend = engine->device->backend;
  const tn_tuning *tuning = find_tuning(engine, engine->flow);
  if (tuning) TN_TRY(try_tuning(engine->flow, &tuning));
  if (!tuning) {
    tn_status status =
        add_tuning(engine, engine->flow, options->is_building, &options->progress, &tuning);
    if (status)
      return options->is_building
                 ? status
                 : tn_failure_annotate(status, "it has no kernels for %s (%s) from this release",
                                       backend->model, backend->target);
    if (!options->is_building)
      tn_log(TN_LOG_WARNING,
             "the engine had no kernels for %s (%s) from this release, so they were compiled anew; "
             "build it on this GPU for the best speed",
             backend->model, backend->target);
  }
  tn_depot_reset(&engine->flow->depot, tuning);
  return NULL;
}

// Planning the tuned shapes now puts their weights on the device, so a lack of memory shows here.
static tn_status warm_up(const tn_engine *engine, const tn_shape *shapes) {
  tn_forecast forecast;
  tn_status status = tn_forecast_init(&forecast, engine->flow, shapes);
  if (!status) status = tn_forecast_prepare(&forecast);
  if (!status) tn_report_plans(engine, shapes, forecast.plans);
  tn_forecast_deinit(&forecast);
  return status;
}

static tn_status start_entered(tn_engine *engine, const tn_start_options *options) {
  TN_TRY(make_flow(engine, engine->device->backend, &engine->flow));
  engine->flow->loop_limit = engine->file.settings.loop_limit;
  if (tn_device_is_gpu(engine->device)) TN_TRY(get_kernels(engine, options));
  for (size_t n = 0; n < tn_engine_file_profiles(&engine->file); n++)
    TN_TRY(warm_up(engine, tn_engine_profile(engine, n)));
  TN_TRY(tn_flow_start_plugins(engine->flow));
  tn_flow_profiles profiles = {engine->file.settings.shapes.items,
                               tn_engine_file_profiles(&engine->file)};
  return options->is_building ? tn_flow_try_plugins(engine->flow, &profiles) : NULL;
}

static tn_status start_on(tn_engine *engine, const char *device, const tn_start_options *options) {
  TN_TRY(tn_device_acquire(device, options->threads, &engine->device));
  const tn_backend *backend = engine->device->backend;
  tn_report_device(engine->device);
  TN_TRY(tn_backend_enter(backend));
  tn_status status = start_entered(engine, options);
  if (status) {
    tn_flow_destroy(engine->flow);
    engine->flow = NULL;
  }
  tn_backend_leave(backend);
  return status;
}

tn_status tn_engine_start(tn_engine *engine, const tn_start_options *options) {
  tn_graph_keep(engine->file.graph, &engine->file.settings.keep_fp32);
  bool is_auto = tn_device_name_is_auto(options->device);
  tn_status status = start_on(engine, options->device, options);
  if (is_auto && tn_status_code(status) == TN_UNAVAILABLE) {
    tn_log(TN_LOG_WARNING, "using the CPU, not %s: %s", tn_device_name(engine->device),
           tn_status_message(status));
    tn_status_destroy(status);
    tn_device_destroy(engine->device);
    return start_on(engine, "cpu", options);
  }
  if (!status && is_auto && tn_device_is_gpu(engine->device))
    tn_log(TN_LOG_INFO, "using %s (%s)", tn_device_name(engine->device),
           engine->device->backend->model);
  return status;
}

tn_status tn_engine_add_target(tn_engine *engine, const char *target, const tn_progress *progress) {
  tn_backend *backend;
  tn_flow *flow;
  const tn_tuning *tuning;
  TN_TRY(tn_cuda_open_target(target, &backend));
  tn_status status = make_flow(engine, backend, &flow);
  if (!status && !find_tuning(engine, flow))
    status = add_tuning(engine, flow, false, progress, &tuning);
  tn_flow_destroy(flow);
  backend->destroy(backend);
  return tn_status_annotate(status, "compiling for %s", target);
}
