// Streams and events for tenon.compat, as capsules.
#include "native.h"

static const char STREAM[] = "tenon.stream", EVENT[] = "tenon.event";

int stream_convert(PyObject *capsule, tn_stream **out_stream) {
  return (*out_stream = PyCapsule_GetPointer(capsule, STREAM)) != NULL;
}

static int event_convert(PyObject *capsule, tn_event **out_event) {
  return (*out_event = PyCapsule_GetPointer(capsule, EVENT)) != NULL;
}

// It is never closed, since a script may keep its handle.
PyObject *stream_open(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_device *device;
  PyObject *given;
  void *handle = NULL;
  if (!PyArg_ParseTuple(args, "O&O", device_convert, &device, &given) ||
      (given != Py_None && !address_convert(given, &handle)))
    return NULL;
  tn_stream *stream;
  tn_status status = given == Py_None ? tn_stream_create(device, &stream)
                                      : tn_stream_wrap(device, handle, &stream);
  run_deferred();
  if (!succeeded(status)) return NULL;
  return Py_BuildValue("NN", PyCapsule_New(stream, STREAM, NULL),
                       PyLong_FromVoidPtr(tn_stream_handle(stream)));
}

PyObject *stream_wait(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_stream *stream;
  if (!stream_convert(capsule, &stream)) return NULL;
  tn_status status;
  WITHOUT_GIL(status = tn_stream_wait(stream));
  return none_or_error(status);
}

PyObject *stream_is_done(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_stream *stream;
  return stream_convert(capsule, &stream) ? PyBool_FromLong(tn_stream_is_done(stream)) : NULL;
}

PyObject *stream_follow(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_stream *stream;
  tn_event *event;
  if (!PyArg_ParseTuple(args, "O&O&", stream_convert, &stream, event_convert, &event)) return NULL;
  return none_or_error(tn_stream_follow(stream, event));
}

static void destroy_event(PyObject *capsule) {
  tn_event_destroy(PyCapsule_GetPointer(capsule, EVENT));
}

PyObject *event_create(PyObject *Py_UNUSED(module), PyObject *device) {
  tn_device *handle;
  if (!device_convert(device, &handle)) return NULL;
  tn_event *event;
  tn_status status = tn_event_create(handle, &event);
  run_deferred();
  PyObject *capsule = succeeded(status) ? PyCapsule_New(event, EVENT, destroy_event) : NULL;
  if (!capsule) tn_event_destroy(event);
  return capsule;
}

PyObject *event_record(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_event *event;
  tn_stream *stream;
  if (!PyArg_ParseTuple(args, "O&O&", event_convert, &event, stream_convert, &stream)) return NULL;
  return none_or_error(tn_event_record(event, stream));
}

PyObject *event_wait(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_event *event;
  if (!event_convert(capsule, &event)) return NULL;
  tn_status status;
  WITHOUT_GIL(status = tn_event_wait(event));
  return none_or_error(status);
}

PyObject *event_is_done(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_event *event;
  return event_convert(capsule, &event) ? PyBool_FromLong(tn_event_is_done(event)) : NULL;
}

PyObject *event_seconds(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_event *start, *end;
  if (!PyArg_ParseTuple(args, "O&O&", event_convert, &start, event_convert, &end)) return NULL;
  double seconds;
  tn_status status;
  WITHOUT_GIL(status = tn_event_get_seconds(start, end, &seconds));
  run_deferred();
  return succeeded(status) ? PyFloat_FromDouble(seconds) : NULL;
}
