#include "flow/plugin.h"

static tn_status write_source(const tn_plugin_stage *stage, tn_text *source) {
  const tn_backend *backend = stage->depot->backend;
  tn_invocation invocation;
  tn_status status = tn_invocation_init(&invocation, stage->node);
  if (!status)
    status = backend->device->plugin_source(backend, invocation.plugin, &invocation.call, source);
  tn_invocation_clear(&invocation);
  if (!status) status = tn_text_status(source);
  if (status) tn_text_clear(source);
  return status;
}

static bool has_kernel(const tn_plugin_stage *stage) {
  return stage->is_on_gpu && tn_node_plugin(stage->node)->cuda_source;
}

static tn_status choose_method(tn_plugin_stage *stage) {
  const tn_plugin_definition *plugin = tn_node_plugin(stage->node);
  stage->is_on_gpu = stage->depot->backend->device && (plugin->cuda || plugin->cuda_source);
  if (!has_kernel(stage)) return NULL;
  tn_text source = {0};
  TN_TRY(write_source(stage, &source));
  return tn_kernel_key(&source, &stage->key);
}

tn_status tn_plugin_stage_create(tn_depot *depot, const tn_node *node,
                                 tn_plugin_stage **out_stage) {
  TN_TRY(TN_ALLOC(*out_stage, 1));
  **out_stage = (tn_plugin_stage){node, depot};
  tn_status status = choose_method(*out_stage);
  return tn_status_annotate(status, "%s", tn_node_phrase(node).text);
}

void tn_plugin_stage_destroy(tn_plugin_stage *stage) {
  if (!stage) return;
  const tn_plugin_definition *plugin = tn_node_plugin(stage->node);
  if (stage->has_cache && plugin->destroy_cache) plugin->destroy_cache(stage->cache);
  for (int i = 0; i < stage->node->input_count; i++)
    tn_backend_release(stage->depot->backend, TN_PLACE_DEVICE, stage->weights[i]);
  tn_free(stage);
}

const char *tn_plugin_stage_method(const tn_plugin_stage *stage) {
  if (stage->is_on_gpu) return has_kernel(stage) ? "CUDA source" : "CUDA launch function";
  return stage->depot->backend->device ? "CPU function, on the host" : "CPU function";
}

tn_status tn_plugin_stage_compile(const tn_plugin_stage *stage, tn_tuning *tuning) {
  if (!has_kernel(stage) || tn_tuning_kernel(tuning, stage->key)) return NULL;
  const tn_backend *backend = stage->depot->backend;
  tn_text source = {0};
  tn_blob *code = NULL;
  tn_status status = write_source(stage, &source);
  if (!status) status = backend->device->compile(backend, source.data, &code);
  if (!status) status = tn_tuning_set_kernel(tuning, stage->key, code);
  tn_blob_release(code);
  tn_text_clear(&source);
  status = tn_status_recode(status, TN_INTERNAL, TN_PLUGIN_ERROR);
  return tn_status_annotate(status, "%s: the plugin's CUDA source",
                            tn_node_phrase(stage->node).text);
}

static tn_status upload_weights(tn_plugin_stage *stage) {
  const tn_backend *backend = stage->depot->backend;
  for (int i = 0; i < stage->node->input_count; i++) {
    const tn_value *input = tn_node_input(stage->node, i);
    const tn_tensor *weight = input ? input->info.constant : NULL;
    if (!weight) continue;
    TN_TRY(tn_backend_allocate(backend, TN_PLACE_DEVICE, weight->bytes, &stage->weights[i]));
    TN_TRY(tn_backend_copy(backend, stage->weights[i], weight->data, weight->bytes));
    stage->depot->weights.bytes += weight->bytes;
  }
  return NULL;
}

static int gpu_of(const tn_plugin_stage *stage) {
  const tn_backend *backend = stage->depot->backend;
  return stage->is_on_gpu ? backend->device->ordinal(backend) : -1;
}

static tn_status make_cache(tn_plugin_stage *stage) {
  tn_invocation v;
  tn_status status = tn_invocation_init(&v, stage->node);
  v.call.gpu = gpu_of(stage);
  if (!status) status = tn_invocation_call(&v, v.plugin->create_cache, &stage->cache);
  stage->has_cache = !status;
  tn_invocation_clear(&v);
  return status;
}

static tn_status start(tn_plugin_stage *stage) {
  const tn_plugin_definition *plugin = tn_node_plugin(stage->node);
  if (!stage->is_on_gpu && !plugin->cpu)
    return tn_error(TN_UNSUPPORTED,
                    "its plugin has only CUDA code, so it cannot run on the CPU; use a GPU, or "
                    "give the plugin a CPU function");
  if (stage->is_on_gpu) TN_TRY(upload_weights(stage));
  if (has_kernel(stage)) TN_TRY(tn_depot_load(stage->depot, stage->key, &stage->kernel));
  return plugin->create_cache ? make_cache(stage) : NULL;
}

tn_status tn_plugin_stage_start(tn_plugin_stage *stage) {
  tn_status status = start(stage);
  return tn_status_annotate(status, "%s", tn_node_phrase(stage->node).text);
}

tn_status tn_plugin_stage_launch(const tn_plugin_stage *stage, tn_invocation *invocation,
                                 void *stream) {
  tn_plugin_call *call = &invocation->call;
  const tn_plugin_definition *plugin = invocation->plugin;
  bool has_work = false;
  for (size_t i = 0; i < call->output_count; i++) has_work |= call->outputs[i].count > 0;
  if (!has_work) return NULL;
  if (has_kernel(stage))
    return stage->depot->backend->device->plugin_launch(stage->kernel, call, stream);
  call->cache = stage->cache;
  call->gpu = gpu_of(stage);
  call->stream = stage->is_on_gpu ? stream : NULL;
  return tn_invocation_call(invocation, stage->is_on_gpu ? plugin->cuda : plugin->cpu, NULL);
}
