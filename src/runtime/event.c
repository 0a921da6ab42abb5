// Events. On the CPU, where work is complete when its call returns, one is only a time.
#include "base/system.h"
#include "runtime/device.h"

struct tn_event {
  tn_device *device;
  void *handle;  // NULL on the CPU.
  atomic_bool is_recorded;
  _Atomic double seconds;  // On the CPU.
};

static const tn_backend *backend_of(const tn_event *event) { return event->device->backend; }

static tn_status fill(tn_event *event) {
  const tn_backend *backend = backend_of(event);
  if (!backend->device) return NULL;
  TN_TRY(tn_backend_enter(backend));
  tn_status status = backend->device->event_create(true, &event->handle);
  tn_backend_leave(backend);
  return status;
}

tn_status tn_event_create(tn_device *device, tn_event **out_event) {
  TN_REQUIRE_OUT(out_event);
  TN_REQUIRE(device);
  tn_event *event;
  tn_status status = TN_ALLOC(event, 1);
  if (!status) {
    event->device = tn_device_retain(device);
    status = fill(event);
  }
  if (status) tn_event_destroy(event);
  *out_event = status ? NULL : event;
  return tn_api_result(status);
}

void tn_event_destroy(tn_event *event) {
  if (!event) return;
  const tn_backend *backend = backend_of(event);
  if (event->handle && tn_backend_enter_quietly(backend)) {
    backend->device->event_destroy(event->handle);
    tn_backend_leave(backend);
  }
  tn_device_destroy(event->device);
  tn_free(event);
}

static tn_status record(tn_event *event, const tn_stream *stream) {
  const tn_backend *backend = backend_of(event);
  TN_TRY(tn_stream_check(stream, event->device));
  TN_TRY(tn_backend_enter(backend));
  tn_status status = NULL;
  if (backend->device)
    status = backend->device->event_record(event->handle, stream->handle);
  else
    atomic_store(&event->seconds, tn_system_seconds());
  tn_backend_leave(backend);
  if (!status) atomic_store(&event->is_recorded, true);
  return status;
}

tn_status tn_event_record(tn_event *event, tn_stream *stream) {
  TN_REQUIRE(event);
  TN_REQUIRE(stream);
  return tn_api_result(record(event, stream));
}

static tn_status wait(const tn_event *event) {
  const tn_backend *backend = backend_of(event);
  if (!backend->device) return NULL;
  TN_TRY(tn_backend_enter(backend));
  return tn_device_end_wait(event->device, backend->device->event_wait(event->handle));
}

tn_status tn_event_wait(tn_event *event) {
  TN_REQUIRE(event);
  return tn_api_result(wait(event));
}

bool tn_event_is_done(tn_event *event) {
  if (!event || !event->handle || !tn_backend_enter_quietly(backend_of(event))) return true;
  tn_event_state state = backend_of(event)->device->event_query(event->handle);
  tn_backend_leave(backend_of(event));
  return state != TN_EVENT_PENDING;
}

static tn_status measure(tn_event *start, tn_event *end, double *out_seconds) {
  const tn_backend *backend = backend_of(start);
  if (start->device->ordinal != end->device->ordinal)
    return tn_error(TN_INVALID_ARGUMENT, "the events are on %s and %s", backend->name,
                    backend_of(end)->name);
  if (!atomic_load(&start->is_recorded) || !atomic_load(&end->is_recorded))
    return tn_error(TN_INVALID_ARGUMENT, "an event that has not been recorded has no time");
  if (!backend->device) {
    *out_seconds = atomic_load(&end->seconds) - atomic_load(&start->seconds);
    return NULL;
  }
  TN_TRY(wait(start));
  TN_TRY(wait(end));
  TN_TRY(tn_backend_enter(backend));
  tn_status status = backend->device->event_seconds(start->handle, end->handle, out_seconds);
  tn_backend_leave(backend);
  return status;
}

tn_status tn_event_get_seconds(tn_event *start, tn_event *end, double *out_seconds) {
  TN_REQUIRE_OUT(out_seconds);
  TN_REQUIRE(start);
  TN_REQUIRE(end);
  return tn_api_result(measure(start, end, out_seconds));
}

static tn_status follow(const tn_stream *stream, const tn_event *event) {
  const tn_backend *backend = backend_of(event);
  TN_TRY(tn_stream_check(stream, event->device));
  if (!backend->device) return NULL;
  TN_TRY(tn_backend_enter(backend));
  tn_status status = backend->device->stream_follow(stream->handle, event->handle);
  tn_backend_leave(backend);
  return status;
}

tn_status tn_stream_follow(tn_stream *stream, tn_event *event) {
  TN_REQUIRE(stream);
  TN_REQUIRE(event);
  return tn_api_result(follow(stream, event));
}
