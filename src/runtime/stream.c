#include "runtime/device.h"

static tn_status create(tn_device *device, void *handle, bool is_owned, tn_stream **out_stream) {
  const tn_backend *backend = device->backend;
  tn_stream *stream;
  TN_TRY(TN_ALLOC(stream, 1));
  *stream = (tn_stream){.handle = backend->device ? handle : NULL, .is_owned = is_owned};
  tn_status status = tn_backend_enter(backend);
  if (!status) {
    if (backend->device && is_owned) status = backend->device->stream_create(&stream->handle);
    tn_backend_leave(backend);
  }
  if (status) {
    tn_free(stream);
    return status;
  }
  stream->device = tn_device_retain(device);
  *out_stream = stream;
  return NULL;
}

tn_status tn_stream_create(tn_device *device, tn_stream **out_stream) {
  TN_REQUIRE_OUT(out_stream);
  TN_REQUIRE(device);
  return tn_api_result(create(device, NULL, true, out_stream));
}

tn_status tn_stream_wrap(tn_device *device, void *handle, tn_stream **out_stream) {
  TN_REQUIRE_OUT(out_stream);
  TN_REQUIRE(device);
  return tn_api_result(create(device, handle, false, out_stream));
}

void tn_stream_destroy(tn_stream *stream) {
  if (!stream) return;
  const tn_backend *backend = stream->device->backend;
  if (backend->device && tn_backend_enter_quietly(backend)) {
    tn_status_destroy(tn_tracker_wait_for_stream(&stream->device->tracker, stream->handle));
    if (stream->is_owned) backend->device->stream_destroy(stream->handle);
    tn_backend_leave(backend);
  }
  tn_device_destroy(stream->device);
  tn_free(stream);
}

void *tn_stream_handle(const tn_stream *stream) { return stream ? stream->handle : NULL; }

static tn_status wait(tn_stream *stream) {
  const tn_backend *backend = stream->device->backend;
  if (!backend->device) return NULL;
  TN_TRY(tn_backend_enter(backend));
  return tn_device_end_wait(stream->device, backend->device->stream_wait(stream->handle));
}

tn_status tn_stream_wait(tn_stream *stream) {
  TN_REQUIRE(stream);
  return tn_api_result(wait(stream));
}

bool tn_stream_is_done(tn_stream *stream) {
  if (!stream || !tn_device_is_gpu(stream->device)) return true;
  const tn_backend *backend = stream->device->backend;
  if (!tn_backend_enter_quietly(backend)) return true;
  bool is_busy = backend->device->stream_is_busy(stream->handle);
  tn_backend_leave(backend);
  return !is_busy;
}

tn_status tn_stream_check(const tn_stream *stream, const tn_device *device) {
  if (!stream || stream->device->ordinal == device->ordinal) return NULL;
  return tn_error(TN_INVALID_ARGUMENT, "the stream is on %s, but the work is on %s",
                  tn_device_name(stream->device), tn_device_name(device));
}
