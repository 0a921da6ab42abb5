// A graph of nodes in execution order, and the values that flow between them.
#pragma once

#include "graph/dim.h"
#include "graph/tensor.h"

enum { TN_MAX_NODES = 1000000 };

typedef struct tn_op tn_op;
typedef struct tn_program tn_program;
typedef struct tn_node tn_node;
typedef struct tn_value tn_value;

// What is known of a tensor: in part in a graph, and in full in a plan.
typedef struct {
  tn_type type;
  int rank;
  tn_dim dims[TN_MAX_RANK];
  const tn_tensor *constant;  // The elements, if all are known.
  // The elements of a small integer tensor that is made from shapes: at most TN_MAX_RANK of them.
  const tn_dim *elements;
  // For a sequence, the type and the known dimensions are those of all its tensors.
  bool is_sequence;
  bool lacks_rank;  // Nothing has been put into the sequence yet.
} tn_info;

tn_info tn_info_of_shape(tn_type type, const tn_shape *shape);
tn_info tn_info_of_tensor(const tn_tensor *tensor);
// With TN_DYNAMIC for the dimensions that are not known.
tn_shape tn_info_shape(const tn_info *info);
bool tn_info_is_concrete(const tn_info *info);
// Whether the shapes are certainly equal.
bool tn_info_same_shape(const tn_info *a, const tn_info *b);
// The number of elements, or -1 if it is not known.
int64_t tn_info_count(const tn_info *info);
// The dimension that meets `axis` of a result of rank `rank` in a broadcast.
tn_dim tn_info_aligned_dim(const tn_info *info, int rank, int axis);
// "[?,3,224,224]"
tn_phrase tn_info_phrase(const tn_info *info);

// One input of one node.
typedef struct tn_use {
  tn_value *value;  // NULL for an optional input that is left out.
  tn_node *node;
  struct tn_use *previous, *next;  // Among the uses of `value`.
} tn_use;

struct tn_value {
  size_t id;         // Its index in the graph's `values`.
  const char *name;  // Empty if a pass made it.
  tn_info info;
  tn_tensor tensor;  // What `info.constant` points to.
  tn_node *producer;
  tn_use *uses;
  bool is_input, is_output;
};

// Numbered as in ONNX.
typedef enum {
  TN_ATTRIBUTE_FLOAT = 1,
  TN_ATTRIBUTE_INT = 2,
  TN_ATTRIBUTE_STRING = 3,
  TN_ATTRIBUTE_TENSOR = 4,
  TN_ATTRIBUTE_FLOATS = 6,
  TN_ATTRIBUTE_INTS = 7,
  TN_ATTRIBUTE_STRINGS = 8,
} tn_attribute_kind;

typedef struct {
  const char *name;
  tn_attribute_kind kind;
  size_t count;  // Of `ints`, `floats` or `strings`; 1 for a single number.
  const int64_t *ints;
  const float *floats;
  const char *string, *const *strings;
  const tn_value *tensor;  // A constant that no node uses.
} tn_attribute;

// How much of a node stays in float32, whatever the engine's precision. Each includes those before.
typedef enum {
  TN_KEEPS_NOTHING = 0,
  TN_KEEPS_INPUTS,  // It reads a kept result, which may be beyond float16.
  TN_KEEPS_RESULT,  // It also hands that on.
  TN_KEEPS_ALL,     // The user chose it, so not even a product's operands are rounded.
} tn_keeping;

struct tn_node {
  tn_node *previous, *next;
  const char *name, *domain, *op_type;
  int64_t opset;  // The version of its domain.
  const tn_op *op;
  tn_use *inputs;
  tn_value **outputs;  // Until it is bound: NULL for an optional output that is left out.
  const tn_attribute *attributes;
  int input_count, output_count, attribute_count;
  // The operator's parameters, from its shape rule. Those that depend on an unknown dimension
  // mean nothing here; a plan has the real ones.
  void *params;

  // In a fused graph: the elementwise work that follows the operator. Its operands are the last
  // `operand_count` inputs.
  tn_program *program;
  int operand_count;

  tn_keeping keeps;   // Passes to the nodes that take its place.
  bool is_composite;  // It has an expansion, and is kept whole only to be saved.
  bool removed;
};

