// Networks: graphs of ONNX operators that a program makes or changes before it builds an engine.
//
// Tensors go by name. A refused call changes nothing. A network serves one thread at a time, and
// the engines that were built from it do not follow its later changes.
#ifndef TENON_NETWORK_H
#define TENON_NETWORK_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_network tn_network;

// An empty one, whose operators mean what they do in this version of ONNX's operator set.
TN_API tn_status tn_network_create(int64_t opset, tn_network **out_network);
// Reads a model as tn_engine_build does. Of `options`, only the outputs and the weights count.
TN_API tn_status tn_network_load(const char *path, const tn_build_options *options,
                                 tn_network **out_network);
TN_API tn_status tn_network_load_from_memory(const void *model, size_t bytes,
                                             const tn_build_options *options,
                                             tn_network **out_network);
TN_API void tn_network_destroy(tn_network *network);

// ---- Questions ----

// The name of the nth input, or of the model's own nth output. NULL past the last. It lives as
// long as the network.
TN_API const char *tn_network_input(const tn_network *network, size_t index);
TN_API const char *tn_network_output(const tn_network *network, size_t index);
// Any tensor's type and shape, with TN_DYNAMIC where an axis varies.
TN_API tn_status tn_network_find(tn_network *network, const char *name, tn_type *out_type,
                                 tn_shape *out_shape);
// The opset, and each node's name, domain, op_type, inputs and outputs. JSON, as from
// tn_engine_describe.
TN_API tn_status tn_network_describe(const tn_network *network, tn_buffer **out_json);

// ---- Changes ----

// Adds an input, or gives one another type or shape. Axes may be TN_DYNAMIC. The nodes that
// already read an input get it cast to its earlier type.
TN_API tn_status tn_network_set_input(tn_network *network, const char *name, tn_type type,
                                      const tn_shape *shape);
// Copies `bytes` of dense, row-major elements.
TN_API tn_status tn_network_add_constant(tn_network *network, const char *name, tn_type type,
                                         const tn_shape *shape, const void *data, size_t bytes);

typedef struct tn_network_node {
  size_t struct_size;
  const char *name;    // Optional.
  const char *domain;  // A plugin's. NULL or "": ONNX's own operators.
  int64_t version;     // Of a plugin's domain. 0: 1.
  const char *op_type;
  const char *const *inputs;  // NULL or "" for an optional one that is left out.
  size_t input_count;
  const char *const *outputs;  // New names.
  size_t output_count;
  const tn_plugin_attribute *attributes;  // As a plugin gets them. Tensors and texts are copied.
  size_t attribute_count;
} tn_network_node;

// Checks the node against its inputs' types and shapes. It cannot have subgraphs.
TN_API tn_status tn_network_add_node(tn_network *network, const tn_network_node *node);
TN_API tn_status tn_network_rename(tn_network *network, const char *name, const char *new_name);

// ---- Building ----

// The engine has all the network's inputs. Its outputs are those in `options`, or else the
// model's own. Nodes that they do not need are left out.
TN_API tn_status tn_engine_build_from_network(const tn_network *network,
                                              const tn_build_options *options,
                                              tn_engine **out_engine);

#ifdef __cplusplus
}
#endif

#endif  // TENON_NETWORK_H
