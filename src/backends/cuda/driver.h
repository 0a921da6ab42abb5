// The CUDA driver, opened at run time. These are Tenon's own declarations of the little that it
// uses; tests/declarations.cc holds them against NVIDIA's header.
#pragma once

#include "base/status.h"

typedef int tn_cu_result;
// A CUdeviceptr. Addressing is unified, so it is passed as the pointer that it is.
typedef void *tn_cu_pointer;

#define TN_CUDA_CONSTANTS(X)                                  \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                              \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                            \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                              \
  X(CUDA_ERROR_NO_DEVICE, 100)                                \
  X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                        \
  X(CUDA_ERROR_NOT_READY, 600)                                \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                          \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                           \
  X(CUDA_ERROR_ASSERT, 710)                                   \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                     \
  X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                      \
  X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)                       \
  X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)                    \
  X(CUDA_ERROR_INVALID_PC, 718)                               \
  X(CUDA_ERROR_LAUNCH_FAILED, 719)                            \
  X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                   \
  X(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)           \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)             \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)         \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)         \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                      \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                   \
  X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                \
  X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                      \
  X(CU_POINTER_ATTRIBUTE_MAPPED, 13)                          \
  X(CU_MEMORYTYPE_HOST, 1)                                    \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                              \
  X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                             \
  X(CU_EVENT_DISABLE_TIMING, 2)                               \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)       \
  X(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9)    \
  X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
  X(CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 1)                \
  X(CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, 1)                 \
  X(CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 6)                       \
  X(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 7)                       \
  X(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 11)                     \
  X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                            \
  X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)

#define TN_CUDA_CONSTANT(name, value) TN_##name = (value),
enum { TN_CUDA_CONSTANTS(TN_CUDA_CONSTANT) };

typedef struct {
  int id;
  _Alignas(8) int value[16];
} tn_cu_launch_attribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  tn_cu_launch_attribute *attributes;
  unsigned attribute_count;
} tn_cu_launch_config;

typedef struct {
  void *function;
  unsigned grid[3], block[3], shared_bytes;
  void **arguments, **extra;
  void *kernel, *context;
} tn_cu_kernel_node;

typedef struct {
  unsigned char from_port, to_port, type, reserved[5];
} tn_cu_edge;

