// What an operator is: a shape rule, and one way to compute it. That is a portable kernel, a scalar
// expression, an expansion into other operators, or a function on the host.
#pragma once

#include "graph/rewrite.h"
#include "ops/flow/ops.h"
#include "ops/image/ops.h"
#include "ops/kernel.h"
#include "ops/math/ops.h"
#include "ops/nn/ops.h"
#include "ops/quantized/ops.h"
#include "ops/reduce/ops.h"
#include "ops/signal/ops.h"
#include "ops/tensor/ops.h"

typedef struct tn_infer tn_infer;
typedef struct tn_scalar tn_scalar;

// Computes the output element at `at`.
typedef void (*tn_kernel_fn)(const tn_kernel_args *args, const void *params, const tn_index *at);

// Emits what gives each of the node's outputs, or leaves `results` NULL for a node in a form that
// needs no expanding. There is room for the operator's `max_outputs`, even if the node has fewer.
typedef tn_status (*tn_expand_fn)(tn_rewriter *rw, const tn_node *node, tn_value **results);

enum { TN_HOST_OUTPUTS = 4 };

// Makes all `max_outputs` tensors, of the types and ranks that the shape rule gave. An input that
// is left out is NULL. The caller releases the outputs, also after a failure.
typedef tn_status (*tn_host_fn)(const tn_node *node, const tn_tensor *const *inputs,
                                tn_tensor *outputs);

typedef struct {
  tn_kernel_fn run;
  const char *name, *header;  // For NVRTC.
} tn_portable;

#define TN_PORTABLE(function, file) .portable = {function, #function, "ops/" file}
// For an operator whose shape rule fills a struct for its kernel.
#define TN_PARAMS(type) .params_size = sizeof(type)

typedef enum {
  TN_OP_COMPUTES = 0,
  TN_OP_RESHAPES,    // The same elements in the same order, so the output may be a view.
  TN_OP_TRANSPOSES,  // Likewise a view, given the right layout.
  TN_OP_MEASURES,    // Reads only its input's shape; the shape rule gives its elements.
  TN_OP_DIRECTS,     // Control flow and sequences, which the runtime interprets between segments.
  TN_OP_PLUGIN,      // A user's, which is a stage of its own. See ops/plugin.
} tn_op_kind;

struct tn_op {
  const char *name;
  int since;              // The first opset that has it in this form.
  bool is_internal;       // Only an expansion can use it, so it is never in a file.
  bool is_in_any_domain;  // A vendor's operator, which exporters file under several domains.
  int min_inputs, max_inputs;
  int max_outputs;  // 0 is 1. A node with a kernel has one output, so it must expand to have more.
  unsigned types;   // Of the first input.
  // "name:kind ...", where a kind is i, f, s or t (int, float, string, tensor), or I, F or S
  // (lists).
  const char *attributes;
  unsigned shape_inputs;  // A bit for each input whose elements the shape rule reads.
  tn_op_kind kind;
  bool takes_program;  // Elementwise work that follows it may be fused into it.
  bool convolves;      // It is a convolution, alone or merged with other layers.
  // For that or a matrix product, a bit for each input that it wants with the channels innermost.
  unsigned channel_inputs;

  // Optional. An expansion's results give the shapes of a node that has one.
  tn_status (*infer)(tn_infer *in);
  size_t params_size;

  tn_portable portable;
  // For a kernel that computes whole rows: sets the axes that one call covers to 1.
  void (*rows)(const void *params, tn_shape *work);
  const tn_scalar *scalar;
  tn_expand_fn expand;
  // An engine file keeps the node as the model had it, unless this is set. Then it keeps the
  // expansion, which may use only operators that mean the same in every opset.
  bool is_saved_expanded;
  // For an operator that is sequential by nature. It ends a segment, so a GPU has to wait for it.
  tn_host_fn host;
};

enum { TN_VARIADIC = TN_MAX_NODES, TN_OLDEST_OPSET = 7, TN_NEWEST_OPSET = 29 };

// Each family lists its own. An operator whose form changed has a row for each form, oldest first.
// clang-format off
#define TN_OPS(X)                                                                       \
  TN_MATH_OPS(X) TN_TENSOR_OPS(X) TN_REDUCE_OPS(X) TN_NN_OPS(X) TN_IMAGE_OPS(X)         \
  TN_SIGNAL_OPS(X) TN_QUANTIZED_OPS(X) TN_FLOW_OPS(X)
// clang-format on

#define TN_DECLARE_OP(id) extern const tn_op tn_op_##id;
TN_OPS(TN_DECLARE_OP)

// In a fused graph: a node that is nothing but its program.
extern const tn_op tn_op_program;

// The default domain's operator as it is in `opset`, or NULL.
const tn_op *tn_op_find(const char *name, int64_t opset);
// How many results an expansion or a host function of the node may give.
int tn_node_result_count(const tn_node *node);
// Checks the inputs and attributes of a node whose operator is set.
tn_status tn_node_check(tn_node *node);

// Finds each node's operator, and checks the node against it. Names all that are missing at once.
tn_status tn_graph_bind_ops(tn_graph *graph);

// Attributes, whose kinds binding has checked.
int64_t tn_node_int(const tn_node *node, const char *name, int64_t fallback);
float tn_node_float(const tn_node *node, const char *name, float fallback);
const char *tn_node_string(const tn_node *node, const char *name, const char *fallback);

// Whether it lies between segments. The host may have no more to do than launch a plugin's kernel.
static inline bool tn_op_is_for_host(const tn_op *op) {
  return op->host || op->kind == TN_OP_DIRECTS || op->kind == TN_OP_PLUGIN;
}

// The producer of `value`, if it is an `op`.
static inline tn_node *tn_value_producer_if(const tn_value *value, const tn_op *op) {
  return value->producer && value->producer->op == op ? value->producer : NULL;
}
