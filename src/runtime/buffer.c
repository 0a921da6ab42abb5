// Making, measuring and releasing buffers.
#include "runtime/device.h"

static tn_status check_place(const tn_device *device, tn_place place, size_t bytes) {
  if (place != TN_PLACE_DEVICE && place != TN_PLACE_PINNED && place != TN_PLACE_HOST)
    return tn_error(TN_INVALID_ARGUMENT, "%d is not a tn_place", (int)place);
  if (!device && place != TN_PLACE_HOST)
    return tn_error(TN_INVALID_ARGUMENT, "only TN_PLACE_HOST needs no device");
  if (bytes > (size_t)1 << 60)
    return tn_error(TN_INVALID_ARGUMENT,
                    "a size of %" PRId64
                    " bytes is negative or absurd, probably because a dynamic axis (-1) "
                    "was multiplied into it",
                    (int64_t)bytes);
  return NULL;
}

static tn_status create(tn_device *device, tn_place place, void *data, size_t bytes,
                        tn_buffer **out_buffer) {
  tn_buffer *buffer;
  TN_TRY(TN_ALLOC(buffer, 1));
  atomic_init(&buffer->refs, 1);
  buffer->device = place == TN_PLACE_HOST ? NULL : tn_device_retain(device);
  buffer->place = place;
  buffer->data = data;
  buffer->size = bytes;
  *out_buffer = buffer;
  return NULL;
}

tn_status tn_buffer_allocate(tn_device *device, tn_place place, size_t bytes,
                             tn_buffer **out_buffer) {
  void *data;
  TN_TRY(tn_backend_allocate(tn_device_backend(device), place, bytes, &data));
  tn_status status = create(device, place, data, bytes, out_buffer);
  if (status) tn_backend_release(tn_device_backend(device), place, data);
  return status;
}

static tn_status allocate_checked(tn_device *device, tn_place place, size_t bytes,
                                  tn_buffer **out_buffer) {
  TN_TRY(check_place(device, place, bytes));
  TN_TRY(tn_backend_enter(tn_device_backend(device)));
  tn_status status = tn_buffer_allocate(device, place, bytes, out_buffer);
  tn_backend_leave(tn_device_backend(device));
  return status;
}

tn_status tn_buffer_create(tn_device *device, tn_place place, size_t bytes,
                           tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  tn_status status = allocate_checked(device, place, bytes, out_buffer);
  return tn_api_result(tn_status_annotate(status, "cannot make a buffer"));
}

static bool is_measurable(const tn_buffer *buffer) {
  return buffer->is_wrapped && tn_buffer_gpu(buffer) && buffer->size;
}

tn_status tn_buffer_measure_entered(const tn_buffer *buffer) {
  if (!is_measurable(buffer)) return NULL;
  const tn_backend *backend = buffer->device->backend;
  size_t there;
  TN_TRY(backend->device->measure(backend, buffer->place, buffer->data, buffer->size, &there));
  if (there == buffer->size) return NULL;
  return tn_error(TN_INVALID_ARGUMENT,
                  "the memory at %p is said to have %zu bytes, but its allocation ends after %zu",
                  (void *)buffer->data, buffer->size, there);
}

tn_status tn_buffer_measure(const tn_buffer *buffer) {
  if (!is_measurable(buffer)) return NULL;
  TN_TRY(tn_backend_enter(buffer->device->backend));
  tn_status status = tn_buffer_measure_entered(buffer);
  tn_backend_leave(buffer->device->backend);
  return status;
}

static tn_status wrap(tn_device *device, tn_place place, void *data, size_t bytes,
                      tn_release_fn release, void *user, tn_buffer **out_buffer) {
  TN_TRY(check_place(device, place, bytes));
  if (!data && bytes)
    return tn_error(TN_INVALID_ARGUMENT, "the pointer to its %zu bytes is NULL", bytes);
  TN_TRY(tn_buffer_measure(&(tn_buffer){.device = place == TN_PLACE_HOST ? NULL : device,
                                        .place = place,
                                        .data = data,
                                        .size = bytes,
                                        .is_wrapped = true}));
  TN_TRY(create(device, place, data, bytes, out_buffer));
  (*out_buffer)->is_wrapped = true;
  (*out_buffer)->release = release;
  (*out_buffer)->user = user;
  return NULL;
}

tn_status tn_buffer_wrap(tn_device *device, tn_place place, void *data, size_t bytes,
                         tn_release_fn release, void *user, tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  tn_status status = wrap(device, place, data, bytes, release, user, out_buffer);
  return tn_api_result(tn_status_annotate(status, "cannot wrap memory"));
}

