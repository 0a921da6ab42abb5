// Engines, as capsules. A call holds its capsule, so closing an engine in one thread cannot pull
// it from under another.
#include "native.h"

static const char CAPSULE[] = "tenon.engine";

static void destroy(PyObject *capsule) {
  tn_engine *engine = engine_from_python(capsule);
  WITHOUT_GIL(tn_engine_destroy(engine));
  run_deferred();
}

tn_engine *engine_from_python(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE); }

PyObject *engine_to_python(tn_status status, tn_engine *engine) {
  run_deferred();
  bool is_made = succeeded(status) && !PyErr_Occurred();
  PyObject *capsule = is_made ? PyCapsule_New(engine, CAPSULE, destroy) : NULL;
  if (!capsule) tn_engine_destroy(engine);
  return capsule;
}

PyObject *engine_load(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *source;
  Py_ssize_t size;
  int is_path, ignore_kernels;
  tn_load_options options = {.struct_size = sizeof options};
  if (!PyArg_ParseTuple(args, "y#pyip", &source, &size, &is_path, &options.device, &options.threads,
                        &ignore_kernels) ||
      !follow_log_level())
    return NULL;
  options.ignore_kernels = ignore_kernels;
  tn_engine *engine;
  tn_status status;
  WITHOUT_GIL(status = is_path
                           ? tn_engine_load(source, &options, &engine)
                           : tn_engine_load_from_memory(source, (size_t)size, &options, &engine));
  return engine_to_python(status, engine);
}

static PyObject *write_file(tn_status (*write)(const tn_engine *, const char *), PyObject *args) {
  PyObject *capsule;
  const char *path;
  if (!PyArg_ParseTuple(args, "Oy", &capsule, &path)) return NULL;
  const tn_engine *engine = engine_from_python(capsule);
  if (!engine) return NULL;
  tn_status status;
  WITHOUT_GIL(status = write(engine, path));
  return none_or_error(status);
}

PyObject *engine_save(PyObject *Py_UNUSED(module), PyObject *args) {
  return write_file(tn_engine_save, args);
}

PyObject *engine_export(PyObject *Py_UNUSED(module), PyObject *args) {
  return write_file(tn_engine_export, args);
}

static PyObject *bytes_from(tn_status (*write)(const tn_engine *, tn_buffer **),
                            PyObject *capsule) {
  const tn_engine *engine = engine_from_python(capsule);
  if (!engine) return NULL;
  tn_buffer *buffer;
  tn_status status;
  WITHOUT_GIL(status = write(engine, &buffer));
  return bytes_or_error(status, buffer);
}

PyObject *engine_serialize(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return bytes_from(tn_engine_save_to_memory, capsule);
}

PyObject *engine_describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return bytes_from(tn_engine_describe, capsule);
}

PyObject *engine_device(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const tn_engine *engine = engine_from_python(capsule);
  return engine ? text_to_python(tn_device_name(tn_engine_device(engine))) : NULL;
}

static PyObject *shape_with_names(const tn_tensor_info *info) {
  PyObject *axes = PyTuple_New(info->shape.rank);
  for (int i = 0; axes && i < info->shape.rank; i++) {
    int64_t size = info->shape.dims[i];
    PyObject *axis =
        size == TN_DYNAMIC ? text_to_python(info->axis_names[i]) : PyLong_FromLongLong(size);
    if (!axis || PyTuple_SetItem(axes, i, axis)) Py_CLEAR(axes);
  }
  return axes;
}

static PyObject *list_tensors(const tn_engine *engine, size_t count,
                              const tn_tensor_info *(*get)(const tn_engine *, size_t)) {
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    const tn_tensor_info *info = get(engine, i);
    PyObject *row = Py_BuildValue("NsN", text_to_python(info->name), tn_type_name(info->type),
                                  shape_with_names(info));
    if (!row || PyList_SetItem(list, (Py_ssize_t)i, row)) Py_CLEAR(list);
  }
  return list;
}

PyObject *engine_tensors(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const tn_engine *engine = engine_from_python(capsule);
  if (!engine) return NULL;
  return Py_BuildValue("NN", list_tensors(engine, tn_engine_input_count(engine), tn_engine_input),
                       list_tensors(engine, tn_engine_output_count(engine), tn_engine_output));
}
