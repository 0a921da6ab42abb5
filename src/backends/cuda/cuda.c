// Finding and opening GPUs.
#include "backends/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/gpu.h"
#include "backends/cuda/nvrtc.h"
#include "base/json.h"
#include "base/log.h"

enum { OLDEST_ARCH = 50 };

#define ROW(id) &tn_cuda_##id.base,
static const tn_tactic *const tactics[] = {TN_CUDA_TACTICS(ROW)};

// From a table, not from the device, so that kernels compiled for a target are those that it wants.
static int block_shared_kib(int arch) {
  if (arch == 80 || arch == 87) return 163;
  if (arch >= 90 && arch < 120) return 227;
  return arch >= 80 ? 99 : arch >= 70 ? 64 : 48;
}

static tn_policy policy(const tn_backend *backend, tn_precision precision) {
  const tn_gpu *gpu = tn_gpu_of(backend);
  return (tn_policy){
      .abilities = {.merges = TN_MERGES_ALL,
                    .float32_as = precision == TN_PRECISION_FP16 ? TN_FLOAT16 : TN_FLOAT32,
                    .has_tensor_cores = gpu->arch >= 75,
                    .has_tf32 = gpu->arch >= 80 && precision != TN_PRECISION_FP32,
                    .shared_bytes = gpu->block_shared_bytes},
      .float16_as = TN_FLOAT16,
      .aligns_rows = true,
      .overlaps_branches = true};
}

static void destroy(tn_backend *backend) {
  const tn_gpu *gpu = tn_gpu_of(backend);
  if (backend->stream && tn_backend_enter_quietly(backend)) {
    tn_gpu_ops.stream_destroy(backend->stream);
    tn_backend_leave(backend);
  }
  if (gpu->context) tn_cu.primary_release(gpu->handle);
  tn_pool_destroy(backend->pool);
  tn_free(backend);
}

// Completes a description, and puts it on the heap.
static tn_status create(const tn_gpu *described, tn_backend **out_backend) {
  tn_gpu *gpu;
  TN_TRY(TN_ALLOC(gpu, 1));
  *gpu = *described;
  gpu->block_shared_bytes = 1024 * block_shared_kib(gpu->arch);
  tn_backend *backend = &gpu->base;
  snprintf(backend->target, sizeof backend->target, "%s_%d", gpu->is_ptx ? "compute" : "sm",
           gpu->arch);
  backend->tactics = tactics;
  backend->tactic_count = TN_COUNT(tactics);
  backend->policy = policy;
  backend->launch = tn_gpu_launch;
  backend->destroy = destroy;
  backend->device = &tn_gpu_ops;
  tn_status status = tn_pool_create(0, &backend->pool);
  if (status) destroy(backend);
  *out_backend = status ? NULL : backend;
  return status;
}

static tn_status count_gpus(int *out_count) {
  *out_count = 0;
  TN_TRY(tn_driver_open());
  return tn_cu_check(tn_cu.device_get_count(out_count), "be counted");
}

static tn_status query(int ordinal, tn_gpu *gpu) {
  int major = 0, minor = 0;
  *gpu = (tn_gpu){.ordinal = ordinal};
  snprintf(gpu->base.name, sizeof gpu->base.name, "cuda:%d", ordinal);
  tn_cu_result result = tn_cu.device_get(&gpu->handle, ordinal);
  if (!result) result = tn_cu.device_get_name(gpu->base.model, sizeof gpu->base.model, gpu->handle);
  if (!result)
    result = tn_cu.device_get_attribute(&major, TN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                        gpu->handle);
  if (!result)
    result = tn_cu.device_get_attribute(&minor, TN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                        gpu->handle);
  if (!result)
    result = tn_cu.device_get_attribute(&gpu->multiprocessors,
                                        TN_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->handle);
  gpu->arch = 10 * major + minor;
  return tn_cu_check(result, "describe itself");
}

static tn_status attach(tn_gpu *gpu) {
  TN_TRY(tn_cu_check(tn_cu.primary_retain(&gpu->context, gpu->handle), "make a context"));
  TN_TRY(tn_backend_enter(&gpu->base));
  tn_status status = tn_gpu_ops.stream_create(&gpu->base.stream);
  tn_backend_leave(&gpu->base);
  return status;
}

