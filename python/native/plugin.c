// Plugins. Their tensors cross as copies, since Python may keep an array, as a traceback does, for
// longer than Tenon keeps the memory.
#include "tenon/plugin.h"

#include "native.h"

static const char CAPSULE[] = "tenon.plugin";

// The type's name, the sizes, and the bytes or None. None for an input that is left out.
static PyObject *tensor_to_python(const tn_plugin_tensor *tensor, bool with_data) {
  if (!tensor->type) Py_RETURN_NONE;
  Py_ssize_t bytes = (Py_ssize_t)tensor->count * (Py_ssize_t)tn_type_size(tensor->type);
  return Py_BuildValue("sNy#", tn_type_name(tensor->type),
                       integers_to_python(tensor->shape.dims, tensor->shape.rank),
                       with_data ? tensor->data : NULL, bytes);
}

static PyObject *tensors_to_python(const tn_plugin_tensor *tensors, size_t count, bool with_data) {
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    PyObject *item = tensor_to_python(&tensors[i], with_data);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item)) Py_CLEAR(list);
  }
  return list;
}

static PyObject *item_to_python(const tn_plugin_attribute *attribute, size_t index) {
  if (attribute->ints) return PyLong_FromLongLong(attribute->ints[index]);
  if (attribute->floats) return PyFloat_FromDouble(attribute->floats[index]);
  if (attribute->strings) return text_to_python(attribute->strings[index]);
  return tensor_to_python(attribute->tensor, true);
}

static PyObject *value_to_python(const tn_plugin_attribute *attribute) {
  if (!attribute->is_list) return item_to_python(attribute, 0);
  PyObject *list = PyList_New((Py_ssize_t)attribute->count);
  for (size_t i = 0; list && i < attribute->count; i++) {
    PyObject *item = item_to_python(attribute, i);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item)) Py_CLEAR(list);
  }
  return list;
}

static PyObject *attributes_to_python(const tn_plugin_call *call) {
  PyObject *list = PyList_New((Py_ssize_t)call->attribute_count);
  for (size_t i = 0; list && i < call->attribute_count; i++) {
    const tn_plugin_attribute *attribute = &call->attributes[i];
    PyObject *name = text_to_python(attribute->name);
    PyObject *item = name ? Py_BuildValue("NN", name, value_to_python(attribute)) : NULL;
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item)) Py_CLEAR(list);
  }
  return list;
}

static tn_type type_named(const char *name) {
  for (int type = TN_FLOAT32; type <= TN_BFLOAT16; type++)
    if (strcmp(tn_type_name((tn_type)type), name) == 0) return (tn_type)type;
  return TN_TYPE_UNSPECIFIED;
}

static bool take_shapes(tn_plugin_call *call, PyObject *answer) {
  PyObject *outputs, *dims;
  long long threads;
  if (!PyArg_ParseTuple(answer, "OL", &outputs, &threads)) return false;
  call->cuda_threads = threads;
  for (size_t i = 0; i < call->output_count; i++) {
    const char *type;
    PyObject *output = PyList_GetItem(outputs, (Py_ssize_t)i);
    if (!output || !PyArg_ParseTuple(output, "sO", &type, &dims) ||
        !shape_from_python(dims, &call->outputs[i].shape))
      return false;
    call->outputs[i].type = type_named(type);
  }
  return true;
}

// The adapter has held each array to its output's type and shape.
static bool take_results(tn_plugin_call *call, PyObject *answer) {
  for (size_t i = 0; i < call->output_count; i++) {
    const tn_plugin_tensor *output = &call->outputs[i];
    PyObject *bytes = PyList_GetItem(answer, (Py_ssize_t)i);
    Py_ssize_t size = (Py_ssize_t)output->count * (Py_ssize_t)tn_type_size(output->type);
    if (!bytes || PyBytes_Size(bytes) != size) return false;
    memcpy(output->data, PyBytes_AsString(bytes), (size_t)size);
  }
  return true;
}

// Tenon calls a plugin on the thread that called Tenon, and never while an engine is destroyed.
// The adapter turns an exception into the bytes of a message.
static const char *call_adapter(tn_plugin_call *call, const char *method,
                                bool (*take)(tn_plugin_call *, PyObject *)) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *inputs = tensors_to_python(call->inputs, call->input_count, true);
  PyObject *outputs = inputs ? tensors_to_python(call->outputs, call->output_count, false) : NULL;
  PyObject *attributes = outputs ? attributes_to_python(call) : NULL;
  PyObject *answer = attributes ? PyObject_CallMethod(owner_of(call->user), method, "OOO", inputs,
                                                      outputs, attributes)
                                : NULL;
  if (answer && PyBytes_Check(answer))
    tn_plugin_error(call, "%s", PyBytes_AsString(answer));
  else if (!answer || !take(call, answer))
    tn_plugin_error(call, "its tensors could not be exchanged with Python");
  PyErr_Clear();
  Py_XDECREF(inputs);
  Py_XDECREF(outputs);
  Py_XDECREF(attributes);
  Py_XDECREF(answer);
  PyGILState_Release(gil);
  return NULL;
}

static const char *shapes(tn_plugin_call *call) {
  return call_adapter(call, "shapes", take_shapes);
}

static const char *cpu(tn_plugin_call *call) { return call_adapter(call, "cpu", take_results); }

// The capsule has no destructor: plugins stay registered until they are closed.
static PyObject *plugin_to_python(tn_status status, tn_plugin *plugin) {
  run_deferred();
  PyObject *capsule = succeeded(status) ? PyCapsule_New(plugin, CAPSULE, NULL) : NULL;
  if (!capsule) tn_plugin_destroy(plugin);
  return capsule;
}

PyObject *plugin_register(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_plugin_definition d = {.struct_size = sizeof d, .shapes = shapes, .release = drop_later};
  long long version;
  int has_cpu;
  PyObject *adapter, *source;
  if (!PyArg_ParseTuple(args, "yyLOpO", &d.domain, &d.name, &version, &adapter, &has_cpu,
                        &source) ||
      (source != Py_None && !(d.cuda_source = PyBytes_AsString(source))) ||
      !(d.user = hold_owner(adapter)))
    return NULL;
  d.version = version;
  d.cpu = has_cpu ? cpu : NULL;
  tn_plugin *plugin;
  tn_status status = tn_plugin_register(&d, &plugin);
  if (status) drop_later(d.user);
  return plugin_to_python(status, plugin);
}

PyObject *plugin_load(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *path;
  if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
  tn_plugin *plugin;
  tn_status status;
  WITHOUT_GIL(status = tn_plugin_load(path, &plugin));
  return plugin_to_python(status, plugin);
}

PyObject *plugin_close(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_plugin *plugin = PyCapsule_GetPointer(capsule, CAPSULE);
  if (!plugin) return NULL;
  tn_plugin_destroy(plugin);
  run_deferred();
  Py_RETURN_NONE;
}
