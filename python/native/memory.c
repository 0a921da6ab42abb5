// Memory for tenon.compat. Python sees a buffer as a tensor of bytes.
#include "native.h"

static int buffer_convert(PyObject *tensor, tn_buffer **out_buffer) {
  const result *shared = tensor_result(tensor);
  *out_buffer = shared ? shared->buffer : NULL;
  return shared || refuse(TN_INTERNAL, "memory must be a tensor");
}

// Ends a call that makes a buffer. Takes over `status` and `buffer`.
static PyObject *buffer_to_python(tn_status status, const tn_device *device, tn_buffer *buffer) {
  run_deferred();
  if (!succeeded(status)) return NULL;
  bool is_on_gpu =
      tn_buffer_place(buffer) == TN_PLACE_DEVICE && strcmp(tn_device_name(device), "cpu") != 0;
  tn_shape shape = {1, {(int64_t)tn_buffer_size(buffer)}};
  return tensor_create(buffer, is_on_gpu, TN_UINT8, &shape);
}

PyObject *memory_allocate(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_device *device;
  int place;
  Py_ssize_t bytes;
  if (!PyArg_ParseTuple(args, "O&in", device_convert, &device, &place, &bytes)) return NULL;
  tn_buffer *buffer;
  tn_status status;
  WITHOUT_GIL(status = tn_buffer_create(device, (tn_place)place, (size_t)bytes, &buffer));
  return buffer_to_python(status, device, buffer);
}

PyObject *memory_wrap_pointer(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_device *device;
  void *data;
  if (!PyArg_ParseTuple(args, "O&O&", device_convert, &device, address_convert, &data)) return NULL;
  tn_buffer *buffer;
  tn_status status = tn_buffer_wrap_pointer(device, data, &buffer);
  return buffer_to_python(status, device, buffer);
}

PyObject *memory_wrap_host(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_device *device;
  void *data;
  Py_ssize_t bytes;
  PyObject *pinned;
  if (!PyArg_ParseTuple(args, "O&O&nO", device_convert, &device, address_convert, &data, &bytes,
                        &pinned))
    return NULL;
  tn_buffer *buffer;
  tn_place place = pinned == Py_None ? TN_PLACE_HOST : TN_PLACE_PINNED;
  return wrap_owned("argument", "host", pinned, device, place, data, (size_t)bytes, &buffer)
             ? buffer_to_python(NULL, device, buffer)
             : NULL;
}

PyObject *memory_copy(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_buffer *to, *from;
  Py_ssize_t to_offset, from_offset, bytes;
  tn_stream *stream;
  if (!PyArg_ParseTuple(args, "O&nO&nnO&", buffer_convert, &to, &to_offset, buffer_convert, &from,
                        &from_offset, &bytes, stream_convert, &stream))
    return NULL;
  tn_status status;
  WITHOUT_GIL(status = tn_buffer_copy(to, (size_t)to_offset, from, (size_t)from_offset,
                                      (size_t)bytes, stream));
  return none_or_error(status);
}

PyObject *memory_fill(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_buffer *buffer;
  Py_ssize_t offset, width, count;
  unsigned value;
  tn_stream *stream;
  if (!PyArg_ParseTuple(args, "O&nInnO&", buffer_convert, &buffer, &offset, &value, &width, &count,
                        stream_convert, &stream))
    return NULL;
  tn_status status;
  WITHOUT_GIL(
      status = tn_buffer_fill(buffer, (size_t)offset, value, (size_t)width, (size_t)count, stream));
  return none_or_error(status);
}

PyObject *memory_invalidate(PyObject *Py_UNUSED(module), PyObject *args) {
  tn_buffer *buffer;
  const char *reason;
  if (!PyArg_ParseTuple(args, "O&y", buffer_convert, &buffer, &reason)) return NULL;
  return none_or_error(tn_buffer_invalidate(buffer, reason));
}
