// The module's table, and the conversions that its parts share.
#include "native.h"

struct imports imports;

PyObject *text_to_python(const char *text) {
  if (!text) Py_RETURN_NONE;
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *integers_to_python(const int64_t *values, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) {
    PyObject *value = PyLong_FromLongLong(values[i]);
    if (!value || PyTuple_SetItem(tuple, i, value)) Py_CLEAR(tuple);
  }
  return tuple;
}

bool shape_from_python(PyObject *tuple, tn_shape *out_shape) {
  Py_ssize_t rank = PyTuple_Size(tuple);
  if (rank < 0) return false;
  if (rank > TN_MAX_RANK) return refuse(TN_UNSUPPORTED, "a shape has too many axes");
  out_shape->rank = (int)rank;
  for (int axis = 0; axis < rank; axis++) {
    out_shape->dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(tuple, axis));
    if (PyErr_Occurred()) return false;
  }
  return true;
}

int address_convert(PyObject *integer, void **out_address) {
  *out_address = PyLong_AsVoidPtr(integer);
  return !PyErr_Occurred();
}

bool refuse(tn_code code, const char *message) {
  PyObject *error = PyObject_CallFunction(imports.error_for_code, "iy", (int)code, message);
  if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return false;
}

bool succeeded(tn_status status) {
  if (!status) return true;
  // An exception that a callback raised is the cause, and the status only its echo.
  if (!PyErr_Occurred()) refuse(tn_status_code(status), tn_status_message(status));
  tn_status_destroy(status);
  return false;
}

PyObject *none_or_error(tn_status status) {
  run_deferred();
  if (!succeeded(status)) return NULL;
  Py_RETURN_NONE;
}

PyObject *bytes_or_error(tn_status status, tn_buffer *buffer) {
  run_deferred();
  if (!succeeded(status)) return NULL;
  PyObject *bytes =
      PyBytes_FromStringAndSize(tn_buffer_data(buffer), (Py_ssize_t)tn_buffer_size(buffer));
  tn_buffer_destroy(buffer);
  return bytes;
}

static PyObject *import_from(const char *module_name, const char *name) {
  PyObject *module = PyImport_ImportModule(module_name);
  PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return found;
}

static bool import_all(void) {
  return (imports.error_for_code = import_from("tenon._errors", "error_for_code")) &&
         (imports.log = import_from("tenon._log", "emit")) &&
         (imports.is_verbose = import_from("tenon._log", "is_verbose")) &&
         (imports.ndarray = import_from("numpy", "ndarray")) &&
         (imports.asarray = import_from("numpy", "asarray")) &&
         (imports.dtype_name = PyUnicode_InternFromString("dtype")) &&
         (imports.array_struct_name = PyUnicode_InternFromString("__array_struct__"));
}

// _native.pyi has their signatures.
static PyMethodDef functions[] = {
    {"build", (PyCFunction)(void (*)(void))engine_build, METH_VARARGS | METH_KEYWORDS},
    {"load", engine_load, METH_VARARGS},
    {"save", engine_save, METH_VARARGS},
    {"export", engine_export, METH_VARARGS},
    {"serialize", engine_serialize, METH_O},
    {"describe", engine_describe, METH_O},
    {"device", engine_device, METH_O},
    {"tensors", engine_tensors, METH_O},
    {"create_network", network_create, METH_VARARGS},
    {"load_network", network_load, METH_VARARGS},
    {"network_ports", network_ports, METH_O},
    {"describe_network", network_describe, METH_O},
    {"find_tensor", network_find, METH_VARARGS},
    {"define_tensor", network_define, METH_VARARGS},
    {"add_node", network_add_node, METH_VARARGS},
    {"rename_tensor", network_rename, METH_VARARGS},
    {"open_device", device_open, METH_VARARGS},
    {"device_name", device_name, METH_O},
    {"device_memory", device_memory, METH_O},
    {"wait_for_device", device_wait, METH_O},
    {"describe_system", system_describe, METH_NOARGS},
    {"open_stream", stream_open, METH_VARARGS},
    {"wait_for_stream", stream_wait, METH_O},
    {"stream_is_done", stream_is_done, METH_O},
    {"follow", stream_follow, METH_VARARGS},
    {"create_event", event_create, METH_O},
    {"record", event_record, METH_VARARGS},
    {"wait_for_event", event_wait, METH_O},
    {"event_is_done", event_is_done, METH_O},
    {"seconds_between", event_seconds, METH_VARARGS},
    {"allocate", memory_allocate, METH_VARARGS},
    {"wrap_pointer", memory_wrap_pointer, METH_VARARGS},
    {"wrap_host", memory_wrap_host, METH_VARARGS},
    {"copy", memory_copy, METH_VARARGS},
    {"fill", memory_fill, METH_VARARGS},
    {"invalidate", memory_invalidate, METH_VARARGS},
    {"create_context", context_create, METH_VARARGS},
    {"set_input_shape", context_set_input_shape, METH_VARARGS},
    {"output_shape", context_output_shape, METH_VARARGS},
    {"submit", context_submit, METH_VARARGS},
    {"report", context_report, METH_VARARGS},
    {"wait", context_wait, METH_O},
    {"register_plugin", plugin_register, METH_VARARGS},
    {"load_plugin", plugin_load, METH_VARARGS},
    {"close_plugin", plugin_close, METH_O},
    {"read_dlpack", dlpack_read, METH_O},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._native", .m_size = -1,
                                 .m_methods = functions};

// Python 3.8's PyMODINIT_FUNC does not make the symbol visible.
TN_API PyObject *PyInit__native(void);

PyObject *PyInit__native(void) {
  PyObject *module = import_all() ? PyModule_Create(&definition) : NULL;
  if (module && (!tensor_type_add(module) || PyModule_AddIntMacro(module, TN_MAX_RANK) ||
                 PyModule_AddStringConstant(module, "VERSION", tn_version())))
    Py_CLEAR(module);
  return module;
}
