// Networks, as capsules.
#include "native.h"

static const char CAPSULE[] = "tenon.network";

int network_convert(PyObject *capsule, tn_network **out_network) {
  return (*out_network = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void destroy(PyObject *capsule) {
  tn_network_destroy(PyCapsule_GetPointer(capsule, CAPSULE));
}

// Takes over both arguments.
static PyObject *network_to_python(tn_status status, tn_network *network) {
  run_deferred();
  PyObject *capsule = succeeded(status) ? PyCapsule_New(network, CAPSULE, destroy) : NULL;
  if (!capsule) tn_network_destroy(network);
  return capsule;
}

PyObject *network_create(PyObject *Py_UNUSED(module), PyObject *args) {
  int opset;
  if (!PyArg_ParseTuple(args, "i", &opset)) return NULL;
  tn_network *network;
  tn_status status = tn_network_create(opset, &network);
  return network_to_python(status, network);
}

PyObject *network_load(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *source, *weights;
  Py_ssize_t size, weights_size;
  int is_path, weights_is_path;
  if (!PyArg_ParseTuple(args, "y#pz#p", &source, &size, &is_path, &weights, &weights_size,
                        &weights_is_path) ||
      !follow_log_level())
    return NULL;
  const tn_build_options *options = weights_is_path
                                        ? TN_WITH(tn_build_options, .weights_path = weights)
                                        : TN_WITH(tn_build_options, .weights_data = weights,
                                                  .weights_bytes = (size_t)weights_size);
  tn_network *network;
  tn_status status;
  WITHOUT_GIL(status = is_path
                           ? tn_network_load(source, options, &network)
                           : tn_network_load_from_memory(source, (size_t)size, options, &network));
  return network_to_python(status, network);
}

static PyObject *list_names(const tn_network *network,
                            const char *(*get)(const tn_network *, size_t)) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && get(network, i); i++) {
    PyObject *name = text_to_python(get(network, i));
    if (!name || PyList_Append(list, name)) Py_CLEAR(list);
    Py_XDECREF(name);
  }
  return list;
}

PyObject *network_ports(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_network *network;
  if (!network_convert(capsule, &network)) return NULL;
  return Py_BuildValue("NN", list_names(network, tn_network_input),
                       list_names(network, tn_network_output));
}

PyObject *network_describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tn_network *network;
  tn_buffer *json;
  if (!network_convert(capsule, &network)) return NULL;
  tn_status status = tn_network_describe(network, &json);
  return bytes_or_error(status, json);
}

PyObject *network_find(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_network *network;
  const char *name;
  if (!PyArg_ParseTuple(args, "O&y", network_convert, &network, &name)) return NULL;
  tn_type type;
  tn_shape shape;
  tn_status status = tn_network_find(network, name, &type, &shape);
  run_deferred();
  if (!succeeded(status)) return NULL;
  return Py_BuildValue("sN", tn_type_name(type), integers_to_python(shape.dims, shape.rank));
}

PyObject *network_define(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_network *network;
  const char *name, *data;
  int type;
  PyObject *dims;
  Py_ssize_t bytes;
  tn_shape shape;
  if (!PyArg_ParseTuple(args, "O&yiOz#", network_convert, &network, &name, &type, &dims, &data,
                        &bytes) ||
      !shape_from_python(dims, &shape))
    return NULL;
  return none_or_error(
      data ? tn_network_add_constant(network, name, (tn_type)type, &shape, data, (size_t)bytes)
           : tn_network_set_input(network, name, (tn_type)type, &shape));
}

static bool read_attribute(PyObject *item, void *out) {
  tn_plugin_attribute *attribute = out;
  *attribute = (tn_plugin_attribute){.count = 1};
  int kind, is_list;
  const char *data;
  Py_ssize_t bytes;
  if (!PyArg_ParseTuple(item, "yCpy#", &attribute->name, &kind, &is_list, &data, &bytes))
    return false;
  attribute->is_list = is_list;
  if (kind == 'i') attribute->ints = (const void *)data;
  if (kind == 'f') attribute->floats = (const void *)data;
  if (kind != 's')
    attribute->count = (size_t)bytes / (kind == 'i' ? sizeof(int64_t) : sizeof(float));
  return true;
}

// A text is given by the address of a pointer to it, so the pointers need an array of their own.
static bool read_text(PyObject *item, void *out) {
  return (*(const char **)out = PyBytes_AsString(PyTuple_GetItem(item, 3)));
}

PyObject *network_add_node(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_network *network;
  tn_network_node node = {.struct_size = sizeof node};
  PyObject *inputs, *outputs, *given;
  if (!PyArg_ParseTuple(args, "O&yyOOO", network_convert, &network, &node.name, &node.op_type,
                        &inputs, &outputs, &given))
    return NULL;
  node.inputs = read_list(inputs, sizeof *node.inputs, read_name, &node.input_count);
  node.outputs = read_list(outputs, sizeof *node.outputs, read_name, &node.output_count);
  tn_plugin_attribute *attributes =
      read_list(given, sizeof *attributes, read_attribute, &node.attribute_count);
  const char **texts = read_list(given, sizeof *texts, read_text, &node.attribute_count);
  for (size_t i = 0; !PyErr_Occurred() && i < node.attribute_count; i++)
    if (!attributes[i].ints && !attributes[i].floats) attributes[i].strings = &texts[i];
  node.attributes = attributes;
  PyObject *returned = PyErr_Occurred() ? NULL : none_or_error(tn_network_add_node(network, &node));
  const void *lists[] = {node.inputs, node.outputs, attributes, texts};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) PyMem_Free((void *)lists[i]);
  return returned;
}

PyObject *network_rename(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_network *network;
  const char *name, *new_name;
  if (!PyArg_ParseTuple(args, "O&yy", network_convert, &network, &name, &new_name)) return NULL;
  return none_or_error(tn_network_rename(network, name, new_name));
}
