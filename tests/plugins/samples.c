#include "samples.h"

#include "../driver/find.h"

// ---- Relay: y = x by way of the workspace, with a launch function and a cache ----

atomic_int live_caches;

static size_t bytes_of(const tn_plugin_tensor *tensor) {
  return (size_t)tensor->count * sizeof(float);
}

static const char *relay_shapes(tn_plugin_call *call) {
  if (call->inputs[0].count > 0) call->workspace_bytes = bytes_of(&call->inputs[0]);
  return NULL;
}

static const char *relay_create_cache(tn_plugin_call *call) {
  if (tn_plugin_int(call, "refuses_cache", 0)) return "no cache today";
  call->cache = &live_caches;
  live_caches++;
  return NULL;
}

static void relay_destroy_cache(void *cache) { atomic_fetch_sub((atomic_int *)cache, 1); }

static const char *relay_cpu(tn_plugin_call *call) {
  if (call->cache != &live_caches || call->gpu != -1) return "it has the wrong cache or device";
  memcpy(call->workspace, call->inputs[0].data, call->workspace_bytes);
  memcpy(call->outputs[0].data, call->workspace, call->workspace_bytes);
  return NULL;
}

// Through the driver, so that the tests need no CUDA compiler.
static const char *relay_cuda(tn_plugin_call *call) {
  if (call->cache != &live_caches || call->gpu != 0) return "it has the wrong cache or device";
  int (*copy)(void *to, const void *from, size_t bytes, void *stream);
  *(void **)&copy = find_in_driver("cuMemcpyAsync");
  int result = copy(call->workspace, call->inputs[0].data, call->workspace_bytes, call->stream);
  if (!result)
    result = copy(call->outputs[0].data, call->workspace, call->workspace_bytes, call->stream);
  return result ? tn_plugin_error(call, "the driver gave error %d", result) : NULL;
}

// ---- Halves: a matrix's elements in two vectors, by plain arithmetic and only on the CPU ----

static const char *halves_shapes(tn_plugin_call *call) {
  const int64_t *dims = call->inputs[0].shape.dims;
  int64_t count = dims[0] * dims[1];
  call->outputs[0].shape = (tn_shape){1, {count / 2}};
  call->outputs[1].shape = (tn_shape){1, {count - count / 2}};
  return NULL;
}

static const char *halves_cpu(tn_plugin_call *call) {
  const char *x = call->inputs[0].data;
  memcpy(call->outputs[0].data, x, bytes_of(&call->outputs[0]));
  memcpy(call->outputs[1].data, x + bytes_of(&call->outputs[0]), bytes_of(&call->outputs[1]));
  return NULL;
}

// ---- Flawed: y = x, but for what its attributes ask ----

static const char *flawed_shapes(tn_plugin_call *call) {
  tn_plugin_tensor *y = &call->outputs[0];
  y->type = (tn_type)tn_plugin_int(call, "type", y->type);
  y->shape.rank = (int)tn_plugin_int(call, "rank", y->shape.rank);
  y->shape.dims[0] = tn_plugin_int(call, "rows", y->shape.dims[0]);
  int64_t most = tn_plugin_int(call, "most_rows", INT64_MAX);
  if (y->shape.dims[0] > most) y->shape.dims[0] = most;
  call->workspace_bytes = (size_t)tn_plugin_int(call, "workspace", 0);
  call->cuda_threads = 1;
  return tn_plugin_string(call, "refusal", NULL);
}

static const char *flawed_cpu(tn_plugin_call *call) {
  float *x = call->inputs[0].data, *y = call->outputs[0].data;
  int64_t end = call->inputs[0].count + tn_plugin_int(call, "extra", 0);
  bool adds = tn_plugin_int(call, "adds", 0), scribbles = tn_plugin_int(call, "scribbles", 0);
  for (int64_t i = tn_plugin_int(call, "first", 0); i < end; i++) y[i] = adds ? y[i] + x[i] : x[i];
  if (scribbles || x[0] > 100) x[0] = 0;
  return tn_plugin_string(call, "failure", NULL);
}

static const char flawed_source[] =
    "__device__ void compute(int64_t, tn_tensor<const float> x, tn_tensor<float> y) {\n"
    "  for (int64_t i = ATTRIBUTE_first; i < x.count + ATTRIBUTE_extra; i++) y[i] = x[i];\n"
    "  if (ATTRIBUTE_scribbles || x[0] > 100) *(float *)x.data = 0;\n"
    "}\n";

const tn_plugin_definition *tn_plugin_library(size_t index) {
  static const tn_plugin_definition samples[SAMPLE_COUNT] = {
      {sizeof *samples, "test", "Relay", .shapes = relay_shapes, .cpu = relay_cpu,
       .cuda = relay_cuda, .create_cache = relay_create_cache,
       .destroy_cache = relay_destroy_cache},
      {sizeof *samples, "test", "Halves", .shapes = halves_shapes, .cpu = halves_cpu},
      {sizeof *samples, "test", "Flawed", .shapes = flawed_shapes, .cpu = flawed_cpu,
       .cuda_source = flawed_source},
  };
  return index < SAMPLE_COUNT ? &samples[index] : NULL;
}
