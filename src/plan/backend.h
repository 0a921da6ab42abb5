// The interface of a back end. A back end checks nothing that a caller could get wrong: the runtime
// has done that.
#pragma once

#include "plan/tactic.h"
#include "tenon/plugin.h"

typedef enum { TN_EVENT_PENDING, TN_EVENT_DONE, TN_EVENT_LOST } tn_event_state;

// What only a device with its own memory and queues has. Streams, events, kernels and graphs are
// opaque. Except for `enter`, the sources and `compile`, all are called between `enter` and
// `leave`.
typedef struct {
  // Makes the device current on this thread, and then restores whatever was.
  tn_status (*enter)(const tn_backend *backend);
  void (*leave)(const tn_backend *backend);
  int (*ordinal)(const tn_backend *backend);
  tn_status (*wait)(void);  // For every stream.

  tn_status (*count_memory)(size_t *out_free, size_t *out_total);
  // For TN_PLACE_DEVICE and TN_PLACE_PINNED. Kernels can write pinned memory.
  tn_status (*allocate)(const tn_backend *backend, tn_place place, size_t bytes, void **out_data);
  void (*release)(tn_place place, void *data);
  // How many of `wanted` bytes from `data` on are this device's memory of that place, or why none
  // are.
  tn_status (*measure)(const tn_backend *backend, tn_place place, const void *data, size_t wanted,
                       size_t *out_bytes);
  // With `count` integers of `width` bytes: 1, 2 or 4.
  tn_status (*fill)(void *to, uint32_t value, size_t width, size_t count, void *stream);
  tn_status (*copy)(void *to, const void *from, size_t bytes, void *stream);
  // Between views on the device, which need not be dense or aligned, by the kernel of
  // `copy_source`.
  tn_status (*copy_view)(void *kernel, const tn_view *to, const tn_view *from, void *stream);

  tn_status (*stream_create)(void **out_stream);
  void (*stream_destroy)(void *stream);
  tn_status (*stream_wait)(void *stream);
  bool (*stream_is_busy)(void *stream);
  tn_status (*stream_follow)(void *stream, void *event);
  bool (*stream_is_capturing)(void *stream);

  tn_status (*event_create)(bool timed, void **out_event);
  void (*event_destroy)(void *event);
  tn_status (*event_record)(void *event, void *stream);
  tn_event_state (*event_query)(void *event);  // Lost, if the device has failed.
  tn_status (*event_wait)(void *event);
  tn_status (*event_seconds)(void *start, void *end, double *out_seconds);

  // Equal sources give equal code, so a source holds all that its code depends on.
  void (*source)(const tn_site *site, const tn_tactic *tactic, int variant, tn_text *out_source);
  void (*copy_source)(const tn_backend *backend, tn_text *out_source);
  tn_status (*compile)(const tn_backend *backend, const char *source, tn_blob **out_code);
  // TN_UNSUPPORTED if the device works, but will not take this code.
  tn_status (*kernel_load)(const tn_blob *code, void **out_kernel);
  void (*kernel_unload)(void *kernel);

  // For a plugin with CUDA source. Its kernel depends on the call's attributes, types and ranks.
  tn_status (*plugin_source)(const tn_backend *backend, const tn_plugin_definition *plugin,
                             const tn_plugin_call *call, tn_text *out_source);
  tn_status (*plugin_launch)(void *kernel, const tn_plugin_call *call, void *stream);

  // A graph replays each job after those that it `follows` among the ones added before it, and lets
  // their launches overlap.
  tn_status (*graph_create)(void **out_graph);
  void (*graph_destroy)(void *graph);
  tn_status (*graph_add)(void *graph, const tn_job *job);
  // Gives the nth job added other addresses, for later launches only.
  tn_status (*graph_update)(void *graph, size_t n, const tn_job *job);
  tn_status (*graph_launch)(void *graph, void *stream);
} tn_device_ops;

// A back end embeds this as the first member of its own state.
struct tn_backend {
  char name[24];    // "cuda:0"
  char model[128];  // "NVIDIA H100 80GB HBM3"
  char target[16];  // What its kernels are compiled for: "sm_90".

  // The last must fit every step and every shape.
  const tn_tactic *const *tactics;
  size_t tactic_count;
  tn_policy (*policy)(const tn_backend *backend, tn_precision precision);
  // Queues one job. On the CPU, runs it.
  tn_status (*launch)(const tn_job *job, void *stream);
  void (*destroy)(tn_backend *backend);

  tn_pool *pool;
  const tn_device_ops *device;  // NULL for the CPU.
  void *stream;                 // For copies that wait.
};

// These work for the CPU too.
tn_status tn_backend_enter(const tn_backend *backend);
// For teardown, which has no one to tell of a failure.
bool tn_backend_enter_quietly(const tn_backend *backend);
void tn_backend_leave(const tn_backend *backend);
// Aligned to TN_ALIGNMENT, and not zeroed. `backend` may be NULL for TN_PLACE_HOST.
tn_status tn_backend_allocate(const tn_backend *backend, tn_place place, size_t bytes,
                              void **out_data);
void tn_backend_release(const tn_backend *backend, tn_place place, void *data);
// Complete on return.
tn_status tn_backend_copy(const tn_backend *backend, void *to, const void *from, size_t bytes);

// Of tensors in the arena and among the weights, whose sizes are also rounded up to this.
enum { TN_ALIGNMENT = 256 };

static inline size_t tn_aligned_size(size_t bytes) {
  return (bytes + TN_ALIGNMENT - 1) / TN_ALIGNMENT * TN_ALIGNMENT;
}
