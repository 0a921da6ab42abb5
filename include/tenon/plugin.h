// Plugins: operators that a user adds to Tenon, or puts in place of its own. See docs/plugins.md.
//
// A plugin's whole state is its node's attributes and inputs, weights included. The engine stores
// those and hands them to every call, so a plugin has nothing to save. The helpers here are inline,
// so a library of plugins need not link libtenon.
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- What a plugin is given ----

// Dense, row-major, aligned to 16 bytes, and of the model's own type whatever the precision.
typedef struct tn_plugin_tensor {
  tn_type type;  // TN_TYPE_UNSPECIFIED for an optional input that is left out.
  tn_shape shape;
  int64_t count;  // Of its elements. TN_DYNAMIC while a size is not known.
  void *data;     // An input must not be written.
} tn_plugin_tensor;

// One of the four pointers is set, to `count` items in host memory.
typedef struct tn_plugin_attribute {
  const char *name;
  bool is_list;
  size_t count;
  const int64_t *ints;
  const float *floats;
  const char *const *strings;
  const tn_plugin_tensor *tensor;
} tn_plugin_attribute;

// Valid until the function returns. Later releases may add fields at the end.
typedef struct tn_plugin_call {
  size_t struct_size;
  void *user;        // From the definition.
  const char *node;  // Its name.
  const tn_plugin_attribute *attributes;
  size_t attribute_count;
  const tn_plugin_tensor *inputs;
  size_t input_count;
  tn_plugin_tensor *outputs;
  size_t output_count;

  // These two are for the shape rule to set.
  size_t workspace_bytes;
  int64_t cuda_threads;  // For `cuda_source`. 0: one for each element of the first output.

  void *workspace;  // Scratch memory beside the tensors, which may hold anything.
  void *cache;      // For `create_cache` to set.
  int gpu;       // The ordinal of the GPU that computes the node, whose context is current; or -1.
  void *stream;  // The cudaStream_t, for `cuda`.

  char error[512];  // See tn_plugin_error.
} tn_plugin_call;

// Returns NULL, or a message that outlives the function: a literal, or from tn_plugin_error. It
// runs on the thread that called Tenon, possibly on several at once, and must not throw.
typedef const char *(*tn_plugin_fn)(tn_plugin_call *call);

// ---- What a plugin is ----

typedef struct tn_plugin_definition {
  size_t struct_size;
  const char *domain;  // Of ONNX nodes, or "caffe" for layers. NULL or "": ONNX's own operators.
  const char *name;    // The node's op_type, or the layer's type.
  // A build takes the newest that is not above the model's version of the domain; for Caffe, the
  // newest. An engine then needs exactly that one. 0: 1.
  int64_t version;

  // The shape rule: checks the inputs, and sets the type and shape of each output, which start as
  // those of the first input. Only constant inputs have `data`, on the host. It is called at build
  // and load, when a size that only a run can tell is negative, and then with each run's sizes.
  // Copy a negative size or compute with it, but do not compare it. NULL: outputs stay as they are.
  tn_plugin_fn shapes;

  // The ways to compute, of which there must be one. Each writes every element of every output.
  tn_plugin_fn cpu;
  // Only queues work on `stream`: under a caller's capture it cannot wait or allocate.
  tn_plugin_fn cuda;
  // In place of `cuda`: defines `__device__ void compute(int64_t index, inputs..., outputs...)`.
  const char *cuda_source;

  // Optional. Called for each node when an engine is built or loaded, with the attributes and with
  // inputs as for the shape rule. All the engine's runs share the cache, and it is never saved.
  tn_plugin_fn create_cache;
  tn_release_fn destroy_cache;

  void *user;
  tn_release_fn release;  // Optional. Called with `user` once nothing needs the plugin.
} tn_plugin_definition;

// What a library of plugins defines: its nth plugin, or NULL past the last.
TN_EXPORT const tn_plugin_definition *tn_plugin_library(size_t index);

// ---- Registering ----

// Plugins that every build and load in the process can use until this is destroyed. They hide
// earlier ones of the same domain, name and version. An engine keeps those that it uses.
typedef struct tn_plugin tn_plugin;

// Copies the definition and its texts. If the call fails, `release` is not called.
TN_API tn_status tn_plugin_register(const tn_plugin_definition *definition, tn_plugin **out_plugin);
// Registers all the plugins of a shared library, which then stays loaded.
TN_API tn_status tn_plugin_load(const char *path, tn_plugin **out_plugin);
TN_API void tn_plugin_destroy(tn_plugin *plugin);

// ---- Helpers for a plugin's functions ----

// Makes the call fail, with a message as from printf, and returns that.
#if defined(__GNUC__)
__attribute__((format(printf, 2, 3)))
#endif
static inline const char *
tn_plugin_error(tn_plugin_call *call, const char *format, ...) {
  va_list tn_values;
  va_start(tn_values, format);
  vsnprintf(call->error, sizeof call->error, format, tn_values);
  va_end(tn_values);
  return call->error;
}

// NULL if the node has no such attribute.
static inline const tn_plugin_attribute *tn_plugin_find(const tn_plugin_call *call,
                                                        const char *name) {
  for (size_t i = 0; i < call->attribute_count; i++)
    if (strcmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  return NULL;
}

// These three give `fallback` for an attribute that is absent. One of another kind fails the call.

static inline int64_t tn_plugin_int(tn_plugin_call *call, const char *name, int64_t fallback) {
  const tn_plugin_attribute *found = tn_plugin_find(call, name);
  if (found && found->ints && found->count == 1) return found->ints[0];
  if (found) tn_plugin_error(call, "attribute '%s' must be one integer", name);
  return fallback;
}

static inline float tn_plugin_float(tn_plugin_call *call, const char *name, float fallback) {
  const tn_plugin_attribute *found = tn_plugin_find(call, name);
  if (found && found->floats && found->count == 1) return found->floats[0];
  if (found && found->ints && found->count == 1) return (float)found->ints[0];
  if (found) tn_plugin_error(call, "attribute '%s' must be one number", name);
  return fallback;
}

static inline const char *tn_plugin_string(tn_plugin_call *call, const char *name,
                                           const char *fallback) {
  const tn_plugin_attribute *found = tn_plugin_find(call, name);
  if (found && found->strings && found->count == 1) return found->strings[0];
  if (found) tn_plugin_error(call, "attribute '%s' must be one string", name);
  return fallback;
}

#ifdef __cplusplus
}
#endif

#endif  // TENON_PLUGIN_H
