// Tenon: an inference engine for NVIDIA GPUs and CPUs.
//
// Conventions:
// - A function that can fail returns a tn_status: NULL, or an error that the caller destroys.
//   A refused call launches nothing, and its handles stay usable.
// - Results come last, as `out_*`. A handle that arrives that way is the caller's to destroy.
//   Every `destroy` accepts NULL. Other pointers are borrowed for the length of the call.
// - Handles keep alive whatever they need, so they may be destroyed in any order.
// - A struct that starts with `struct_size` may grow in later releases. Zero is the default of
//   every other field, and TN_WITH fills such a struct in place.
// - Engines, devices, buffers, streams and events may be shared between threads. A context serves
//   one thread at a time.
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32)
#define TN_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define TN_EXPORT __attribute__((visibility("default")))
#else
#define TN_EXPORT
#endif

// Windows needs no mark on a function that is imported, so one header serves both libraries.
#if defined(_WIN32) && !defined(TN_BUILDING)
#define TN_API
#else
#define TN_API TN_EXPORT
#endif

#define TN_VERSION "0.1.0"

// A pointer to a filled struct: TN_WITH(tn_build_options, .precision = TN_PRECISION_FP16).
#define TN_WITH(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})

// The release of the library in use, which may be later than TN_VERSION.
TN_API const char *tn_version(void);

// ---- Errors and the log ----

typedef struct tn_failure *tn_status;

typedef enum tn_code {
  TN_OK = 0,
  TN_INVALID_ARGUMENT = 1,  // A name, shape, buffer, option or input value does not fit.
  TN_INVALID_FORMAT = 2,    // A model or an engine is malformed or damaged.
  TN_UNSUPPORTED = 3,       // Valid, but beyond this release or one of its limits.
  TN_OUT_OF_MEMORY = 4,
  TN_FILE_ERROR = 5,
  TN_UNAVAILABLE = 6,  // A GPU, the driver or NVRTC is missing, or was lost to a fork.
  TN_BUSY = 7,         // Another thread is using the context.
  TN_CANCELLED = 8,    // The progress callback returned false.
  TN_DEVICE_ERROR = 9,
  TN_INTERNAL = 10,      // A bug in Tenon.
  TN_PLUGIN_ERROR = 11,  // A plugin has failed, or broken its contract.
} tn_code;

TN_API tn_code tn_status_code(tn_status status);
// Lives as long as the status. Empty for success.
TN_API const char *tn_status_message(tn_status status);
TN_API void tn_status_destroy(tn_status status);

typedef enum tn_severity {
  TN_LOG_ERROR = 1,  // Every error that a call returns.
  TN_LOG_WARNING = 2,
  TN_LOG_INFO = 3,
  TN_LOG_VERBOSE = 4,
} tn_severity;

typedef void (*tn_log_fn)(void *user, tn_severity severity, const char *message);

// Sends the process's messages, from errors down to `level`, to `log`. Without one, Tenon is
// silent. `log` runs on the thread that called Tenon, possibly on several at once.
TN_API void tn_log_set(tn_log_fn log, void *user, tn_severity level);

// ---- Types and shapes ----

// Numbered as in ONNX.
typedef enum tn_type {
  TN_TYPE_UNSPECIFIED = 0,
  TN_FLOAT32 = 1,
  TN_UINT8 = 2,
  TN_INT8 = 3,
  TN_UINT16 = 4,
  TN_INT16 = 5,
  TN_INT32 = 6,
  TN_INT64 = 7,
  TN_BOOL = 9,
  TN_FLOAT16 = 10,
  TN_FLOAT64 = 11,
  TN_UINT32 = 12,
  TN_UINT64 = 13,
  TN_BFLOAT16 = 16,
} tn_type;

// As NumPy spells it, such as "float32". "unknown" for a number that is not listed above.
TN_API const char *tn_type_name(tn_type type);
// Bytes in one element. 0 for a number that is not listed above.
TN_API size_t tn_type_size(tn_type type);

#define TN_MAX_RANK 16
#define TN_DYNAMIC (-1)  // In an engine's shapes: an axis that is not known until a run.

typedef struct tn_shape {
  int rank;
  int64_t dims[TN_MAX_RANK];
} tn_shape;

// The size of a dense tensor. Refuses dynamic axes and sizes that overflow.
TN_API tn_status tn_shape_bytes(const tn_shape *shape, tn_type type, size_t *out_bytes);

// ---- Devices ----

typedef struct tn_device tn_device;

