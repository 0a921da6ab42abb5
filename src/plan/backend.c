#include "plan/backend.h"

tn_status tn_backend_enter(const tn_backend *backend) {
  return backend && backend->device ? backend->device->enter(backend) : NULL;
}

bool tn_backend_enter_quietly(const tn_backend *backend) {
  tn_status status = tn_backend_enter(backend);
  tn_status_destroy(status);
  return !status;
}

void tn_backend_leave(const tn_backend *backend) {
  if (backend && backend->device) backend->device->leave(backend);
}

tn_status tn_backend_allocate(const tn_backend *backend, tn_place place, size_t bytes,
                              void **out_data) {
  if (place != TN_PLACE_HOST && backend->device)
    return backend->device->allocate(backend, place, bytes ? bytes : 1, out_data);
  *out_data = tn_aligned_alloc(TN_ALIGNMENT, bytes);
  return *out_data ? NULL : tn_out_of_memory(bytes, 1);
}

void tn_backend_release(const tn_backend *backend, tn_place place, void *data) {
  if (data && place != TN_PLACE_HOST && backend->device)
    backend->device->release(place, data);
  else
    tn_aligned_free(data);
}

tn_status tn_backend_copy(const tn_backend *backend, void *to, const void *from, size_t bytes) {
  if (!bytes) return NULL;
  if (!backend || !backend->device) {
    memmove(to, from, bytes);
    return NULL;
  }
  TN_TRY(backend->device->copy(to, from, bytes, backend->stream));
  return backend->device->stream_wait(backend->stream);
}