static tn_status measure_rest(const tn_backend *backend, const void *data, tn_place *out_place,
                              size_t *out_bytes) {
  *out_place = TN_PLACE_DEVICE;
  tn_status refusal = backend->device->measure(backend, *out_place, data, SIZE_MAX, out_bytes);
  if (!refusal) return NULL;
  *out_place = TN_PLACE_PINNED;
  tn_status second = backend->device->measure(backend, *out_place, data, SIZE_MAX, out_bytes);
  if (second) return tn_status_first(refusal, second);
  tn_status_destroy(refusal);
  return NULL;
}

static tn_status wrap_pointer(tn_device *device, void *data, tn_buffer **out_buffer) {
  if (!data) return tn_error(TN_INVALID_ARGUMENT, "the pointer is NULL");
  if (!tn_device_is_gpu(device))
    return tn_error(TN_INVALID_ARGUMENT, "on the CPU, the size of the memory at %p is unknown",
                    data);
  tn_place place;
  size_t bytes;
  TN_TRY(tn_backend_enter(device->backend));
  tn_status status = measure_rest(device->backend, data, &place, &bytes);
  tn_backend_leave(device->backend);
  TN_TRY(status);
  TN_TRY(create(device, place, data, bytes, out_buffer));
  (*out_buffer)->is_wrapped = true;
  return NULL;
}

tn_status tn_buffer_wrap_pointer(tn_device *device, void *data, tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  TN_REQUIRE(device);
  tn_status status = wrap_pointer(device, data, out_buffer);
  return tn_api_result(tn_status_annotate(status, "cannot wrap memory"));
}

static void release_blob(void *blob) { tn_blob_release(blob); }

tn_status tn_buffer_of_blob(tn_blob *blob, tn_buffer **out_buffer) {
  tn_status status =
      wrap(NULL, TN_PLACE_HOST, blob->data, blob->size, release_blob, blob, out_buffer);
  if (status) tn_blob_release(blob);
  return status;
}

tn_buffer *tn_buffer_retain(tn_buffer *buffer) {
  if (buffer) tn_refs_retain(&buffer->refs);
  return buffer;
}

void tn_buffer_destroy(tn_buffer *buffer) {
  if (!buffer || !tn_refs_release(&buffer->refs)) return;
  const tn_backend *backend = tn_device_backend(buffer->device);
  if (buffer->release) buffer->release(buffer->user);
  if (!buffer->is_wrapped && tn_backend_enter_quietly(backend)) {
    tn_backend_release(backend, buffer->place, buffer->data);
    tn_backend_leave(backend);
  }
  tn_status_destroy(atomic_load(&buffer->failure));
  tn_device_destroy(buffer->device);
  tn_free(buffer);
}

void *tn_buffer_data(const tn_buffer *buffer) { return buffer ? buffer->data : NULL; }
size_t tn_buffer_size(const tn_buffer *buffer) { return buffer ? buffer->size : 0; }
tn_place tn_buffer_place(const tn_buffer *buffer) { return buffer ? buffer->place : TN_PLACE_HOST; }

tn_status tn_buffer_settle(tn_buffer *buffer, bool to_write) {
  tn_device *gpu = tn_buffer_gpu(buffer);
  if (!gpu) return NULL;
  TN_TRY(tn_backend_enter(gpu->backend));
  tn_status status = tn_tracker_wait_for_buffer(&gpu->tracker, (tn_hold){buffer, to_write});
  tn_backend_leave(gpu->backend);
  return status;
}

void tn_buffer_note_write(tn_buffer *buffer, size_t copied) {
  atomic_store_explicit(&buffer->copied, copied, memory_order_relaxed);
  tn_buffer_set_failure(buffer, NULL);
}

// Failures are rare, so one lock serves all buffers, and is taken only when there is one.
static tn_mutex failure_mutex = TN_MUTEX_INIT;

void tn_buffer_set_failure(tn_buffer *buffer, tn_status failure) {
  if (!failure == !atomic_load(&buffer->failure)) return;
  tn_mutex_lock(&failure_mutex);
  tn_status_destroy(atomic_exchange(&buffer->failure, tn_status_clone(failure)));
  tn_mutex_unlock(&failure_mutex);
}

tn_status tn_buffer_invalidate(tn_buffer *buffer, const char *reason) {
  TN_REQUIRE(buffer);
  TN_REQUIRE(reason);
  tn_status failure = tn_error(TN_INVALID_ARGUMENT, "%s", reason);
  tn_buffer_set_failure(buffer, failure);
  tn_status_destroy(failure);
  return NULL;
}

tn_status tn_buffer_check_failure(tn_buffer *buffer) {
  if (!atomic_load(&buffer->failure)) return NULL;
  tn_mutex_lock(&failure_mutex);
  tn_status failure = tn_status_clone(atomic_load(&buffer->failure));
  tn_mutex_unlock(&failure_mutex);
  return tn_status_annotate(failure, "the run that should have written this buffer failed");
}
