// Devices, streams and buffers, as the rest of the runtime sees them.
#pragma once

#include "plan/backend.h"
#include "runtime/api.h"
#include "runtime/tracker.h"

// There is one for each GPU that is in use, so that all its queued work is known in one place.
struct tn_device {
  tn_refs refs;
  tn_backend *backend;
  tn_tracker tracker;
  int ordinal;  // -1 for the CPU.
  tn_device *next;
};

bool tn_device_name_is_auto(const char *name);
// `threads` is for the CPU, as in tn_pool_create.
tn_status tn_device_acquire(const char *name, int threads, tn_device **out_device);
tn_device *tn_device_retain(tn_device *device);
// After a wait on an entered GPU: lets go of the work that has ended, leaves, and passes `status`
// on.
tn_status tn_device_end_wait(tn_device *gpu, tn_status status);

static inline bool tn_device_is_gpu(const tn_device *device) {
  return device && device->backend->device;
}
static inline const tn_backend *tn_device_backend(const tn_device *device) {
  return device ? device->backend : NULL;
}

struct tn_stream {
  tn_device *device;
  void *handle;
  bool is_owned;
};

// That a stream, if there is one, can queue work for the device.
tn_status tn_stream_check(const tn_stream *stream, const tn_device *device);

struct tn_buffer {
  tn_refs refs;
  tn_device *device;  // NULL for TN_PLACE_HOST.
  tn_place place;
  char *data;
  size_t size;
  bool is_wrapped;
  tn_release_fn release;
  void *user;
  _Atomic(tn_status) failure;  // Of the run that should have written it last.
  atomic_size_t copied;        // Bytes, if its last write was a copy to its start, or else 0.
};

// The device must be entered.
tn_status tn_buffer_allocate(tn_device *device, tn_place place, size_t bytes,
                             tn_buffer **out_buffer);
// Takes over the reference to `blob`, even on failure.
tn_status tn_buffer_of_blob(tn_blob *blob, tn_buffer **out_buffer);
tn_buffer *tn_buffer_retain(tn_buffer *buffer);

// The GPU whose queued work may use the buffer. NULL for ordinary memory.
static inline tn_device *tn_buffer_gpu(const tn_buffer *buffer) {
  return tn_device_is_gpu(buffer->device) ? buffer->device : NULL;
}

static inline bool tn_buffer_is_on_gpu(const tn_buffer *buffer) {
  return tn_buffer_gpu(buffer) && buffer->place == TN_PLACE_DEVICE;
}

// Asks the driver whether wrapped memory is still there, and as large as it was said to be.
tn_status tn_buffer_measure(const tn_buffer *buffer);
// The same, and cheaper, if its GPU is entered already. Pinned memory needs none to be.
tn_status tn_buffer_measure_entered(const tn_buffer *buffer);
// Waits until the host may read the buffer, or write it.
tn_status tn_buffer_settle(tn_buffer *buffer, bool to_write);

// Says that the contents are good, and sets `copied`.
void tn_buffer_note_write(tn_buffer *buffer, size_t copied);
// Keeps a copy of `failure`, unless there already is one. NULL says that the contents are good.
void tn_buffer_set_failure(tn_buffer *buffer, tn_status failure);
tn_status tn_buffer_check_failure(tn_buffer *buffer);
