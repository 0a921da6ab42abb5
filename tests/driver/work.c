// Streams, events, kernels and graphs.
#include <string.h>

#include "state.h"

enum { HANDLE_BYTES = 8, LAST_DEFAULT_STREAM = 2 };

// An event is pending until the host has waited for anything or has asked once, so that Tenon has
// queued work to keep track of. It holds the count of waits by which it will be done.
static _Atomic int64_t waits;

static char harmless_kernel, faulting_kernel;

tn_cu_result need_stream(const void *stream) {
  return (uintptr_t)stream <= LAST_DEFAULT_STREAM ? need_context() : object_use(STREAM, stream);
}

tn_cu_result cuStreamCreate(void **out, unsigned flags) {
  return object_create(STREAM, HANDLE_BYTES, out);
}

tn_cu_result cuStreamDestroy_v2(void *stream) { return object_destroy(STREAM, stream); }

tn_cu_result cuStreamSynchronize(void *stream) {
  waits++;
  return need_stream(stream);
}

tn_cu_result cuCtxSynchronize(void) { return cuStreamSynchronize(NULL); }

tn_cu_result cuStreamQuery(void *stream) { return need_stream(stream); }

tn_cu_result cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
  TRY(object_use(EVENT, event));
  return need_stream(stream);
}

tn_cu_result cuStreamIsCapturing(void *stream, int *out) {
  *out = 0;
  return need_stream(stream);
}

tn_cu_result cuEventCreate(void **out, unsigned flags) {
  TRY(object_create(EVENT, HANDLE_BYTES, out));
  atomic_store((_Atomic int64_t *)*out, 0);
  return 0;
}

tn_cu_result cuEventDestroy_v2(void *event) { return object_destroy(EVENT, event); }

tn_cu_result cuEventRecord(void *event, void *stream) {
  TRY(object_use(EVENT, event));
  atomic_store((_Atomic int64_t *)event, waits + 1);
  return need_stream(stream);
}

tn_cu_result cuEventQuery(void *event) {
  TRY(object_use(EVENT, event));
  return atomic_exchange((_Atomic int64_t *)event, 0) > waits ? NOT_READY : 0;
}

tn_cu_result cuEventSynchronize(void *event) {
  waits++;
  return object_use(EVENT, event);
}

tn_cu_result cuEventElapsedTime(float *out_ms, void *start, void *end) {
  *out_ms = 0.01f;
  TRY(object_use(EVENT, start));
  return object_use(EVENT, end);
}

tn_cu_result cuModuleLoadData(void **out, const void *image) {
  if (SETTING(REFUSED_MODULES) > 0) {
    SETTING(REFUSED_MODULES)--;
    return INVALID_IMAGE;
  }
  return object_create(MODULE, HANDLE_BYTES, out);
}

tn_cu_result cuModuleUnload(void *module) { return object_destroy(MODULE, module); }

tn_cu_result cuModuleGetFunction(void **out, void *module, const char *name) {
  *out = strcmp(name, "fault") == 0 ? &faulting_kernel : &harmless_kernel;
  return object_use(MODULE, module);
}

tn_cu_result cuFuncSetAttribute(void *function, int attribute, int value) { return need_context(); }

tn_cu_result cuLaunchKernelEx(const tn_cu_launch_config *config, void *function, void **arguments,
                              void **extra) {
  TRY(need_stream(config->stream));
  SETTING(LAUNCHES)++;
  if (function == &faulting_kernel) SETTING(FAULT) = ILLEGAL_ADDRESS;
  return 0;
}

tn_cu_result cuGraphCreate(void **out, unsigned flags) {
  return object_create(GRAPH, HANDLE_BYTES, out);
}

tn_cu_result cuGraphDestroy(void *graph) { return object_destroy(GRAPH, graph); }

tn_cu_result cuGraphAddKernelNode_v2(void **out, void *graph, void *const *after, size_t count,
                                     const tn_cu_kernel_node *node) {
  *out = node->function;
  return object_use(GRAPH, graph);
}

tn_cu_result cuGraphAddDependencies_v2(void *graph, void *const *from, void *const *to,
                                       const tn_cu_edge *edges, size_t count) {
  return object_use(GRAPH, graph);
}

tn_cu_result cuGraphInstantiateWithFlags(void **out, void *graph, unsigned long long flags) {
  TRY(object_use(GRAPH, graph));
  return object_create(GRAPH_EXEC, HANDLE_BYTES, out);
}

tn_cu_result cuGraphExecKernelNodeSetParams_v2(void *exec, void *handle,
                                               const tn_cu_kernel_node *node) {
  return object_use(GRAPH_EXEC, exec);
}

tn_cu_result cuGraphLaunch(void *exec, void *stream) {
  TRY(object_use(GRAPH_EXEC, exec));
  TRY(need_stream(stream));
  SETTING(LAUNCHES)++;
  if (SETTING(NEXT_FAULT)) SETTING(FAULT) = atomic_exchange(&SETTING(NEXT_FAULT), 0);
  return 0;
}

tn_cu_result cuGraphExecDestroy(void *exec) { return object_destroy(GRAPH_EXEC, exec); }

tn_cu_result cuTensorMapEncodeTiled(void *out, int type, uint32_t rank, void *data,
                                    const uint64_t *dims, const uint64_t *strides,
                                    const uint32_t *box, const uint32_t *steps, int interleave,
                                    int swizzle, int promotion, int fill) {
  return need_context();
}

tn_cu_result cuTensorMapEncodeIm2col(void *out, int type, uint32_t rank, void *data,
                                     const uint64_t *dims, const uint64_t *strides,
                                     const int *lower, const int *upper, uint32_t channels,
                                     uint32_t pixels, const uint32_t *steps, int interleave,
                                     int swizzle, int promotion, int fill) {
  return need_context();
}
