// The changes that a caller makes to a network. Each does what can fail before what shows.
#include "ops/flow/region.h"
#include "runtime/network.h"

static tn_status copy_text(tn_graph *graph, const char *text, const char **out_copy) {
  return tn_region_copy_text(&graph->region, text ? text : "", text ? strlen(text) : 0, out_copy);
}

// Makes room for a name, so that `publish` cannot fail.
static tn_status reserve_name(tn_network *network, const char *name, const char **out_copy) {
  if (!name || !*name) return tn_error(TN_INVALID_ARGUMENT, "a tensor needs a name");
  if (tn_map_get(&network->values, name, strlen(name)))
    return tn_error(TN_INVALID_ARGUMENT, "the network already has a tensor '%s'", name);
  TN_TRY(tn_map_set(&network->values, name, strlen(name), NULL));
  return copy_text(network->graph, name, out_copy);
}

static void publish(tn_network *network, const char *name, tn_value *value) {
  tn_map_replace(&network->values, name, strlen(name), value);
}

static tn_status add_value(tn_network *network, const char *name, tn_value **out_value) {
  TN_TRY(reserve_name(network, name, &name));
  return tn_graph_add_value(network->graph, name, out_value);
}

// Takes back a node that nothing reads yet.
static void discard(tn_network *network, tn_node *node) {
  for (int i = 0; i < node->input_count; i++) tn_use_set(&node->inputs[i], NULL);
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) publish(network, node->outputs[i]->name, NULL);
  tn_node_remove_if_unused(network->graph, node);
}

// ---- Inputs ----

static tn_status check_input(tn_type type, const tn_shape *shape) {
  tn_shape known = *shape;
  for (int axis = 0; axis < tn_min(known.rank, TN_MAX_RANK); axis++)
    if (known.dims[axis] == TN_DYNAMIC) known.dims[axis] = 0;
  size_t bytes;
  TN_TRY(tn_type_check(type));
  return tn_shape_size(&known, type, &bytes);
}

static tn_status cast_for_readers(tn_network *network, tn_value *input) {
  tn_graph *graph = network->graph;
  tn_attribute *to;
  int64_t *type;
  tn_value *cast;
  tn_node *node;
  TN_TRY(TN_REGION_ALLOC(&graph->region, to, 1));
  TN_TRY(TN_REGION_ALLOC(&graph->region, type, 1));
  TN_TRY(tn_graph_add_value(graph, "", &cast));
  TN_TRY(tn_graph_add_node(graph, graph->first, 1, &node));
  tn_status status = tn_node_set_inputs(graph, node, &(tn_value *){NULL}, 1);
  if (status) {
    discard(network, node);
    return status;
  }
  *type = input->info.type;
  *to = (tn_attribute){"to", TN_ATTRIBUTE_INT, 1, type};
  node->name = input->name;
  node->op_type = "Cast";
  node->attributes = to;
  node->attribute_count = 1;
  tn_node_set_output(node, 0, cast);
  while (input->uses) tn_use_set(input->uses, cast);
  tn_use_set(node->inputs, input);
  return NULL;
}

// An axis that stays dynamic keeps its name, and so its tie to other inputs.
static void reshape(tn_graph *graph, tn_info *info, tn_type type, const tn_shape *shape) {
  tn_info next = tn_info_of_shape(type, shape);
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->dims[axis] != TN_DYNAMIC) continue;
    bool stays = info->rank == shape->rank && !tn_dim_known(info->dims[axis]);
    next.dims[axis] = stays ? info->dims[axis] : tn_dim_unknown(&graph->algebra);
  }
  *info = next;
}

static tn_status set_input(tn_network *network, const char *name, tn_type type,
                           const tn_shape *shape) {
  TN_TRY(check_input(type, shape));
  tn_value *value = tn_map_get(&network->values, name, strlen(name));
  if (!value || !value->is_input) {
    TN_TRY(add_value(network, name, &value));
    TN_TRY(TN_PUSH(network->graph->inputs, value));
    value->is_input = true;
    publish(network, name, value);
  }
  if (value->uses && value->info.type != type) TN_TRY(cast_for_readers(network, value));
  if (value->uses) network->knows_shapes = false;
  reshape(network->graph, &value->info, type, shape);
  return NULL;
}

tn_status tn_network_set_input(tn_network *network, const char *name, tn_type type,
                               const tn_shape *shape) {
  TN_REQUIRE(network);
  TN_REQUIRE(name);
  TN_REQUIRE(shape);
  tn_status status = set_input(network, name, type, shape);
  return tn_api_result(tn_status_annotate(status, "cannot set input '%s'", name));
}

