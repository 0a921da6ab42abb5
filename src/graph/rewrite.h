// The driver that all passes share. A rule looks at one node, and may replace it.
#pragma once

#include "graph/graph.h"

typedef struct {
  tn_graph *graph;
  void *context;      // The pass's own.
  tn_node *node;      // The one being looked at. New nodes go before it.
  tn_status failure;  // From a call that returned NULL; the driver reports it.
  bool changed;
  // For an importer: what is emitted is of the graph's opset, and is not expanded.
  bool stays_standard;
  TN_LIST(tn_node *) doomed;
} tn_rewriter;

typedef tn_status (*tn_rule)(tn_rewriter *rw, tn_node *node);

// Offers each node to the rules, in order, until one changes something. New and changed nodes are
// offered again, and always after their inputs' producers. Ends by verifying the graph.
tn_status tn_rewrite(tn_graph *graph, const tn_rule *rules, size_t rule_count, void *context);

// These two return NULL on failure, and do nothing after one, so calls can be nested.
// A constant that takes over the reference that `tensor` is.
tn_value *tn_rewriter_constant(tn_rewriter *rw, tn_tensor tensor);
// A node with new outputs, and the name of the node being looked at.
tn_node *tn_rewriter_node(tn_rewriter *rw, tn_value *const *inputs, int count, int output_count);

// Whether a value can take over the name of another, as a graph's output needs.
static inline bool tn_value_is_fresh(const tn_value *value) {
  return !*value->name && !value->uses;
}
// Puts distinct values in the places of the node's outputs, and removes what is then unused.
void tn_rewriter_replace_all(tn_rewriter *rw, tn_value *const *values);
static inline void tn_rewriter_replace(tn_rewriter *rw, tn_value *value) {
  tn_rewriter_replace_all(rw, &value);
}
// Gives the readers of any later value, which is no output, another to read.
void tn_rewriter_redirect(tn_rewriter *rw, tn_value *old, tn_value *value);
// Changes the node's inputs, and removes what is then unused.
void tn_rewriter_set_inputs(tn_rewriter *rw, tn_value *const *inputs, int count);
