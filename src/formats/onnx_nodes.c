// Reads nodes into the one flat graph: a subgraph becomes a region, and a call of one of the
// model's functions becomes that function's nodes.
#include "base/system.h"
#include "formats/onnx_importer.h"
#include "ops/flow/region.h"
#include "ops/plugin/registry.h"

typedef TN_LIST(tn_value *) value_list;

// Stands in a function's scope for an optional input that its caller left out.
static tn_value left_out;

tn_status tn_scope_define(tn_scope *scope, tn_span name, const char *role, tn_value **out_value) {
  *out_value = NULL;
  if (!name.size) return role ? tn_error(TN_INVALID_FORMAT, "%s has no name", role) : NULL;
  tn_value *known = tn_map_get(&scope->values, name.data, name.size);
  if (known == &left_out) return role ? tn_error(TN_INVALID_FORMAT, "%s is left out", role) : NULL;
  if ((*out_value = known)) return NULL;
  const char *copy;
  TN_TRY(tn_region_copy_text(scope->im->region, name.data, name.size, &copy));
  if (strlen(copy) != name.size)
    return tn_error(TN_INVALID_FORMAT, "the name that starts '%s' holds a NUL byte", copy);
  TN_TRY(tn_graph_add_value(scope->im->graph, copy, out_value));
  return tn_map_set(&scope->values, name.data, name.size, *out_value);
}

tn_status tn_scope_use(tn_scope *scope, tn_span name, const char *role, tn_value **out_value) {
  while (name.size && scope->outer && !tn_map_get(&scope->values, name.data, name.size))
    scope = scope->outer;
  return tn_scope_define(scope, name, role, out_value);
}

tn_status tn_onnx_read_domain(tn_importer *im, tn_span message, int number,
                              const char **out_domain) {
  TN_TRY(tn_pb_string(message, number, im->region, out_domain));
  if (strcmp(*out_domain, "ai.onnx") == 0) *out_domain = "";
  return NULL;
}

tn_status tn_onnx_read_weights(tn_scope *scope, tn_span graph, bool consumes) {
  TN_TRY(tn_pb_check(graph, "the graph"));
  if (tn_pb_count(graph, GRAPH_SPARSE_INITIALIZER))
    return tn_error(TN_UNSUPPORTED, "sparse weights are not supported");
  TN_PB_EACH(weight, graph, GRAPH_INITIALIZER) {
    tn_value *value;
    tn_tensor tensor;
    TN_TRY(tn_scope_define(scope, tn_pb_bytes(weight, TENSOR_NAME), "a weight", &value));
    tn_status status = tn_onnx_read_tensor(weight, scope->im->options, &tensor);
    if (status) return tn_failure_annotate(status, "weight '%s'", value->name);
    tn_value_set_constant(value, tensor);
    if (consumes) tn_system_discard(tn_pb_bytes(weight, TENSOR_RAW));
  }
  return NULL;
}

// ---- Attributes ----

static tn_status read_attributes(tn_scope *scope, tn_span message, tn_node *node) {
  tn_importer *im = scope->im;
  tn_attribute *attributes;
  TN_TRY(TN_REGION_ALLOC(im->region, attributes, tn_pb_count(message, NODE_ATTRIBUTE)));
  node->attributes = attributes;
  TN_PB_EACH(given, message, NODE_ATTRIBUTE) {
    tn_span value = tn_onnx_resolve_attribute(scope->call, given);
    if (!value.data || (node->op && tn_pb_bytes(value, ATTRIBUTE_GRAPH).data)) continue;
    tn_attribute *attribute = &attributes[node->attribute_count++];
    TN_TRY(tn_pb_string(given, ATTRIBUTE_NAME, im->region, &attribute->name));
    TN_TRY(tn_onnx_read_attribute(im, value, attribute));
  }
  return NULL;
}

// ---- Nodes ----

static tn_status define_output(tn_scope *scope, tn_span name, tn_node *node) {
  tn_value *value;
  TN_TRY(tn_scope_define(scope, name, NULL, &value));
  if (value && (value->producer || value->is_input || value->info.constant))
    return tn_error(TN_INVALID_FORMAT, "its output '%s' is already defined", value->name);
  node->outputs[node->output_count] = NULL;
  tn_node_set_output(node, node->output_count++, value);
  return NULL;
}