// `name` is "cpu", "cuda", "cuda:N", or "auto" (also NULL): the first GPU, or else the CPU.
// "current" is for programs that use CUDA themselves: the GPU that this thread has chosen, as with
// cudaSetDevice, and the CPU only if there is no driver.
// Only needed to make buffers or streams before there is an engine; see tn_engine_device.
TN_API tn_status tn_device_open(const char *name, tn_device **out_device);
TN_API void tn_device_destroy(tn_device *device);
// "cpu" or "cuda:N".
TN_API const char *tn_device_name(const tn_device *device);
// In bytes. The CPU's is the machine's physical memory.
TN_API tn_status tn_device_get_memory(tn_device *device, size_t *out_free, size_t *out_total);
// Waits for all the work on a GPU, other libraries' included.
TN_API tn_status tn_device_wait(tn_device *device);

// ---- Streams ----

// A queue of copies and runs. On the CPU, each is complete when its call returns.
typedef struct tn_stream tn_stream;

TN_API tn_status tn_stream_create(tn_device *device, tn_stream **out_stream);
// Uses a cudaStream_t or CUstream, which must outlive the result. NULL is CUDA's default stream.
TN_API tn_status tn_stream_wrap(tn_device *device, void *handle, tn_stream **out_stream);
// Waits for the work that Tenon queued on it.
TN_API void tn_stream_destroy(tn_stream *stream);
// The cudaStream_t, or NULL on the CPU.
TN_API void *tn_stream_handle(const tn_stream *stream);
TN_API tn_status tn_stream_wait(tn_stream *stream);
// Whether tn_stream_wait would return at once.
TN_API bool tn_stream_is_done(tn_stream *stream);

// A point in a stream's work. One that has never been recorded is done.
typedef struct tn_event tn_event;

TN_API tn_status tn_event_create(tn_device *device, tn_event **out_event);
TN_API void tn_event_destroy(tn_event *event);
// Moves the event to the end of what is now queued on `stream`.
TN_API tn_status tn_event_record(tn_event *event, tn_stream *stream);
TN_API tn_status tn_event_wait(tn_event *event);
// Whether tn_event_wait would return at once.
TN_API bool tn_event_is_done(tn_event *event);
// Waits for two recorded events, and gives the time from one to the other.
TN_API tn_status tn_event_get_seconds(tn_event *start, tn_event *end, double *out_seconds);
// Puts the stream's later work after the point where `event` is now. The host does not wait.
TN_API tn_status tn_stream_follow(tn_stream *stream, tn_event *event);

// ---- Buffers ----

// Memory that knows its size. Queued work holds its buffers, and work on different streams that
// shares a buffer happens in the order in which it was queued.
typedef struct tn_buffer tn_buffer;

// On the CPU, all three are ordinary memory.
typedef enum tn_place {
  TN_PLACE_DEVICE = 1,
  TN_PLACE_PINNED = 2,  // Host memory that a GPU can copy without making the host wait.
  TN_PLACE_HOST = 3,    // Ordinary memory. It belongs to no device, so `device` may be NULL.
} tn_place;

TN_API tn_status tn_buffer_create(tn_device *device, tn_place place, size_t bytes,
                                  tn_buffer **out_buffer);

typedef void (*tn_release_fn)(void *user);

// Uses the caller's memory. A GPU's or pinned memory is measured through the driver, now and at
// every use. If the call succeeds, `release` (optional) is called once nothing needs the memory.
TN_API tn_status tn_buffer_wrap(tn_device *device, tn_place place, void *data, size_t bytes,
                                tn_release_fn release, void *user, tn_buffer **out_buffer);
// For a bare pointer into a GPU's or pinned memory: wraps all from there to the end of its
// allocation, as the driver knows it. The CPU has no driver to ask, and refuses.
TN_API tn_status tn_buffer_wrap_pointer(tn_device *device, void *data, tn_buffer **out_buffer);
TN_API void tn_buffer_destroy(tn_buffer *buffer);
TN_API void *tn_buffer_data(const tn_buffer *buffer);
TN_API size_t tn_buffer_size(const tn_buffer *buffer);
TN_API tn_place tn_buffer_place(const tn_buffer *buffer);

// Copies between a buffer and host memory, after the queued work that uses the buffer, and waits.
// Reading what a failed run should have written returns that run's error.
TN_API tn_status tn_buffer_write(tn_buffer *buffer, size_t offset, const void *from, size_t bytes);
TN_API tn_status tn_buffer_read(tn_buffer *buffer, size_t offset, void *to, size_t bytes);

// Queues a copy on `stream`. Waits if `stream` is NULL or either side is ordinary host memory.
TN_API tn_status tn_buffer_copy(tn_buffer *to, size_t to_offset, tn_buffer *from,
                                size_t from_offset, size_t bytes, tn_stream *stream);
