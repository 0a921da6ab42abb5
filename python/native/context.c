// A context's life and its streams. Runs are in run.c.
#include "native.h"

static const char CAPSULE[] = "tenon.context";

static void clear_ports(ports *list) {
  for (size_t i = 0; i < list->count; i++) {
    Py_XDECREF(list->items[i].name);
    Py_XDECREF(list->items[i].dtype);
  }
  free(list->items);
}

static void destroy_handles(context *self) {
  tn_context_destroy(self->handle);
  tn_event_destroy(self->event);
  for (size_t i = 0; i < self->stream_count; i++) tn_stream_destroy(self->streams[i]);
}

static void destroy(context *self) {
  WITHOUT_GIL(destroy_handles(self));
  run_deferred();
  clear_ports(&self->inputs);
  clear_ports(&self->outputs);
  Py_XDECREF(self->exchange);
  free(self->streams);
  free(self);
}

static void destroy_capsule(PyObject *capsule) { destroy(PyCapsule_GetPointer(capsule, CAPSULE)); }

// `infos` holds a TensorInfo for each of the engine's inputs, or outputs.
static bool fill_ports(const tn_engine *engine, PyObject *infos, bool are_outputs, ports *list) {
  size_t count = are_outputs ? tn_engine_output_count(engine) : tn_engine_input_count(engine);
  port *items = calloc(count + 1, sizeof *items);
  if (!items) return refuse(TN_OUT_OF_MEMORY, "out of memory");
  *list = (ports){count, items, are_outputs};
  for (size_t i = 0; i < count; i++) {
    PyObject *info = PyTuple_GetItem(infos, (Py_ssize_t)i);
    items[i].info = are_outputs ? tn_engine_output(engine, i) : tn_engine_input(engine, i);
    if (!info || !(items[i].name = PyObject_GetAttrString(info, "name")) ||
        !(items[i].dtype = PyObject_GetAttr(info, imports.dtype_name)))
      return false;
  }
  return true;
}

// Takes over `stream`, even on failure.
static bool keep_stream(context *self, tn_stream *stream) {
  tn_stream **grown = realloc(self->streams, (self->stream_count + 1) * sizeof *grown);
  if (!grown) {
    tn_stream_destroy(stream);
    return refuse(TN_OUT_OF_MEMORY, "out of memory");
  }
  self->streams = grown;
  self->streams[self->stream_count++] = stream;
  return true;
}

static bool create_handles(context *self) {
  tn_device *device = tn_engine_device(self->engine);
  self->is_on_gpu = strcmp(tn_device_name(device), "cpu") != 0;
  tn_status status;
  WITHOUT_GIL(status = tn_context_create(self->engine, &self->handle));
  if (!succeeded(status)) return false;
  // Producers of tensors must be told a stream, and the handle does not give its own away.
  tn_stream *own;
  return !self->is_on_gpu || (succeeded(tn_stream_create(device, &own)) && keep_stream(self, own));
}

PyObject *context_create(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *engine, *inputs, *outputs, *exchange;
  if (!PyArg_ParseTuple(args, "OOOO", &engine, &inputs, &outputs, &exchange)) return NULL;
  context *self = calloc(1, sizeof *self);
  if (!self) return PyErr_NoMemory();
  Py_INCREF(exchange);
  self->exchange = exchange;
  self->engine = engine_from_python(engine);
  bool is_made = self->engine && fill_ports(self->engine, inputs, false, &self->inputs) &&
                 fill_ports(self->engine, outputs, true, &self->outputs) && create_handles(self);
  PyObject *capsule = is_made ? PyCapsule_New(self, CAPSULE, destroy_capsule) : NULL;
  if (!capsule) destroy(self);
  return capsule;
}

tn_stream *context_stream(context *self, PyObject *handle) {
  if (handle == Py_None) return self->streams[0];
  void *address = PyLong_AsVoidPtr(handle);
  if (PyErr_Occurred()) return NULL;
  for (size_t i = 0; i < self->stream_count; i++)
    if (tn_stream_handle(self->streams[i]) == address) return self->streams[i];
  tn_stream *stream;
  bool is_kept = succeeded(tn_stream_wrap(tn_engine_device(self->engine), address, &stream)) &&
                 keep_stream(self, stream);
  return is_kept ? stream : NULL;
}

context *context_enter(PyObject *capsule) {
  context *self = PyCapsule_GetPointer(capsule, CAPSULE);
  if (!self || !follow_log_level()) return NULL;
  if (self->is_busy) {
    refuse(TN_BUSY,
           "the context is busy in another thread; give each thread its own, or use Engine.run");
    return NULL;
  }
  self->is_busy = true;
  return self;
}

PyObject *context_leave(context *self, PyObject *returned) {
  self->is_busy = false;
  run_deferred();
  return returned;
}

PyObject *context_wait(PyObject *Py_UNUSED(module), PyObject *capsule) {
  context *self = context_enter(capsule);
  if (!self) return NULL;
  tn_status status;
  WITHOUT_GIL(status = tn_context_wait(self->handle));
  return context_leave(self, succeeded(status) ? Py_BuildValue("") : NULL);
}

PyObject *context_set_input_shape(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule, *dims;
  const char *name;
  tn_shape shape;
  if (!PyArg_ParseTuple(args, "OyO", &capsule, &name, &dims) || !shape_from_python(dims, &shape))
    return NULL;
  context *self = context_enter(capsule);
  if (!self) return NULL;
  bool is_set = succeeded(tn_context_set_input_shape(self->handle, name, &shape));
  return context_leave(self, is_set ? Py_BuildValue("") : NULL);
}

PyObject *context_output_shape(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule;
  const char *name;
  if (!PyArg_ParseTuple(args, "Oy", &capsule, &name)) return NULL;
  context *self = context_enter(capsule);
  if (!self) return NULL;
  tn_shape shape;
  tn_status status;
  WITHOUT_GIL(status = tn_context_get_output_shape(self->handle, name, &shape));
  return context_leave(self, succeeded(status) ? integers_to_python(shape.dims, shape.rank) : NULL);
}
