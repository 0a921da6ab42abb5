// The extension module: handles, the path of a run, and the structs that Python cannot read.
// What to accept, and how to word a refusal, is decided in the Python sources.
//
// A function that returns bool or a pointer fails by setting a Python exception.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tenon/network.h"

// For every call that may take long or wait.
#define WITHOUT_GIL(statement)                         \
  do {                                                 \
    PyThreadState *thread_state = PyEval_SaveThread(); \
    statement;                                         \
    PyEval_RestoreThread(thread_state);                \
  } while (0)

// ---- module.c ----

// Python objects that the module looks up once.
extern struct imports {
  PyObject *error_for_code, *log, *is_verbose, *ndarray, *asarray;
  PyObject *dtype_name, *array_struct_name;
} imports;

// Raises a failure as a tenon.Error, and destroys it.
bool succeeded(tn_status status);
// Raises the tenon.Error for `code`, and returns false.
bool refuse(tn_code code, const char *message);
// Ends a call that has no result.
PyObject *none_or_error(tn_status status);
// Ends a call whose result is in a host buffer. Takes over both arguments.
PyObject *bytes_or_error(tn_status status, tn_buffer *buffer);

// Bytes that are not UTF-8, which a model's names may hold, survive the round trip.
PyObject *text_to_python(const char *text);
PyObject *integers_to_python(const int64_t *values, int count);
bool shape_from_python(PyObject *tuple, tn_shape *out_shape);
// For "O&" in PyArg_ParseTuple, as are the other functions named `convert`.
int address_convert(PyObject *integer, void **out_address);

// ---- deferred.c ----

// A reference to `owner` that Tenon can hold, and end with drop_later on any thread.
void *hold_owner(PyObject *owner);
PyObject *owner_of(const void *hold);
void drop_later(void *hold);
// Wraps memory that `owner` keeps alive, and holds `owner` for as long as Tenon needs the memory.
// A refusal names the tensor, by its `role` and `name`.
bool wrap_owned(const char *role, const char *name, PyObject *owner, tn_device *device,
                tn_place place, void *data, size_t bytes, tn_buffer **out_buffer);
// Tells Tenon whether the logger wants verbose messages, which cost time to format.
bool follow_log_level(void);
// Logs the messages, and drops the owners, that Tenon's callbacks have left. Keeps an exception.
void run_deferred(void);

// ---- engine.c and build.c ----

tn_engine *engine_from_python(PyObject *capsule);
// Ends a call that makes an engine. Takes over both arguments.
PyObject *engine_to_python(tn_status status, tn_engine *engine);

// Reads a tuple into an array for PyMem_Free. Does nothing once an exception is set, so that calls
// can be chained.
void *read_list(PyObject *tuple, size_t item_size, bool (*read)(PyObject *, void *),
                size_t *out_count);
bool read_name(PyObject *item, void *out);

PyObject *engine_build(PyObject *module, PyObject *args, PyObject *keywords);
PyObject *engine_load(PyObject *module, PyObject *args);
PyObject *engine_save(PyObject *module, PyObject *args);
PyObject *engine_export(PyObject *module, PyObject *args);
PyObject *engine_serialize(PyObject *module, PyObject *capsule);
PyObject *engine_describe(PyObject *module, PyObject *capsule);
PyObject *engine_device(PyObject *module, PyObject *capsule);
PyObject *engine_tensors(PyObject *module, PyObject *capsule);

// ---- network.c ----

int network_convert(PyObject *capsule, tn_network **out_network);

PyObject *network_create(PyObject *module, PyObject *args);
PyObject *network_load(PyObject *module, PyObject *args);
PyObject *network_ports(PyObject *module, PyObject *capsule);
PyObject *network_describe(PyObject *module, PyObject *capsule);
PyObject *network_find(PyObject *module, PyObject *args);
PyObject *network_define(PyObject *module, PyObject *args);
PyObject *network_add_node(PyObject *module, PyObject *args);
PyObject *network_rename(PyObject *module, PyObject *args);

// ---- device.c ----

int device_convert(PyObject *capsule, tn_device **out_device);

PyObject *device_open(PyObject *module, PyObject *args);
PyObject *device_name(PyObject *module, PyObject *capsule);
PyObject *device_memory(PyObject *module, PyObject *capsule);
PyObject *device_wait(PyObject *module, PyObject *capsule);
PyObject *system_describe(PyObject *module, PyObject *unused);

