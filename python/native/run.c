// A run: bind the caller's arrays, run, collect the results, and unbind. A dense NumPy array of
// the right type is bound here; for anything else the context's Exchange says where it is.
#include "native.h"

typedef struct {
  context *context;
  tn_stream *stream;  // NULL on the CPU.
  bool waits;
  bool has_device_tensor;
} run;

static const char *role_of(const ports *list) { return list->are_outputs ? "output" : "input"; }

static bool set_binding(const run *r, const ports *list, const port *to,
                        const tn_binding *binding) {
  tn_context *handle = r->context->handle;
  return succeeded(list->are_outputs ? tn_context_bind_output(handle, to->info->name, binding)
                                     : tn_context_bind_input(handle, to->info->name, binding));
}

// Takes over the binding's buffer.
static bool bind_wrapped(const run *r, const ports *list, const port *to, tn_binding *binding) {
  bool is_bound = set_binding(r, list, to, binding);
  tn_buffer_destroy(binding->buffer);
  return is_bound;
}

// The array's __array_struct__, or NULL, perhaps without an exception, if it is not that simple.
static PyObject *struct_if_plain(const port *to, bool is_output) {
  if ((PyObject *)Py_TYPE(to->given) != imports.ndarray) return NULL;
  PyObject *dtype = PyObject_GetAttr(to->given, imports.dtype_name);
  bool has_type = dtype && PyObject_RichCompareBool(dtype, to->dtype, Py_EQ) == 1;
  Py_XDECREF(dtype);
  PyObject *capsule = has_type ? PyObject_GetAttr(to->given, imports.array_struct_name) : NULL;
  const array_struct *array = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  int needed = ARRAY_DENSE | (is_output ? ARRAY_WRITABLE : 0);
  if (!array || (array->flags & needed) != needed || array->rank > TN_MAX_RANK) Py_CLEAR(capsule);
  return capsule;
}

static bool bind_plain(const run *r, const ports *list, const port *to, const array_struct *array) {
  tn_shape shape = {.rank = array->rank};
  size_t bytes = (size_t)array->item_size;
  for (int axis = 0; axis < array->rank; axis++) {
    shape.dims[axis] = array->dims[axis];
    bytes *= (size_t)array->dims[axis];
  }
  tn_binding binding = {.struct_size = sizeof binding, .shape = &shape};
  return wrap_owned(role_of(list), to->info->name, to->given, NULL, TN_PLACE_HOST, array->data,
                    bytes, &binding.buffer) &&
         bind_wrapped(r, list, to, &binding);
}

static bool follow_producer(const run *r, PyObject *handle) {
  if (handle == Py_None) return true;
  context *self = r->context;
  tn_stream *producer = context_stream(self, handle);
  return producer &&
         (self->event ||
          succeeded(tn_event_create(tn_engine_device(self->engine), &self->event))) &&
         succeeded(tn_event_record(self->event, producer)) &&
         succeeded(tn_stream_follow(r->stream, self->event));
}

// `memory` is a tenon._arrays.Memory.
static bool bind_memory(run *r, const ports *list, const port *to, PyObject *memory) {
  PyObject *owner, *start, *dims, *steps, *producer;
  int place;
  Py_ssize_t bytes, offset;
  tn_shape shape, strides;
  if (!PyArg_ParseTuple(memory, "OiOnnOOO", &owner, &place, &start, &bytes, &offset, &dims, &steps,
                        &producer) ||
      !shape_from_python(dims, &shape) || !shape_from_python(steps, &strides) ||
      !follow_producer(r, producer))
    return false;
  void *data = PyLong_AsVoidPtr(start);
  if (PyErr_Occurred()) return false;
  r->has_device_tensor |= place == TN_PLACE_DEVICE;
  tn_binding binding = {.struct_size = sizeof binding,
                        .offset = (size_t)offset,
                        .shape = &shape,
                        .strides = strides.rank ? strides.dims : NULL};
  return wrap_owned(role_of(list), to->info->name, owner, tn_engine_device(r->context->engine),
                    (tn_place)place, data, (size_t)bytes, &binding.buffer) &&
         bind_wrapped(r, list, to, &binding);
}