// ---- Constants and names ----

static tn_status fill_constant(tn_value *value, tn_type type, const tn_shape *shape, tn_span data) {
  size_t bytes;
  tn_tensor tensor;
  TN_TRY(tn_type_check(type));
  TN_TRY(tn_shape_size(shape, type, &bytes));
  if (bytes != data.size || (bytes && !data.data))
    return tn_error(TN_INVALID_ARGUMENT, "%s %s needs %zu bytes, but is given %zu",
                    tn_type_name(type), tn_shape_phrase(shape).text, bytes,
                    data.data ? data.size : 0);
  TN_TRY(tn_tensor_create(type, shape, &tensor));
  if (bytes) memcpy(tensor.data, data.data, bytes);
  // In C, a bool of any other value is undefined.
  for (size_t i = 0; type == TN_BOOL && i < bytes; i++)
    ((uint8_t *)tensor.data)[i] = !!data.data[i];
  tn_value_set_constant(value, tensor);
  return NULL;
}

tn_status tn_network_add_constant(tn_network *network, const char *name, tn_type type,
                                  const tn_shape *shape, const void *data, size_t bytes) {
  TN_REQUIRE(network);
  TN_REQUIRE(name);
  TN_REQUIRE(shape);
  tn_value *value;
  tn_status status = add_value(network, name, &value);
  if (!status) status = fill_constant(value, type, shape, (tn_span){data, bytes});
  if (!status) publish(network, name, value);
  return tn_api_result(tn_status_annotate(status, "cannot add constant '%s'", name));
}

static tn_status rename_value(tn_network *network, const char *name, const char *new_name) {
  tn_value *value;
  TN_TRY(tn_network_lookup(network, name, &value));
  if (strcmp(name, new_name) == 0) return NULL;
  TN_TRY(reserve_name(network, new_name, &new_name));
  publish(network, name, NULL);
  publish(network, new_name, value);
  value->name = new_name;
  return NULL;
}

tn_status tn_network_rename(tn_network *network, const char *name, const char *new_name) {
  TN_REQUIRE(network);
  TN_REQUIRE(name);
  TN_REQUIRE(new_name);
  tn_status status = rename_value(network, name, new_name);
  return tn_api_result(tn_status_annotate(status, "cannot rename '%s'", name));
}

// ---- Nodes ----

static tn_status copy_numbers(tn_graph *graph, const tn_plugin_attribute *given, tn_attribute *to) {
  size_t size = given->ints ? sizeof *given->ints : sizeof *given->floats;
  void *numbers = tn_region_calloc(&graph->region, given->count, size);
  if (!numbers) return tn_out_of_memory(given->count, size);
  if (given->ints) {
    to->kind = given->is_list ? TN_ATTRIBUTE_INTS : TN_ATTRIBUTE_INT;
    to->ints = memcpy(numbers, given->ints, given->count * size);
  } else {
    to->kind = given->is_list ? TN_ATTRIBUTE_FLOATS : TN_ATTRIBUTE_FLOAT;
    to->floats = memcpy(numbers, given->floats, given->count * size);
  }
  return NULL;
}

static tn_status copy_strings(tn_graph *graph, const tn_plugin_attribute *given, tn_attribute *to) {
  to->kind = given->is_list ? TN_ATTRIBUTE_STRINGS : TN_ATTRIBUTE_STRING;
  if (!given->is_list) return copy_text(graph, *given->strings, &to->string);
  const char **strings;
  TN_TRY(TN_REGION_ALLOC(&graph->region, strings, given->count));
  for (size_t i = 0; i < given->count; i++)
    TN_TRY(copy_text(graph, given->strings[i], &strings[i]));
  to->strings = strings;
  return NULL;
}

static tn_status copy_tensor(tn_graph *graph, const tn_plugin_tensor *given, tn_attribute *to) {
  tn_value *value;
  TN_TRY(tn_graph_add_value(graph, "", &value));
  to->kind = TN_ATTRIBUTE_TENSOR;
  to->tensor = value;
  tn_span data = {given->data, (size_t)given->count * tn_type_size(given->type)};
  return fill_constant(value, given->type, &given->shape, data);
}