// Repeats `value` `count` times, as an integer of `width` bytes (1, 2 or 4) to which the memory is
// aligned. Waits if `stream` is NULL or the buffer is in host memory.
TN_API tn_status tn_buffer_fill(tn_buffer *buffer, size_t offset, uint32_t value, size_t width,
                                size_t count, tn_stream *stream);

// For an output whose run was given up before it was queued: until the next write, reading the
// buffer fails with `reason`, as after a failed run.
TN_API tn_status tn_buffer_invalidate(tn_buffer *buffer, const char *reason);

// ---- Engines ----

typedef struct tn_engine tn_engine;

// How a GPU computes float32 tensors. Inputs and outputs keep their types, sums stay in float32,
// and the CPU always computes in float32.
typedef enum tn_precision {
  TN_PRECISION_TF32 = 0,  // Products on tensor cores, from operands with 10-bit mantissas.
  TN_PRECISION_FP32 = 1,
  TN_PRECISION_FP16 = 2,  // Weights and activations are stored as float16.
} tn_precision;

typedef struct tn_named_shape {
  const char *name;  // May be NULL if the model has one input.
  tn_shape shape;
} tn_named_shape;

typedef struct tn_metadata {
  const char *key, *value;
} tn_metadata;

// Called as a phase ("compiling", "tuning") advances. Returning false cancels the build.
typedef bool (*tn_progress_fn)(void *user, const char *phase, size_t done, size_t total);

typedef struct tn_build_options {
  size_t struct_size;
  const char *device;  // As for tn_device_open.
  int threads;         // Of the CPU. 0: as many as the process may use.
  tn_precision precision;

  // Shapes to tune for; other shapes still run. An input's nth shape goes with the other inputs'
  // nth, or with their last if they have fewer.
  const tn_named_shape *shapes;
  size_t shape_count;
  // Optional bounds: a run outside them is refused.
  const tn_named_shape *min_shapes;
  size_t min_shape_count;
  const tn_named_shape *max_shapes;
  size_t max_shape_count;

  // Any of the model's tensors, or a Caffe network's layers, to be the outputs in place of the
  // model's own.
  const char *const *outputs;
  size_t output_count;

  size_t workspace;  // Scratch bytes that one step may use. 0: 1 GiB.

  // Also compiles kernels for this kind of GPU ("sm_87"), which need not be present.
  const char *target;

  // Stored in the engine, and reported by tn_engine_describe.
  const tn_metadata *metadata;
  size_t metadata_count;

  tn_progress_fn progress;
  void *progress_user;

  // Makes the first axis of the inputs dynamic where the exporter fixed it. Refuses, and names the
  // node, if the model depends on that size.
  bool free_batch;

  // Nodes that compute and store their results in float32, whatever the precision. So does what
  // carries those results on, as far as the next convolution or matrix product.
  const char *const *keep_fp32;
  size_t keep_fp32_count;

  // A run in which a Loop goes on after this many iterations is refused. 0: no limit.
  size_t loop_limit;

  // For a Caffe network, its caffemodel: a file, or else bytes in memory.
  const char *weights_path;
  const void *weights_data;
  size_t weights_bytes;
} tn_build_options;

typedef struct tn_load_options {
  size_t struct_size;
  const char *device;
  int threads;
  // Stored kernels are code. For a file that is not trusted, set this to compile them anew.
  bool ignore_kernels;
} tn_load_options;

// Builds from an ONNX model or a Caffe prototxt. `options` may be NULL. An ONNX model with external
// weights needs a path.
TN_API tn_status tn_engine_build(const char *path, const tn_build_options *options,
                                 tn_engine **out_engine);
TN_API tn_status tn_engine_build_from_memory(const void *model, size_t bytes,
                                             const tn_build_options *options,
                                             tn_engine **out_engine);

TN_API tn_status tn_engine_load(const char *path, const tn_load_options *options,
                                tn_engine **out_engine);
TN_API tn_status tn_engine_load_from_memory(const void *data, size_t bytes,
                                            const tn_load_options *options, tn_engine **out_engine);
// Whether a file that starts with these bytes (16 are enough) is meant for tn_engine_load.
TN_API bool tn_engine_recognize(const void *data, size_t bytes);

// Replaces `path` only once the new file is whole and on the disk.
TN_API tn_status tn_engine_save(const tn_engine *engine, const char *path);
TN_API tn_status tn_engine_save_to_memory(const tn_engine *engine, tn_buffer **out_buffer);

// Writes the engine's graph and weights as a standard ONNX model, as safely as tn_engine_save.
// Refuses, and names, nodes that have no standard form, such as a plugin's.
TN_API tn_status tn_engine_export(const tn_engine *engine, const char *path);
TN_API tn_status tn_engine_export_to_memory(const tn_engine *engine, tn_buffer **out_buffer);

TN_API void tn_engine_destroy(tn_engine *engine);