// Something that must live as long as a graph does.
typedef struct {
  void *object;
  tn_release_fn release;
} tn_loan;

typedef struct {
  tn_region region;  // Nodes, values, names and attributes.
  tn_algebra algebra;
  int64_t opset;  // Of the default domain.
  tn_node *first, *last;
  TN_LIST(tn_value *) values, inputs, outputs;
  // The model's names for the first terms, which are its inputs' dynamic axes. NULL if unnamed.
  TN_LIST(const char *) axis_names;
  TN_LIST(tn_metadata) metadata;
  TN_LIST(tn_loan) loans;  // Its nodes' plugins. A copy relies on the original's.
  bool is_from_engine;
} tn_graph;

#define TN_EACH_NODE(node, graph) for (tn_node *node = (graph)->first; node; node = node->next)
#define TN_EACH_USE(use, value) for (tn_use *use = (value)->uses; use; use = use->next)

tn_status tn_graph_create(tn_graph **out_graph);
void tn_graph_destroy(tn_graph *graph);

// Adjacent nodes of a graph, with the values that they need and give. Constants are not listed.
typedef struct {
  const tn_node *first, *end;
  tn_value *const *inputs, *const *outputs;
  size_t input_count, output_count;
} tn_excerpt;

tn_excerpt tn_graph_whole(const tn_graph *graph);
// The copy has its own structure and no shapes but its inputs' and constants'. It borrows names
// and attributes, so `source` must outlive it.
tn_status tn_graph_copy(const tn_graph *source, const tn_excerpt *part, tn_graph **out_copy);

// `name` must live as long as the graph.
tn_status tn_graph_add_value(tn_graph *graph, const char *name, tn_value **out_value);
// Adds a node before `before`, or at the end, with room for outputs that are not yet set.
tn_status tn_graph_add_node(tn_graph *graph, tn_node *before, int output_count, tn_node **out_node);
// The model's name for the axis that `dim` is, or NULL.
const char *tn_graph_axis_name(const tn_graph *graph, tn_dim dim);

// Removes what no output depends on.
void tn_graph_prune(tn_graph *graph);
// Forgets the values that nothing makes or reads, and numbers the rest anew.
void tn_graph_compact(tn_graph *graph);
// Orders the nodes so that each follows its inputs' producers, and refuses a cycle.
tn_status tn_graph_sort(tn_graph *graph);
// Checks what every pass must preserve.
tn_status tn_graph_verify(const tn_graph *graph);

// Takes over the reference that `tensor` is.
void tn_value_set_constant(tn_value *value, tn_tensor tensor);
// The one node that reads a value, if it is not also an output of the graph.
tn_node *tn_value_sole_user(const tn_value *value);

void tn_use_set(tn_use *use, tn_value *value);
tn_status tn_node_set_inputs(tn_graph *graph, tn_node *node, tn_value *const *inputs, int count);
void tn_node_set_output(tn_node *node, int index, tn_value *value);
// Moves a node to just before `before`, or to the end.
void tn_node_move(tn_graph *graph, tn_node *node, tn_node *before);
// Removes a node that nothing needs, with the constants that only it used. False if it is needed.
bool tn_node_remove_if_unused(tn_graph *graph, tn_node *node);
const tn_attribute *tn_node_attribute(const tn_node *node, const char *name);
// "node 'stem/conv1' (Conv)"
tn_phrase tn_node_phrase(const tn_node *node);
// The node's own name or, failing that, its output's.
const char *tn_node_label(const tn_node *node);

static inline void tn_node_keep(tn_node *node, tn_keeping at_least) {
  if (at_least > node->keeps) node->keeps = at_least;
}

// The inputs of the operator itself, which leaves out the program's operands.
static inline int tn_node_own_inputs(const tn_node *node) {
  return node->input_count - node->operand_count;
}
// NULL if it is left out.
static inline tn_value *tn_node_input(const tn_node *node, int index) {
  return index < tn_node_own_inputs(node) ? node->inputs[index].value : NULL;
}
static inline tn_value *tn_node_operand(const tn_node *node, int index) {
  return node->inputs[tn_node_own_inputs(node) + index].value;
}
static inline tn_value *tn_node_output(const tn_node *node) { return node->outputs[0]; }