static PyObject *stream_to_python(const run *r) {
  return PyLong_FromVoidPtr(tn_stream_handle(r->stream));
}

static bool bind_other(run *r, const ports *list, const port *to) {
  PyObject *found =
      PyObject_CallMethod(r->context->exchange, "locate", "OniN", to->given,
                          (Py_ssize_t)to->info->index, list->are_outputs, stream_to_python(r));
  if (!found) return false;
  // An earlier result is bound by its own buffer, which orders this run after the one that wrote
  // it.
  const result *own = tensor_result(found);
  r->has_device_tensor |= own != NULL;
  bool is_bound =
      own ? set_binding(r, list, to,
                        TN_WITH(tn_binding, .buffer = own->buffer, .shape = &own->shape))
          : bind_memory(r, list, to, found);
  Py_DECREF(found);
  return is_bound;
}

static bool is_span(PyObject *given) {
  return PyTuple_CheckExact(given) && PyTuple_Size(given) == 3 &&
         tensor_result(PyTuple_GetItem(given, 0));
}

// A Span of tenon.compat: bytes of no type, which have a shape only if it states one.
static bool bind_span(run *r, const ports *list, const port *to) {
  PyObject *dims = PyTuple_GetItem(to->given, 2);
  tn_shape shape;
  tn_binding binding = {.struct_size = sizeof binding,
                        .buffer = tensor_result(PyTuple_GetItem(to->given, 0))->buffer,
                        .offset = PyLong_AsSize_t(PyTuple_GetItem(to->given, 1)),
                        .shape = dims == Py_None ? NULL : &shape};
  if (PyErr_Occurred() || (binding.shape && !shape_from_python(dims, &shape))) return false;
  r->has_device_tensor |= r->context->is_on_gpu;
  return set_binding(r, list, to, &binding);
}

static bool bind_port(run *r, const ports *list, const port *to) {
  if (is_span(to->given)) return bind_span(r, list, to);
  PyObject *capsule = struct_if_plain(to, list->are_outputs);
  if (!capsule) return !PyErr_Occurred() && bind_other(r, list, to);
  bool is_bound = bind_plain(r, list, to, PyCapsule_GetPointer(capsule, NULL));
  Py_DECREF(capsule);
  return is_bound;
}

// Tenon words the refusal, with the real names and the nearest.
static bool check_name(const run *r, const ports *list, PyObject *name) {
  PyObject *bytes = PyObject_CallMethod(r->context->exchange, "encode_name", "(O)", name);
  if (!bytes) return false;
  const tn_tensor_info *info;
  const tn_engine *engine = r->context->engine;
  const char *text = PyBytes_AsString(bytes);
  bool is_known = succeeded(list->are_outputs ? tn_engine_find_output(engine, text, &info)
                                              : tn_engine_find_input(engine, text, &info));
  Py_DECREF(bytes);
  return is_known;
}

static bool check_names(const run *r, const ports *list, PyObject *arrays) {
  PyObject *names = PyDict_Keys(arrays);
  bool are_known = names != NULL;
  for (Py_ssize_t i = 0; are_known && i < PyList_Size(names); i++)
    are_known = check_name(r, list, PyList_GetItem(names, i));
  Py_XDECREF(names);
  return are_known;
}

// An input that is left out stays unbound, and the run then names all that are missing.
static bool bind_dict(run *r, ports *list, PyObject *arrays) {
  Py_ssize_t found = 0;
  for (size_t i = 0; i < list->count; i++) {
    port *to = &list->items[i];
    to->given = PyDict_GetItemWithError(arrays, to->name);
    if (!to->given && PyErr_Occurred()) return false;
    Py_XINCREF(to->given);
    found += to->given != NULL;
  }
  if (found != PyDict_Size(arrays) && !check_names(r, list, arrays)) return false;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].given && !bind_port(r, list, &list->items[i])) return false;
  return true;
}

static bool bind_all(run *r, ports *list, PyObject *arrays) {
  if (PyDict_CheckExact(arrays)) return bind_dict(r, list, arrays);
  if (arrays == Py_None && list->are_outputs) return true;
  PyObject *dict =
      PyObject_CallMethod(r->context->exchange, "to_dict", "Oi", arrays, list->are_outputs);
  bool are_bound = dict && bind_dict(r, list, dict);
  Py_XDECREF(dict);
  return are_bound;
}

