// Devices, as capsules.
#include "native.h"

static const char CAPSULE[] = "tenon.device";

int device_convert(PyObject *capsule, tn_device **out_device) {
  return (*out_device = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

// It is never closed.
PyObject *device_open(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *name;
  if (!PyArg_ParseTuple(args, "y", &name)) return NULL;
  tn_device *device;
  tn_status status;
  WITHOUT_GIL(status = tn_device_open(name, &device));
  run_deferred();
  return succeeded(status) ? PyCapsule_New(device, CAPSULE, NULL) : NULL;
}

PyObject *device_name(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_device *device;
  return device_convert(capsule, &device) ? text_to_python(tn_device_name(device)) : NULL;
}

PyObject *device_memory(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_device *device;
  if (!device_convert(capsule, &device)) return NULL;
  size_t available, total;
  tn_status status;
  WITHOUT_GIL(status = tn_device_get_memory(device, &available, &total));
  run_deferred();
  return succeeded(status) ? Py_BuildValue("nn", (Py_ssize_t)available, (Py_ssize_t)total) : NULL;
}

PyObject *device_wait(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_device *device;
  if (!device_convert(capsule, &device)) return NULL;
  tn_status status;
  WITHOUT_GIL(status = tn_device_wait(device));
  return none_or_error(status);
}

PyObject *system_describe(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  tn_buffer *json;
  tn_status status;
  WITHOUT_GIL(status = tn_system_describe(&json));
  return bytes_or_error(status, json);
}
