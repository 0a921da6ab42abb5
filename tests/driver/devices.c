// Starting the driver, its GPUs and their contexts.
#include <stdio.h>
#include <unistd.h>

#include "state.h"

// Tenon does not call these. Tests do, to play another library.
tn_cu_result cuCtxGetCurrent(void **out);
tn_cu_result cuCtxCreate_v2(void **out, unsigned flags, int device);
tn_cu_result cuCtxDestroy_v2(void *context);

enum { MOST_GPUS = 8, DEEPEST = 16 };

// A context is the address of the count of its users. Each GPU has its primary one, and another.
static atomic_int contexts[2 * MOST_GPUS];
static _Thread_local atomic_int *stack[DEEPEST];
static _Thread_local int depth;
static _Atomic pid_t started_in;

tn_cu_result need_driver(void) {
  if (!started_in) return NOT_INITIALIZED;
  if (started_in != getpid()) complain("a call in a forked child");
  return 0;
}

tn_cu_result need_context(void) {
  TRY(need_driver());
  return depth && *stack[depth - 1] ? (tn_cu_result)SETTING(FAULT) : INVALID_CONTEXT;
}

int current_gpu(void) { return (int)(stack[depth - 1] - contexts) % MOST_GPUS; }

tn_cu_result cuInit(unsigned flags) {
  if (started_in) return started_in == getpid() ? 0 : NOT_INITIALIZED;
  TRY((tn_cu_result)SETTING(INIT_ERROR));
  if (!SETTING(GPUS)) return NO_DEVICE;
  started_in = getpid();
  return 0;
}

tn_cu_result cuDriverGetVersion(int *out) {
  *out = (int)SETTING(VERSION);
  return 0;
}

static tn_cu_result explain(tn_cu_result code, const char **out_name, const char **out_text) {
  static const struct {
    tn_cu_result code;
    const char *name, *text;
  } errors[] = {
      {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
      {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
      {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
      {TN_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
       "system has unsupported display driver / cuda driver combination"},
      {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
      {ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
  };
  *out_name = *out_text = NULL;
  for (size_t i = 0; i < TN_COUNT(errors); i++)
    if (errors[i].code == code) *out_name = errors[i].name, *out_text = errors[i].text;
  return *out_name ? 0 : INVALID_VALUE;
}

tn_cu_result cuGetErrorName(tn_cu_result error, const char **out) {
  return explain(error, out, &(const char *){NULL});
}

tn_cu_result cuGetErrorString(tn_cu_result error, const char **out) {
  return explain(error, &(const char *){NULL}, out);
}

static tn_cu_result need_gpu(int device) {
  TRY(need_driver());
  return device >= 0 && device < SETTING(GPUS) && device < MOST_GPUS ? 0 : INVALID_DEVICE;
}

tn_cu_result cuDeviceGetCount(int *out) {
  *out = (int)SETTING(GPUS);
  return need_driver();
}

tn_cu_result cuDeviceGet(int *out, int ordinal) {
  *out = ordinal;
  return need_gpu(ordinal);
}

tn_cu_result cuDeviceGetName(char *out, int size, int device) {
  snprintf(out, (size_t)size, "Stand-in GPU");
  return need_gpu(device);
}

tn_cu_result cuDeviceGetAttribute(int *out, int attribute, int device) {
  switch (attribute) {
    case TN_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *out = 132; break;
    case TN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *out = (int)SETTING(ARCH) / 10; break;
    case TN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *out = (int)SETTING(ARCH) % 10; break;
    default: complain("a device attribute that it does not know");
  }
  return need_gpu(device);
}

tn_cu_result cuDeviceTotalMem_v2(size_t *out, int device) {
  *out = (size_t)SETTING(MEMORY);
  return need_gpu(device);
}

tn_cu_result cuDevicePrimaryCtxRetain(void **out, int device) {
  TRY(need_gpu(device));
  contexts[device]++;
  SETTING(LIVE_OBJECTS)++;
  *out = &contexts[device];
  return 0;
}

tn_cu_result cuDevicePrimaryCtxRelease_v2(int device) {
  TRY(need_gpu(device));
  if (contexts[device]-- <= 0) complain("the release of a context that was not retained");
  SETTING(LIVE_OBJECTS)--;
  return 0;
}

tn_cu_result cuCtxPushCurrent_v2(void *context) {
  TRY(need_driver());
  if (!context) return INVALID_CONTEXT;
  if (depth == DEEPEST) complain("contexts that are pushed and never popped");
  stack[depth++] = context;
  return 0;
}

tn_cu_result cuCtxPopCurrent_v2(void **out) {
  TRY(need_driver());
  if (!depth) complain("a pop with no context current");
  *out = stack[--depth];
  return 0;
}

tn_cu_result cuCtxGetDevice(int *out) {
  TRY(need_driver());
  if (!depth) return INVALID_CONTEXT;
  *out = (int)(stack[depth - 1] - contexts) % MOST_GPUS;
  return 0;
}

tn_cu_result cuCtxGetCurrent(void **out) {
  *out = depth ? stack[depth - 1] : NULL;
  return need_driver();
}

tn_cu_result cuCtxCreate_v2(void **out, unsigned flags, int device) {
  TRY(need_gpu(device));
  *out = &contexts[MOST_GPUS + device];
  contexts[MOST_GPUS + device]++;
  return cuCtxPushCurrent_v2(*out);
}

tn_cu_result cuCtxDestroy_v2(void *context) {
  --*(atomic_int *)context;
  depth -= depth && stack[depth - 1] == context;
  return need_driver();
}