tn_status tn_cuda_open(int ordinal, int as_arch, tn_backend **out_backend) {
  *out_backend = NULL;
  int count;
  tn_gpu gpu;
  TN_TRY(count_gpus(&count));
  if (ordinal >= count)
    return tn_error(TN_UNAVAILABLE, "there is no cuda:%d; the driver sees %d GPU%s", ordinal, count,
                    count == 1 ? "" : "s");
  TN_TRY(query(ordinal, &gpu));
  gpu.is_ptx = as_arch && as_arch < gpu.arch;
  if (gpu.is_ptx) gpu.arch = as_arch;
  gpu.overlaps = gpu.arch >= 90 && tn_cu.graph_add_edges;
  TN_TRY(create(&gpu, out_backend));
  tn_status status = attach((tn_gpu *)*out_backend);
  if (status) {
    destroy(*out_backend);
    *out_backend = NULL;
    return status;
  }
  return NULL;
}

int tn_cuda_current_ordinal(void) {
  // If there is no driver, opening the GPU says so.
  tn_status status = tn_driver_open();
  int ordinal = 0;
  if (!status && tn_cu.context_get_device(&ordinal)) ordinal = 0;
  tn_status_destroy(status);
  return ordinal;
}

bool tn_cuda_has_driver(void) { return tn_cu.version != 0; }

tn_status tn_cuda_open_target(const char *target, tn_backend **out_backend) {
  *out_backend = NULL;
  char *end = NULL;
  long arch = strncmp(target, "sm_", 3) == 0 ? strtol(target + 3, &end, 10) : 0;
  if (arch < OLDEST_ARCH || arch > 999 || *end)
    return tn_error(TN_INVALID_ARGUMENT,
                    "target '%s' is not an architecture from sm_%d up, such as sm_87", target,
                    OLDEST_ARCH);
  // The count is a guess. It only decides which kernels are compiled besides those for any shape.
  tn_gpu gpu = {.base.name = "cuda", .arch = (int)arch, .multiprocessors = arch == 90 ? 132 : 64};
  return create(&gpu, out_backend);
}

void tn_cuda_log_driver(void) {
  tn_log(TN_LOG_VERBOSE, "the NVIDIA driver supports CUDA %d.%d", tn_cu.version / 1000,
         tn_cu.version % 1000 / 10);
}

void tn_cuda_log_compiler(const tn_backend *backend) {
  const tn_gpu *gpu = tn_gpu_of(backend);
  const tn_nvrtc *nvrtc;
  // If there is none, compiling says so.
  tn_status_destroy(tn_nvrtc_find(gpu->arch, gpu->context ? tn_cu.version : 0, &nvrtc));
  if (nvrtc)
    tn_log(TN_LOG_VERBOSE, "compiling for %s with NVRTC %d.%d (%s)", backend->target, nvrtc->major,
           nvrtc->minor, nvrtc->path.text);
}

static void describe_problem(tn_text *json, tn_status problem) {
  tn_json_string(json, "problem", problem ? tn_status_message(problem) : NULL);
  tn_status_destroy(problem);
}

static void describe_version(tn_text *json, int major, int minor) {
  tn_phrase version = {""};
  tn_phrase_add(&version, "%d.%d", major, minor);
  tn_json_string(json, "version", major ? version.text : NULL);
}

static void describe_gpu(tn_text *json, const tn_gpu *gpu) {
  size_t memory = 0;
  tn_phrase target = {""};
  tn_cu.device_total_mem(&memory, gpu->handle);
  tn_phrase_add(&target, "sm_%d", gpu->arch);
  tn_json_string(json, "device", gpu->base.name);
  tn_json_string(json, "model", gpu->base.model);
  tn_json_string(json, "target", target.text);
  tn_json_int(json, "multiprocessors", gpu->multiprocessors);
  tn_json_int(json, "memory_bytes", (int64_t)memory);
}

void tn_cuda_describe(tn_text *json) {
  int count, first_arch = 0;
  tn_json_open(json, "driver", '{');
  describe_problem(json, count_gpus(&count));
  describe_version(json, tn_cu.version / 1000, tn_cu.version % 1000 / 10);
  tn_json_close(json, '}');

  tn_json_open(json, "gpus", '[');
  for (int ordinal = 0; ordinal < count; ordinal++) {
    tn_gpu gpu;
    tn_json_open(json, NULL, '{');
    describe_problem(json, query(ordinal, &gpu));
    describe_gpu(json, &gpu);
    tn_json_close(json, '}');
    if (!ordinal) first_arch = gpu.arch;
  }
  tn_json_close(json, ']');

  const tn_nvrtc *nvrtc;
  tn_json_open(json, "nvrtc", '{');
  describe_problem(json, tn_nvrtc_find(first_arch, count ? tn_cu.version : 0, &nvrtc));
  describe_version(json, nvrtc ? nvrtc->major : 0, nvrtc ? nvrtc->minor : 0);
  tn_json_string(json, "library", nvrtc ? nvrtc->path.text : NULL);
  tn_json_close(json, '}');
}
