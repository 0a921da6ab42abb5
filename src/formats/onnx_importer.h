// What the files of the ONNX importer share.
#pragma once

#include "formats/onnx.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"

typedef struct {
  const tn_onnx_options *options;
  tn_graph *graph;
  tn_region *region;  // The graph's.
  tn_map opsets;      // Domain to version.
  tn_map functions;   // Each of the model's own, as a tn_onnx_function.
  tn_map axes;        // The name of a dynamic axis to its first occurrence, a tn_dim.
  bool has_regions;
} tn_importer;

typedef struct {
  tn_span message;
  // What a call added to the model, and the depth at which that was counted. Zero until then.
  size_t nodes, bytes;
  int deepest;
  bool has_references;  // To attributes, so that another call may add more.
} tn_onnx_function;

typedef struct tn_onnx_call {
  const struct tn_onnx_call *caller;
  tn_span node, function;
  const char *label;
} tn_onnx_call;

// The names of a graph, a subgraph, or one call of a function.
typedef struct tn_scope {
  tn_importer *im;
  struct tn_scope *outer;           // Whose names it sees too.
  const struct tn_onnx_call *call;  // That it is part of, if any.
  int depth;
  tn_map values;
} tn_scope;

// These create a value at its first mention, so nodes may come in any order. `role` names the thing
// in the refusal of an empty name; if it is NULL, that gives a NULL value.
tn_status tn_scope_use(tn_scope *scope, tn_span name, const char *role, tn_value **out_value);
// Does not look into the outer scopes.
tn_status tn_scope_define(tn_scope *scope, tn_span name, const char *role, tn_value **out_value);

// Empty for the default domain, however that is spelled.
tn_status tn_onnx_read_domain(tn_importer *im, tn_span message, int number,
                              const char **out_domain);
// Both take a GraphProto. Subgraphs and calls of functions are put inline.
// Only the main graph may be consumed: one in a function is read again for each call.
tn_status tn_onnx_read_weights(tn_scope *scope, tn_span graph, bool consumes);
tn_status tn_onnx_read_nodes(tn_scope *scope, tn_span graph);

tn_status tn_onnx_read_functions(tn_importer *im, tn_span model);
// The function that a NodeProto calls, or NULL.
tn_onnx_function *tn_onnx_find_function(const tn_importer *im, tn_span node);
// Refuses a model that is too large or too deep, without making any of its nodes.
tn_status tn_onnx_check_limits(const tn_importer *im, tn_span model);

// No data if the message has no such attribute.
tn_span tn_onnx_attribute_named(tn_span message, int number, tn_span name);
// Inside a function, an attribute may refer to one of the call's. No data if that has none.
tn_span tn_onnx_resolve_attribute(const tn_onnx_call *within, tn_span attribute);
// Fills in all but the name.
tn_status tn_onnx_read_attribute(tn_importer *im, tn_span message, tn_attribute *attribute);