// Lives as long as the engine.
TN_API tn_device *tn_engine_device(const tn_engine *engine);

// Owned by the engine. Later releases may add fields at the end.
typedef struct tn_tensor_info {
  const char *name;
  size_t index;
  tn_type type;
  tn_shape shape;                       // TN_DYNAMIC where an axis varies.
  const char *axis_names[TN_MAX_RANK];  // The model's names for dynamic axes, or NULL.
} tn_tensor_info;

TN_API size_t tn_engine_input_count(const tn_engine *engine);
TN_API size_t tn_engine_output_count(const tn_engine *engine);
// NULL past the last.
TN_API const tn_tensor_info *tn_engine_input(const tn_engine *engine, size_t index);
TN_API const tn_tensor_info *tn_engine_output(const tn_engine *engine, size_t index);
// Here and for contexts, `name` may be NULL where the engine has just one input or output.
TN_API tn_status tn_engine_find_input(const tn_engine *engine, const char *name,
                                      const tn_tensor_info **out_info);
TN_API tn_status tn_engine_find_output(const tn_engine *engine, const char *name,
                                       const tn_tensor_info **out_info);

// Settings, tensors, and the steps, tactics and memory for each tuned shape, as JSON in a host
// buffer. A NUL follows the text, outside the buffer's size.
TN_API tn_status tn_engine_describe(const tn_engine *engine, tn_buffer **out_json);
// The CPU, GPUs, driver and NVRTC, with what is missing and how to get it. JSON, as above.
TN_API tn_status tn_system_describe(tn_buffer **out_json);

// ---- Contexts ----

// The bindings and working memory for running an engine.
typedef struct tn_context tn_context;

// Where a tensor is. Memory that is not on the engine's device, not dense or not aligned to 16
// bytes is copied on the way. Unless an input's binding has a shape, a run that would ignore
// samples which the last copy wrote to its buffer is refused.
typedef struct tn_binding {
  size_t struct_size;
  tn_buffer *buffer;
  size_t offset;           // Of the first element, in bytes.
  tn_type type;            // What the buffer holds, if stated. It must be the tensor's type.
  const tn_shape *shape;   // Optional. Sets an input's shape; must equal an output's.
  const int64_t *strides;  // In elements, for each axis of `shape`. NULL: dense, row-major.
} tn_binding;

TN_API tn_status tn_context_create(tn_engine *engine, tn_context **out_context);
// Waits for the context's queued runs.
TN_API void tn_context_destroy(tn_context *context);

// Needed for inputs with dynamic axes, unless their bindings give the shape.
TN_API tn_status tn_context_set_input_shape(tn_context *context, const char *name,
                                            const tn_shape *shape);
// The shape that follows from the present input shapes. An axis that depends on data is TN_DYNAMIC
// until a run with those, and then has that run's size, even if its buffer was refused as too
// short.
TN_API tn_status tn_context_get_output_shape(tn_context *context, const char *name,
                                             tn_shape *out_shape);

// A binding holds its buffer and lasts until it is replaced. NULL unbinds.
TN_API tn_status tn_context_bind_input(tn_context *context, const char *name,
                                       const tn_binding *binding);
// Tenon allocates unbound outputs on the engine's device.
TN_API tn_status tn_context_bind_output(tn_context *context, const char *name,
                                        const tn_binding *binding);

// Runs and waits.
TN_API tn_status tn_context_run(tn_context *context);
// Queues a run on `stream`, or on the context's own if that is NULL. A context's runs happen in
// the order in which they were queued. Waits only if a binding is ordinary host memory, or if the
// engine has branches, loops, operators or plugins on the host, or shapes that depend on data.
TN_API tn_status tn_context_enqueue(tn_context *context, tn_stream *stream);
// Waits for the queued runs, and reports an error that one of them met.
TN_API tn_status tn_context_wait(tn_context *context);

// Runs one step at a time beside a float32 reference on the CPU, with guards round each tensor, and
// reports the first step that overflows, drifts or writes outside. Such a step is not a failure of
// the call, but the outputs then mean nothing. Slow. JSON, as from tn_engine_describe.
TN_API tn_status tn_context_check(tn_context *context, tn_buffer **out_json);

// Runs, and reports each step's time and work. That takes as long as some dozens of runs. JSON, as
// from tn_engine_describe.
TN_API tn_status tn_context_profile(tn_context *context, tn_buffer **out_json);

// The buffer that the latest run writes this output to. If Tenon allocated it, later runs leave
// it alone for as long as the caller keeps it.
TN_API tn_status tn_context_get_output(tn_context *context, const char *name,
                                       tn_buffer **out_buffer);

#ifdef __cplusplus
}
#endif

#endif  // TENON_TENON_H