// Each symbol is spelled with its ABI version. All are in CUDA 12.0, but for the optional one.
// clang-format off
#define TN_CUDA_SYMBOLS(X, OPTIONAL)                                                               \
  X(init, cuInit, (unsigned flags))                                                                \
  X(driver_get_version, cuDriverGetVersion, (int *out))                                            \
  X(get_error_name, cuGetErrorName, (tn_cu_result error, const char **out))                        \
  X(get_error_string, cuGetErrorString, (tn_cu_result error, const char **out))                    \
  X(device_get_count, cuDeviceGetCount, (int *out))                                                \
  X(device_get, cuDeviceGet, (int *out, int ordinal))                                              \
  X(device_get_name, cuDeviceGetName, (char *out, int size, int device))                           \
  X(device_get_attribute, cuDeviceGetAttribute, (int *out, int attribute, int device))             \
  X(device_total_mem, cuDeviceTotalMem_v2, (size_t *out, int device))                              \
  X(primary_retain, cuDevicePrimaryCtxRetain, (void **out, int device))                            \
  X(primary_release, cuDevicePrimaryCtxRelease_v2, (int device))                                   \
  X(context_push, cuCtxPushCurrent_v2, (void *context))                                            \
  X(context_pop, cuCtxPopCurrent_v2, (void **out))                                                 \
  X(context_synchronize, cuCtxSynchronize, (void))                                                 \
  X(context_get_device, cuCtxGetDevice, (int *out)) \
  X(mem_get_info, cuMemGetInfo_v2, (size_t *out_free, size_t *out_total))                          \
  X(mem_alloc, cuMemAlloc_v2, (tn_cu_pointer *out, size_t bytes))                                  \
  X(mem_free, cuMemFree_v2, (tn_cu_pointer data))                                                  \
  X(mem_host_alloc, cuMemHostAlloc, (void **out, size_t bytes, unsigned flags))                    \
  X(mem_free_host, cuMemFreeHost, (void *data))                                                    \
  X(mem_get_address_range, cuMemGetAddressRange_v2,                                                \
    (tn_cu_pointer *out_start, size_t *out_size, const void *data))                                \
  X(memcpy_async, cuMemcpyAsync, (tn_cu_pointer to, const void *from, size_t bytes, void *stream)) \
  X(memset_8, cuMemsetD8Async,                                                                     \
    (tn_cu_pointer to, uint8_t value, size_t count, void *stream))                                 \
  X(memset_16, cuMemsetD16Async,                                                                   \
    (tn_cu_pointer to, uint16_t value, size_t count, void *stream))                                \
  X(memset_32, cuMemsetD32Async,                                                                   \
    (tn_cu_pointer to, uint32_t value, size_t count, void *stream))                                \
  X(pointer_get_attributes, cuPointerGetAttributes,                                                \
    (unsigned count, int *attributes, void **out, const void *pointer))                            \
  X(stream_create, cuStreamCreate, (void **out, unsigned flags))                                   \
  X(stream_destroy, cuStreamDestroy_v2, (void *stream))                                            \
  X(stream_synchronize, cuStreamSynchronize, (void *stream))                                       \
  X(stream_query, cuStreamQuery, (void *stream))                                                   \
  X(stream_wait_event, cuStreamWaitEvent, (void *stream, void *event, unsigned flags))             \
  X(stream_is_capturing, cuStreamIsCapturing, (void *stream, int *out))                            \
  X(event_create, cuEventCreate, (void **out, unsigned flags))                                     \
  X(event_destroy, cuEventDestroy_v2, (void *event))                                               \
  X(event_record, cuEventRecord, (void *event, void *stream))                                      \
  X(event_query, cuEventQuery, (void *event))                                                      \
  X(event_synchronize, cuEventSynchronize, (void *event))                                          \
  X(event_elapsed_time, cuEventElapsedTime, (float *out_ms, void *start, void *end))               \
  X(module_load_data, cuModuleLoadData, (void **out, const void *image))                           \
  X(module_unload, cuModuleUnload, (void *module))                                                 \
  X(module_get_function, cuModuleGetFunction, (void **out, void *module, const char *name))        \
  X(func_set_attribute, cuFuncSetAttribute, (void *function, int attribute, int value))            \
  X(launch_kernel_ex, cuLaunchKernelEx,                                                            \
    (const tn_cu_launch_config *config, void *function, void **arguments, void **extra))           \
  X(graph_create, cuGraphCreate, (void **out, unsigned flags))                                     \
  X(graph_destroy, cuGraphDestroy, (void *graph))                                                  \
  X(graph_add_kernel_node, cuGraphAddKernelNode_v2,                                                \
    (void **out, void *graph, void *const *after, size_t count, const tn_cu_kernel_node *node))    \
  OPTIONAL(graph_add_edges, cuGraphAddDependencies_v2,                                             \
    (void *graph, void *const *from, void *const *to, const tn_cu_edge *edges, size_t count))      \
  X(graph_instantiate, cuGraphInstantiateWithFlags,                                                \
    (void **out, void *graph, unsigned long long flags))                                           \
  X(graph_exec_set_kernel_node, cuGraphExecKernelNodeSetParams_v2,                                 \
    (void *exec, void *handle, const tn_cu_kernel_node *node))                                     \
  X(graph_launch, cuGraphLaunch, (void *exec, void *stream))                                       \
  X(graph_exec_destroy, cuGraphExecDestroy, (void *exec))                                          \
  X(tensor_map_tiled, cuTensorMapEncodeTiled,                                                      \
    (void *out, int type, uint32_t rank, void *data, const uint64_t *dims,                         \
     const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int interleave,          \
     int swizzle, int promotion, int fill))                                                        \
  X(tensor_map_im2col, cuTensorMapEncodeIm2col,                                                    \
    (void *out, int type, uint32_t rank, void *data, const uint64_t *dims,                         \
     const uint64_t *strides, const int *lower, const int *upper, uint32_t channels,               \
     uint32_t pixels, const uint32_t *steps, int interleave, int swizzle, int promotion, int fill))
// clang-format on

#define TN_CUDA_FIELD(field, symbol, parameters) tn_cu_result(*field) parameters;

typedef struct {
  TN_CUDA_SYMBOLS(TN_CUDA_FIELD, TN_CUDA_FIELD)
  int version;  // 12040 is CUDA 12.4.
} tn_cuda_api;

// Valid once tn_driver_open has succeeded. In a forked child, every function fails without reaching
// the driver.
extern tn_cuda_api tn_cu;

// Opens and initialises the driver, once. The refusal says what is missing and how to get it.
tn_status tn_driver_open(void);

// Make a context current, and then restore the caller's. They nest.
tn_status tn_driver_enter(void *context);
void tn_driver_leave(void);

// NULL for success. `action` completes "the GPU failed to ...".
tn_status tn_cu_check(tn_cu_result result, const char *action);
// The same for a launch, after which a fault may be that of the present call.
tn_status tn_cu_check_launch(tn_cu_result result, const char *action);
// Whether the context is lost, so that every later call fails too.
bool tn_cu_is_fatal(tn_cu_result result);