// Adds a node that is named as `like` is, with room for outputs but none yet.
static tn_status add_node(tn_importer *im, const tn_node *like, size_t room,
                          const value_list *inputs, tn_node **out_node) {
  TN_TRY(tn_graph_add_node(im->graph, NULL, (int)room, out_node));
  tn_node *node = *out_node;
  node->output_count = 0;
  node->name = like->name;
  node->domain = like->domain;
  node->op_type = like->op_type;
  node->opset = like->opset;
  return tn_node_set_inputs(im->graph, node, inputs->items, (int)inputs->count);
}

// Adds the node that has the message's outputs.
static tn_status add_producer(tn_scope *scope, tn_span message, const tn_node *like,
                              const value_list *inputs, tn_node **out_node) {
  TN_TRY(add_node(scope->im, like, tn_pb_count(message, NODE_OUTPUT), inputs, out_node));
  TN_PB_EACH(name, message, NODE_OUTPUT) TN_TRY(define_output(scope, name, *out_node));
  return NULL;
}

static tn_status read_nodes(tn_scope *scope, tn_span parent, int number);

// tn_onnx_check_limits has bounded the depth.
// NOLINTBEGIN(misc-no-recursion)

// Adds the marker before a subgraph, and its nodes. `values` turns from that marker's inputs into
// the next one's.
static tn_status read_region(tn_scope *inner, tn_span message, const tn_node *like,
                             const tn_region_kind *kind, value_list *values) {
  tn_importer *im = inner->im;
  tn_span name = {(const uint8_t *)kind->attribute, strlen(kind->attribute)};
  tn_span graph =
      tn_pb_bytes(tn_onnx_resolve_attribute(inner->call,
                                            tn_onnx_attribute_named(message, NODE_ATTRIBUTE, name)),
                  ATTRIBUTE_GRAPH);
  if (!graph.data) return tn_error(TN_INVALID_FORMAT, "its %s is missing", kind->attribute);
  tn_node *marker;
  tn_value *value;
  TN_TRY(tn_onnx_read_weights(inner, graph, false));
  TN_TRY(add_node(im, like, 1 + tn_pb_count(graph, GRAPH_INPUT), values, &marker));
  marker->op = kind->opener;
  if (!marker->op->is_internal) TN_TRY(read_attributes(inner, message, marker));
  TN_TRY(tn_graph_add_value(im->graph, "", &value));
  tn_node_set_output(marker, marker->output_count++, value);
  values->count = 0;
  TN_TRY(TN_PUSH(*values, value));
  TN_PB_EACH(input, graph, GRAPH_INPUT) {
    TN_TRY(tn_scope_define(inner, tn_pb_bytes(input, VALUE_NAME), "a subgraph's input", &value));
    if (!value->info.constant) TN_TRY(define_output(inner, tn_pb_bytes(input, VALUE_NAME), marker));
  }
  TN_TRY(read_nodes(inner, graph, GRAPH_NODE));
  TN_PB_EACH(output, graph, GRAPH_OUTPUT) {
    TN_TRY(tn_scope_use(inner, tn_pb_bytes(output, VALUE_NAME), "a subgraph's output", &value));
    TN_TRY(TN_PUSH(*values, value));
  }
  return NULL;
}

static tn_status read_regions(tn_scope *scope, tn_span message, const tn_node *like,
                              const tn_op *op, value_list *values) {
  scope->im->has_regions = true;
  for (const tn_region_kind *kind; (kind = tn_region_after(op)); op = kind->closer) {
    tn_scope inner = {scope->im, scope, scope->call, scope->depth + 1};
    tn_status status = read_region(&inner, message, like, kind, values);
    tn_map_clear(&inner.values);
    if (status) return status;
  }
  tn_node *closer;
  TN_TRY(add_producer(scope, message, like, values, &closer));
  closer->op = op;
  return NULL;
}

