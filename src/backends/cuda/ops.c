// The table of device operations, and those that are a single call of the driver.
#include "backends/cuda/gpu.h"

static tn_status enter(const tn_backend *backend) {
  return tn_driver_enter(tn_gpu_of(backend)->context);
}

static void leave(const tn_backend *backend) {
  (void)backend;
  tn_driver_leave();
}

static int ordinal(const tn_backend *backend) { return tn_gpu_of(backend)->ordinal; }

static tn_status wait(void) { return tn_cu_check(tn_cu.context_synchronize(), "finish its work"); }

static tn_status count_memory(size_t *out_free, size_t *out_total) {
  return tn_cu_check(tn_cu.mem_get_info(out_free, out_total), "count its memory");
}

static tn_status fill(void *to, uint32_t value, size_t width, size_t count, void *stream) {
  return tn_cu_check(width == 1   ? tn_cu.memset_8(to, (uint8_t)value, count, stream)
                     : width == 2 ? tn_cu.memset_16(to, (uint16_t)value, count, stream)
                                  : tn_cu.memset_32(to, value, count, stream),
                     "fill memory");
}

static tn_status copy(void *to, const void *from, size_t bytes, void *stream) {
  return tn_cu_check(tn_cu.memcpy_async(to, from, bytes, stream), "copy");
}

// Ordered with the default stream, on which a caller's cudaMemcpy or PyTorch may still be writing
// an input.
static tn_status stream_create(void **out_stream) {
  return tn_cu_check(tn_cu.stream_create(out_stream, 0), "make a stream");
}

static void stream_destroy(void *stream) { tn_cu.stream_destroy(stream); }

static tn_status stream_wait(void *stream) {
  return tn_cu_check(tn_cu.stream_synchronize(stream), "finish its work");
}

static bool stream_is_busy(void *stream) {
  return tn_cu.stream_query(stream) == TN_CUDA_ERROR_NOT_READY;
}

static tn_status stream_follow(void *stream, void *event) {
  return tn_cu_check(tn_cu.stream_wait_event(stream, event, 0), "order two streams");
}

static bool stream_is_capturing(void *stream) {
  int capturing = 0;
  return tn_cu.stream_is_capturing(stream, &capturing) == 0 && capturing;
}

static tn_status event_create(bool timed, void **out_event) {
  return tn_cu_check(tn_cu.event_create(out_event, timed ? 0 : TN_CU_EVENT_DISABLE_TIMING),
                     "make an event");
}

static void event_destroy(void *event) { tn_cu.event_destroy(event); }

static tn_status event_record(void *event, void *stream) {
  return tn_cu_check(tn_cu.event_record(event, stream), "record an event");
}

static tn_event_state event_query(void *event) {
  tn_cu_result result = tn_cu.event_query(event);
  return result == TN_CUDA_ERROR_NOT_READY ? TN_EVENT_PENDING
         : result                          ? TN_EVENT_LOST
                                           : TN_EVENT_DONE;
}

static tn_status event_wait(void *event) {
  return tn_cu_check(tn_cu.event_synchronize(event), "finish its work");
}

static tn_status event_seconds(void *start, void *end, double *out_seconds) {
  float milliseconds = 0;
  tn_cu_result result = tn_cu.event_elapsed_time(&milliseconds, start, end);
  *out_seconds = 1e-3 * milliseconds;
  return tn_cu_check(result, "time its work");
}

// A blob ends in a NUL, as PTX must.
static tn_status kernel_load(const tn_blob *code, void **out_kernel) {
  tn_cu_result result = tn_cu.module_load_data(out_kernel, code->data);
  tn_status status = tn_cu_check(result, "load a kernel");
  return tn_cu_is_fatal(result) ? status
                                : tn_status_recode(status, TN_DEVICE_ERROR, TN_UNSUPPORTED);
}

static void kernel_unload(void *kernel) { tn_cu.module_unload(kernel); }

const tn_device_ops tn_gpu_ops = {
    .enter = enter,
    .leave = leave,
    .ordinal = ordinal,
    .wait = wait,
    .count_memory = count_memory,
    .allocate = tn_gpu_allocate,
    .release = tn_gpu_release,
    .measure = tn_gpu_measure,
    .fill = fill,
    .copy = copy,
    .copy_view = tn_gpu_copy_view,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_is_busy = stream_is_busy,
    .stream_follow = stream_follow,
    .stream_is_capturing = stream_is_capturing,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_wait = event_wait,
    .event_seconds = event_seconds,
    .source = tn_gpu_source,
    .copy_source = tn_gpu_copy_source,
    .compile = tn_gpu_compile,
    .kernel_load = kernel_load,
    .kernel_unload = kernel_unload,
    .plugin_source = tn_gpu_plugin_source,
    .plugin_launch = tn_gpu_plugin_launch,
    .graph_create = tn_gpu_graph_create,
    .graph_destroy = tn_gpu_graph_destroy,
    .graph_add = tn_gpu_graph_add,
    .graph_update = tn_gpu_graph_update,
    .graph_launch = tn_gpu_graph_launch,
};