// A queued run holds its own buffers, and the next run must not find these.
static void unbind_all(const run *r, ports *list) {
  for (size_t i = 0; i < list->count; i++) {
    port *to = &list->items[i];
    if (to->given) set_binding(r, list, to, NULL);
    Py_CLEAR(to->given);
  }
}

static tn_status launch(const run *r) {
  tn_context *handle = r->context->handle;
  if (r->waits && !r->has_device_tensor) return tn_context_run(handle);
  tn_status status = tn_context_enqueue(handle, r->stream);
  return status || !r->waits ? status : tn_context_wait(handle);
}

// Only now is every shape known, since some depend on the data.
static PyObject *take_output(const run *r, const port *from) {
  const context *self = r->context;
  tn_shape shape;
  tn_buffer *buffer;
  if (!succeeded(tn_context_get_output_shape(self->handle, from->info->name, &shape)) ||
      !succeeded(tn_context_get_output(self->handle, from->info->name, &buffer)))
    return NULL;
  PyObject *tensor = tensor_create(buffer, self->is_on_gpu, from->info->type, &shape);
  if (!tensor) return NULL;
  PyObject *array =
      r->has_device_tensor
          ? PyObject_CallMethod(self->exchange, "device_array", "OON", tensor, from->dtype,
                                r->waits ? Py_BuildValue("") : stream_to_python(r))
          : tensor_to_numpy(tensor);
  Py_DECREF(tensor);
  return array;
}

static PyObject *collect(const run *r) {
  const ports *outputs = &r->context->outputs;
  PyObject *results = PyDict_New();
  for (size_t i = 0; results && i < outputs->count; i++) {
    const port *from = &outputs->items[i];
    Py_XINCREF(from->given);
    PyObject *array = from->given ? from->given : take_output(r, from);
    if (!array || PyDict_SetItem(results, from->name, array)) Py_CLEAR(results);
    Py_XDECREF(array);
  }
  return results;
}

static PyObject *bind_and_run(run *r, PyObject *inputs, PyObject *out, PyObject *stream) {
  context *self = r->context;
  if (self->is_on_gpu && !(r->stream = context_stream(self, stream))) return NULL;
  if (!bind_all(r, &self->inputs, inputs) || !bind_all(r, &self->outputs, out)) return NULL;
  tn_status status;
  WITHOUT_GIL(status = launch(r));
  return succeeded(status) ? collect(r) : NULL;
}

static PyObject *finish(const run *r, PyObject *results) {
  unbind_all(r, &r->context->inputs);
  unbind_all(r, &r->context->outputs);
  if (PyErr_Occurred()) Py_CLEAR(results);
  return context_leave(r->context, results);
}

PyObject *context_submit(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule, *inputs, *out, *stream, *waits;
  if (!PyArg_UnpackTuple(args, "submit", 5, 5, &capsule, &inputs, &out, &stream, &waits))
    return NULL;
  run r = {.context = context_enter(capsule), .waits = waits == Py_True};
  if (!r.context) return NULL;
  return finish(&r, bind_and_run(&r, inputs, out, stream));
}

static PyObject *bind_and_report(run *r, PyObject *inputs, bool checks) {
  context *self = r->context;
  if (self->is_on_gpu) r->stream = context_stream(self, Py_None);
  if (!bind_all(r, &self->inputs, inputs)) return NULL;
  tn_buffer *json = NULL;
  tn_status status = NULL;
  // The tensors' producers have been told this stream, and a report's run is on another.
  if (r->stream) WITHOUT_GIL(status = tn_stream_wait(r->stream));
  if (!status)
    WITHOUT_GIL(status = (checks ? tn_context_check : tn_context_profile)(self->handle, &json));
  return bytes_or_error(status, json);
}

PyObject *context_report(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule, *inputs;
  int checks;
  if (!PyArg_ParseTuple(args, "OOp", &capsule, &inputs, &checks)) return NULL;
  run r = {.context = context_enter(capsule), .waits = true};
  return r.context ? finish(&r, bind_and_report(&r, inputs, checks)) : NULL;
}