// The function's own names for its inputs and outputs stand for the caller's values.
static tn_status read_call(tn_scope *caller, tn_scope *inner, const value_list *inputs) {
  const tn_onnx_call *c = inner->call;
  size_t index = 0;
  TN_PB_EACH(name, c->function, FUNCTION_INPUT) {
    tn_value *value = index < inputs->count ? inputs->items[index] : NULL;
    TN_TRY(tn_map_set(&inner->values, name.data, name.size, value ? value : &left_out));
    index++;
  }
  tn_span rest = c->function, formal;
  TN_PB_EACH(name, c->node, NODE_OUTPUT) {
    tn_value *value;
    if (!tn_pb_next(&rest, FUNCTION_OUTPUT, &formal))
      return tn_error(TN_INVALID_FORMAT, "it has more outputs than its function");
    TN_TRY(tn_scope_define(caller, name, NULL, &value));
    if (value) TN_TRY(tn_map_set(&inner->values, formal.data, formal.size, value));
  }
  return read_nodes(inner, c->function, FUNCTION_NODE);
}

static tn_status read_body(tn_scope *scope, tn_span message, const tn_node *like,
                           value_list *inputs) {
  TN_PB_EACH(name, message, NODE_INPUT) {
    tn_value *value;
    TN_TRY(tn_scope_use(scope, name, NULL, &value));
    TN_TRY(TN_PUSH(*inputs, value));
  }
  const tn_op *op = *like->domain ? NULL : tn_op_find(like->op_type, like->opset);
  if (op && !op->is_internal && tn_region_after(op))
    return read_regions(scope, message, like, op, inputs);
  const tn_onnx_function *function = tn_onnx_find_function(scope->im, message);
  if (function && !tn_plugin_is_registered(like->domain, like->op_type)) {
    tn_scope inner = {scope->im, NULL,
                      &(tn_onnx_call){scope->call, message, function->message, like->name},
                      scope->depth + 1};
    tn_status status = read_call(scope, &inner, inputs);
    tn_map_clear(&inner.values);
    return status;
  }
  tn_node *node;
  TN_TRY(add_producer(scope, message, like, inputs, &node));
  return read_attributes(scope, message, node);
}

// A node without a name goes by its first output's, and one in a function also by its caller's.
static tn_status read_identity(tn_scope *scope, tn_span message, tn_node *node) {
  tn_importer *im = scope->im;
  TN_TRY(tn_pb_string(message, NODE_NAME, im->region, &node->name));
  TN_TRY(tn_pb_string(message, NODE_OP_TYPE, im->region, &node->op_type));
  TN_TRY(tn_onnx_read_domain(im, message, NODE_DOMAIN, &node->domain));
  const int64_t *version = tn_map_get(&im->opsets, node->domain, strlen(node->domain));
  node->opset = version ? *version : 1;
  for (tn_span rest = message, name; !*node->name && tn_pb_next(&rest, NODE_OUTPUT, &name);)
    TN_TRY(tn_region_copy_text(im->region, name.data, name.size, &node->name));
  if (!scope->call) return NULL;
  tn_phrase path = {""};
  tn_phrase_add(&path, "%s/%s", scope->call->label, node->name);
  return tn_region_copy_text(im->region, path.text, strlen(path.text), &node->name);
}

static tn_status read_nodes(tn_scope *scope, tn_span parent, int number) {
  TN_PB_EACH(message, parent, number) {
    tn_node like = {.name = "", .op_type = ""};
    value_list inputs = {0};
    TN_TRY(tn_pb_check(message, "a node"));
    tn_status status = read_identity(scope, message, &like);
    if (!status) status = read_body(scope, message, &like, &inputs);
    tn_free(inputs.items);
    // The outermost nodes are enough to find the place by.
    if (status && scope->depth < 2)
      return tn_failure_annotate(status, "%s", tn_node_phrase(&like).text);
    if (status) return status;
  }
  return NULL;
}

// NOLINTEND(misc-no-recursion)

tn_status tn_onnx_read_nodes(tn_scope *scope, tn_span graph) {
  return read_nodes(scope, graph, GRAPH_NODE);
}