// ---- stream.c ----

int stream_convert(PyObject *capsule, tn_stream **out_stream);

PyObject *stream_open(PyObject *module, PyObject *args);
PyObject *stream_wait(PyObject *module, PyObject *capsule);
PyObject *stream_is_done(PyObject *module, PyObject *capsule);
PyObject *stream_follow(PyObject *module, PyObject *args);
PyObject *event_create(PyObject *module, PyObject *device);
PyObject *event_record(PyObject *module, PyObject *args);
PyObject *event_wait(PyObject *module, PyObject *capsule);
PyObject *event_is_done(PyObject *module, PyObject *capsule);
PyObject *event_seconds(PyObject *module, PyObject *args);

// ---- memory.c ----

PyObject *memory_allocate(PyObject *module, PyObject *args);
PyObject *memory_wrap_pointer(PyObject *module, PyObject *args);
PyObject *memory_wrap_host(PyObject *module, PyObject *args);
PyObject *memory_copy(PyObject *module, PyObject *args);
PyObject *memory_fill(PyObject *module, PyObject *args);
PyObject *memory_invalidate(PyObject *module, PyObject *args);

// ---- plugin.c ----

PyObject *plugin_register(PyObject *module, PyObject *args);
PyObject *plugin_load(PyObject *module, PyObject *args);
PyObject *plugin_close(PyObject *module, PyObject *capsule);

// ---- tensor.c ----

// A result's memory. DLPack's consumers let go of it on any thread, even after Python has ended,
// so it is counted apart from the Python object.
typedef struct {
  _Atomic size_t refs;
  tn_buffer *buffer;
  bool is_on_gpu;
  tn_type type;
  tn_shape shape;
} result;

void result_release(result *shared);

// What NumPy's __array_struct__ points to.
typedef struct {
  int two, rank;
  char kind;
  int item_size, flags;
  Py_ssize_t *dims, *strides;
  void *data;
  PyObject *fields;
} array_struct;

enum {
  ARRAY_DENSE = 0x1,
  ARRAY_ALIGNED = 0x100,
  ARRAY_NATIVE_ORDER = 0x200,
  ARRAY_WRITABLE = 0x400,
};

bool tensor_type_add(PyObject *module);
// Takes over `buffer`, even on failure.
PyObject *tensor_create(tn_buffer *buffer, bool is_on_gpu, tn_type type, const tn_shape *shape);
// NULL, without an exception, if `object` is not a tensor.
result *tensor_result(PyObject *object);
// A NumPy array: of the tensor's own memory if that is the host's, or else of a copy.
PyObject *tensor_to_numpy(PyObject *self);

// ---- dlpack.c ----

PyObject *dlpack_read(PyObject *module, PyObject *capsule);
PyObject *dlpack_export(PyObject *tensor, PyObject *args);

// ---- context.c and run.c ----

typedef struct {
  const tn_tensor_info *info;
  PyObject *name, *dtype;
  PyObject *given;  // The caller's array, during a run.
} port;

typedef struct {
  size_t count;
  port *items;
  bool are_outputs;
} ports;

typedef struct {
  tn_context *handle;
  tn_engine *engine;  // The handle keeps it alive.
  bool is_on_gpu;
  bool is_busy;  // A run is several calls, and other threads get the GIL between them.
  ports inputs, outputs;
  PyObject *exchange;  // A tenon._arrays.Exchange.
  // On a GPU: the context's own stream, and then the callers'. They are kept because destroying
  // one waits for its work.
  tn_stream **streams;
  size_t stream_count;
  tn_event *event;  // Puts a run after the stream that writes a tensor. Made when first needed.
} context;

// The context in `capsule`, marked as busy until context_leave, which passes `returned` on.
context *context_enter(PyObject *capsule);
PyObject *context_leave(context *self, PyObject *returned);
// The stream with this handle, or the context's own for None.
tn_stream *context_stream(context *self, PyObject *handle);

PyObject *context_create(PyObject *module, PyObject *args);
PyObject *context_wait(PyObject *module, PyObject *capsule);
PyObject *context_set_input_shape(PyObject *module, PyObject *args);
PyObject *context_output_shape(PyObject *module, PyObject *args);
PyObject *context_submit(PyObject *module, PyObject *args);
PyObject *context_report(PyObject *module, PyObject *args);