static tn_status copy_attribute(tn_graph *graph, const tn_plugin_attribute *given,
                                tn_attribute *to) {
  if (!!given->ints + !!given->floats + !!given->strings + !!given->tensor != 1)
    return tn_error(TN_INVALID_ARGUMENT, "set one of 'ints', 'floats', 'strings' and 'tensor'");
  if (given->count != 1 && (!given->is_list || given->tensor))
    return tn_error(TN_INVALID_ARGUMENT, "its count is %zu, but must be 1", given->count);
  to->count = given->count;
  TN_TRY(copy_text(graph, given->name, &to->name));
  if (given->tensor) return copy_tensor(graph, given->tensor, to);
  return given->strings ? copy_strings(graph, given, to) : copy_numbers(graph, given, to);
}

static tn_status copy_attributes(tn_graph *graph, const tn_network_node *given, tn_node *node) {
  tn_attribute *attributes;
  TN_TRY(TN_REGION_ALLOC(&graph->region, attributes, given->attribute_count));
  node->attributes = attributes;
  for (size_t i = 0; i < given->attribute_count; i++, node->attribute_count++) {
    const char *name = given->attributes[i].name;
    if (!name) return tn_error(TN_INVALID_ARGUMENT, "attribute %zu has no name", i);
    tn_status status = copy_attribute(graph, &given->attributes[i], &attributes[i]);
    if (status) return tn_failure_annotate(status, "attribute '%s'", name);
  }
  return NULL;
}

static tn_status connect(tn_network *network, const tn_network_node *given, tn_node *node) {
  tn_value **inputs;
  TN_TRY(TN_REGION_ALLOC(&network->graph->region, inputs, given->input_count));
  for (size_t i = 0; i < given->input_count; i++)
    if (given->inputs[i] && *given->inputs[i])
      TN_TRY(tn_network_lookup(network, given->inputs[i], &inputs[i]));
  TN_TRY(tn_node_set_inputs(network->graph, node, inputs, (int)given->input_count));
  for (int i = 0; i < node->output_count; i++) {
    tn_value *output;
    TN_TRY(add_value(network, given->outputs[i], &output));
    tn_node_set_output(node, i, output);
    publish(network, output->name, output);
  }
  return NULL;
}

static tn_status fill_node(tn_network *network, const tn_network_node *given, tn_node *node) {
  TN_TRY(copy_text(network->graph, given->name, &node->name));
  TN_TRY(copy_text(network->graph, given->domain, &node->domain));
  TN_TRY(copy_text(network->graph, given->op_type, &node->op_type));
  if (*node->domain) node->opset = tn_max(given->version, 1);
  if (!*node->domain && tn_region_after(tn_op_find(node->op_type, node->opset)))
    return tn_error(TN_UNSUPPORTED, "%s has subgraphs, so only a model can hold it", node->op_type);
  TN_TRY(copy_attributes(network->graph, given, node));
  TN_TRY(connect(network, given, node));
  return tn_status_recode(tn_network_infer_last(network), TN_INVALID_FORMAT, TN_INVALID_ARGUMENT);
}

static tn_status check_list(const void *items, size_t count, const char *name) {
  if (count <= TN_MAX_NODES) return tn_api_check_list(items, count, name);
  return tn_error(TN_UNSUPPORTED, "it has %zu %s, but the limit is %d", count, name, TN_MAX_NODES);
}

static tn_status add_node(tn_network *network, const tn_network_node *given) {
  tn_network_node read;
  TN_TRY(tn_api_read_struct(given, "tn_network_node",
                            TN_SIZE_THROUGH(tn_network_node, attribute_count), &read, sizeof read));
  TN_TRY(check_list((const void *)read.inputs, read.input_count, "inputs"));
  TN_TRY(check_list((const void *)read.outputs, read.output_count, "outputs"));
  TN_TRY(check_list(read.attributes, read.attribute_count, "attributes"));
  if (!read.op_type || !read.output_count)
    return tn_error(TN_INVALID_ARGUMENT, "it needs an op_type and an output");
  if (network->node_count >= TN_MAX_NODES)
    return tn_error(TN_UNSUPPORTED, "the limit on nodes is %d", TN_MAX_NODES);
  tn_node *node;
  TN_TRY(tn_network_infer(network));
  TN_TRY(tn_graph_add_node(network->graph, NULL, (int)read.output_count, &node));
  tn_status status = fill_node(network, &read, node);
  if (status) discard(network, node);
  network->node_count += !status;
  return status;
}

tn_status tn_network_add_node(tn_network *network, const tn_network_node *node) {
  TN_REQUIRE(network);
  TN_REQUIRE(node);
  tn_status status = add_node(network, node);
  return tn_api_result(tn_status_annotate(status, "cannot add a node"));
}
