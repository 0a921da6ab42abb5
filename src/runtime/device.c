#include "runtime/device.h"

#include <stdlib.h>

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "base/log.h"
#include "base/system.h"

static tn_mutex registry_mutex = TN_MUTEX_INIT;
static tn_device *open_gpus;

bool tn_device_name_is_auto(const char *name) { return !name || strcmp(name, "auto") == 0; }

static bool is_current(const char *name) { return name && strcmp(name, "current") == 0; }

static tn_status parse_name(const char *name, int *out_ordinal) {
  *out_ordinal = is_current(name) ? tn_cuda_current_ordinal() : 0;
  if (tn_device_name_is_auto(name) || is_current(name) || strcmp(name, "cuda") == 0) return NULL;
  *out_ordinal = -1;
  if (strcmp(name, "cpu") == 0) return NULL;
  size_t digits = strncmp(name, "cuda:", 5) == 0 ? strspn(name + 5, "0123456789") : 0;
  if (!digits || digits > 6 || name[5 + digits])
    return tn_error(TN_INVALID_ARGUMENT, "there is no device '%s'; use auto, cpu, cuda or cuda:N",
                    name);
  *out_ordinal = (int)strtol(name + 5, NULL, 10);
  return NULL;
}

static tn_status create(int ordinal, int threads, tn_device **out_device) {
  tn_device *device;
  TN_TRY(TN_ALLOC(device, 1));
  tn_status status = ordinal < 0 ? tn_cpu_open(threads, &device->backend)
                                 : tn_cuda_open(ordinal, 0, &device->backend);
  if (status) {
    tn_free(device);
    return status;
  }
  atomic_init(&device->refs, 1);
  device->ordinal = ordinal;
  tn_tracker_init(&device->tracker, device->backend);
  *out_device = device;
  return NULL;
}

// A forked child inherits the open GPUs, but cannot use them.
static tn_status check_reachable(const tn_backend *backend) {
  TN_TRY(tn_backend_enter(backend));
  tn_backend_leave(backend);
  return NULL;
}

static tn_status acquire_gpu(int ordinal, tn_device **out_device) {
  tn_mutex_lock(&registry_mutex);
  tn_device **link = &open_gpus;
  while (*link && (*link)->ordinal != ordinal) link = &(*link)->next;
  bool is_new = !*link;
  tn_status status = is_new ? create(ordinal, 0, link) : check_reachable((*link)->backend);
  if (!status) *out_device = is_new ? *link : tn_device_retain(*link);
  tn_mutex_unlock(&registry_mutex);
  return status;
}

tn_status tn_device_acquire(const char *name, int threads, tn_device **out_device) {
  int ordinal;
  *out_device = NULL;
  TN_TRY(parse_name(name, &ordinal));
  if (threads < 0 || threads > TN_MAX_THREADS)
    return tn_error(TN_INVALID_ARGUMENT,
                    "%d threads were asked for; use 1 to %d, or 0 for all CPUs", threads,
                    TN_MAX_THREADS);
  if (ordinal < 0) return create(ordinal, threads, out_device);
  tn_status status = acquire_gpu(ordinal, out_device);
  // With a driver, the caller's pointers may be a GPU's, which the CPU must not touch.
  bool may_use_cpu = tn_device_name_is_auto(name) || (is_current(name) && !tn_cuda_has_driver());
  if (!status || !may_use_cpu) return status;
  // A machine without a GPU is nothing to explain at every run; a GPU that fails is.
  if (!tn_cuda_has_driver())
    tn_log(TN_LOG_INFO, "using the CPU, as there is no NVIDIA driver");
  else
    tn_log(TN_LOG_WARNING, "using the CPU: %s", tn_status_message(status));
  tn_status_destroy(status);
  return create(-1, threads, out_device);
}

tn_device *tn_device_retain(tn_device *device) {
  if (device) tn_refs_retain(&device->refs);
  return device;
}

tn_status tn_device_open(const char *name, tn_device **out_device) {
  TN_REQUIRE_OUT(out_device);
  return tn_api_result(tn_device_acquire(name, 1, out_device));
}

void tn_device_destroy(tn_device *device) {
  if (!device) return;
  // Under the lock, so that no other thread finds a GPU that is about to close.
  tn_mutex_lock(&registry_mutex);
  bool is_last = tn_refs_release(&device->refs);
  for (tn_device **link = &open_gpus; is_last && *link; link = &(*link)->next) {
    if (*link != device) continue;
    *link = device->next;
    break;
  }
  tn_mutex_unlock(&registry_mutex);
  if (!is_last) return;
  tn_tracker_deinit(&device->tracker);
  device->backend->destroy(device->backend);
  tn_free(device);
}

const char *tn_device_name(const tn_device *device) { return device ? device->backend->name : ""; }

static tn_status count_memory(const tn_backend *backend, size_t *out_free, size_t *out_total) {
  if (!backend->device) {
    *out_free = tn_system_free_memory();
    *out_total = tn_system_memory();
    return NULL;
  }
  TN_TRY(tn_backend_enter(backend));
  tn_status status = backend->device->count_memory(out_free, out_total);
  tn_backend_leave(backend);
  return status;
}

tn_status tn_device_get_memory(tn_device *device, size_t *out_free, size_t *out_total) {
  TN_REQUIRE_OUT(out_free);
  TN_REQUIRE_OUT(out_total);
  TN_REQUIRE(device);
  return tn_api_result(count_memory(device->backend, out_free, out_total));
}

tn_status tn_device_end_wait(tn_device *gpu, tn_status status) {
  tn_tracker_poll(&gpu->tracker);
  tn_backend_leave(gpu->backend);
  return status;
}

static tn_status wait(tn_device *device) {
  if (!tn_device_is_gpu(device)) return NULL;
  TN_TRY(tn_backend_enter(device->backend));
  return tn_device_end_wait(device, device->backend->device->wait());
}

tn_status tn_device_wait(tn_device *device) {
  TN_REQUIRE(device);
  return tn_api_result(wait(device));
}
