// Building: Python's options as a tn_build_options. Its texts are borrowed from the arguments,
// which are bytes in tuples, so nothing can change them while the GIL is released.
#include "native.h"

typedef struct {
  PyObject *callback;                  // Or None.
  PyObject *type, *value, *traceback;  // The exception that cancelled the build.
} progress;

static bool advance(PyObject *callback, const char *phase, size_t done, size_t total) {
  if (PyErr_CheckSignals()) return false;
  if (callback == Py_None) return true;
  PyObject *returned =
      PyObject_CallFunction(callback, "snn", phase, (Py_ssize_t)done, (Py_ssize_t)total);
  Py_XDECREF(returned);
  return !PyErr_Occurred();
}

// Also the chance, during a long build, to log and to notice Ctrl-C. An exception belongs to a
// thread, and this may not be the caller's, so it is put aside.
static bool report_progress(void *user, const char *phase, size_t done, size_t total) {
  progress *state = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  run_deferred();
  if (!state->type && !advance(state->callback, phase, done, total) && !state->type)
    PyErr_Fetch(&state->type, &state->value, &state->traceback);
  PyErr_Clear();
  bool goes_on = !state->type;
  PyGILState_Release(gil);
  return goes_on;
}

static bool read_shape(PyObject *item, void *out) {
  tn_named_shape *named = out;
  PyObject *dims;
  return PyArg_ParseTuple(item, "yO", &named->name, &dims) &&
         shape_from_python(dims, &named->shape);
}

bool read_name(PyObject *item, void *out) { return (*(const char **)out = PyBytes_AsString(item)); }

static bool read_metadata(PyObject *item, void *out) {
  tn_metadata *entry = out;
  return PyArg_ParseTuple(item, "yy", &entry->key, &entry->value);
}

void *read_list(PyObject *tuple, size_t item_size, bool (*read)(PyObject *, void *),
                size_t *out_count) {
  Py_ssize_t count = PyErr_Occurred() ? -1 : PyTuple_Size(tuple);
  if (count < 0) return NULL;
  char *items = PyMem_Malloc((size_t)count * item_size);
  if (!items) return PyErr_NoMemory();
  for (Py_ssize_t i = 0; i < count; i++)
    if (!read(PyTuple_GetItem(tuple, i), items + (size_t)i * item_size)) break;
  *out_count = (size_t)count;
  return items;
}

// `model` is a network, or else bytes: a file's contents or its path.
static PyObject *build(PyObject *model, bool is_path, tn_build_options options,
                       PyObject *callback) {
  tn_network *network = NULL;
  char *source = NULL;
  Py_ssize_t size = 0;
  if (PyBytes_Check(model) ? PyBytes_AsStringAndSize(model, &source, &size)
                           : !network_convert(model, &network))
    return NULL;
  progress state = {callback};
  options.progress = report_progress;
  options.progress_user = &state;
  tn_engine *engine;
  tn_status status;
  WITHOUT_GIL(status = network ? tn_engine_build_from_network(network, &options, &engine)
                       : is_path
                           ? tn_engine_build(source, &options, &engine)
                           : tn_engine_build_from_memory(source, (size_t)size, &options, &engine));
  PyErr_Restore(state.type, state.value, state.traceback);
  return engine_to_python(status, engine);
}

PyObject *engine_build(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
  static char *names[] = {"source",   "is_path",    "device",          "threads",   "precision",
                          "shapes",   "min_shapes", "max_shapes",      "outputs",   "workspace",
                          "target",   "metadata",   "free_batch",      "keep_fp32", "loop_limit",
                          "progress", "weights",    "weights_is_path", NULL};
  const char *weights;
  Py_ssize_t weights_size, workspace, loop_limit;
  int is_path, weights_is_path, precision, free_batch;
  PyObject *source, *shapes, *least, *most, *outputs, *target, *metadata, *kept, *callback;
  tn_build_options o = {.struct_size = sizeof o};
  if (!PyArg_ParseTupleAndKeywords(
          args, keywords, "OpyiiOOOOnOOpOnOz#p", names, &source, &is_path, &o.device, &o.threads,
          &precision, &shapes, &least, &most, &outputs, &workspace, &target, &metadata, &free_batch,
          &kept, &loop_limit, &callback, &weights, &weights_size, &weights_is_path) ||
      !follow_log_level())
    return NULL;
  o.precision = (tn_precision)precision;
  o.workspace = (size_t)workspace;
  o.free_batch = free_batch;
  o.loop_limit = (size_t)loop_limit;
  o.weights_path = weights_is_path ? weights : NULL;
  o.weights_data = weights_is_path ? NULL : weights;
  o.weights_bytes = weights_is_path ? 0 : (size_t)weights_size;
  o.target = target == Py_None ? NULL : PyBytes_AsString(target);
  o.shapes = read_list(shapes, sizeof *o.shapes, read_shape, &o.shape_count);
  o.min_shapes = read_list(least, sizeof *o.min_shapes, read_shape, &o.min_shape_count);
  o.max_shapes = read_list(most, sizeof *o.max_shapes, read_shape, &o.max_shape_count);
  o.outputs = read_list(outputs, sizeof *o.outputs, read_name, &o.output_count);
  o.metadata = read_list(metadata, sizeof *o.metadata, read_metadata, &o.metadata_count);
  o.keep_fp32 = read_list(kept, sizeof *o.keep_fp32, read_name, &o.keep_fp32_count);
  PyObject *engine = PyErr_Occurred() ? NULL : build(source, is_path, o, callback);
  const void *lists[] = {o.shapes, o.min_shapes, o.max_shapes, o.outputs, o.metadata, o.keep_fp32};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) PyMem_Free((void *)lists[i]);
  return engine;
}
