// Writes a graph as a ModelProto.
#include <string.h>

#include "formats/onnx.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"
#include "ops/flow/region.h"
#include "ops/plugin/bind.h"

typedef struct {
  const tn_graph *graph;
  tn_onnx_form form;
  tn_onnx_model *model;
  tn_map value_names, node_names;  // Those in use.
  const char **names;              // By value id.
  tn_map offsets;  // Where elements are, to their offset: reshaped weights share theirs.
  tn_region region;
  bool has_plugins;
} exporter;

static bool is_live(const tn_value *value) {
  return value->uses || value->is_output || value->is_input ||
         (value->producer && !value->producer->removed);
}

// Takes `wanted` if it is free, or else `wanted` with a number.
static tn_status claim(exporter *ex, tn_map *taken, const char *wanted, const char **out_name) {
  *out_name = wanted;
  for (size_t serial = taken->entries.count; tn_map_get(taken, *out_name, strlen(*out_name));
       serial++) {
    tn_phrase name = {""};
    tn_phrase_add(&name, "%.300s#%zu", wanted, serial);
    TN_TRY(tn_region_copy_text(&ex->region, name.text, strlen(name.text), out_name));
  }
  return tn_map_set(taken, *out_name, strlen(*out_name), ex);
}

// Inputs and outputs keep their names, and the model's other names come next. A value that a pass
// made is named after a node that it meets.
static tn_status name_values(exporter *ex) {
  tn_value *const *values = ex->graph->values.items;
  size_t count = ex->graph->values.count;
  TN_TRY(TN_REGION_ALLOC(&ex->region, ex->names, count));
  for (size_t i = 0; i < count; i++)
    if (values[i]->is_input || values[i]->is_output)
      TN_TRY(claim(ex, &ex->value_names, values[i]->name, &ex->names[i]));
  for (size_t i = 0; i < count; i++)
    if (is_live(values[i]) && *values[i]->name && !ex->names[i])
      TN_TRY(claim(ex, &ex->value_names, values[i]->name, &ex->names[i]));
  TN_TRY(tn_map_set(&ex->value_names, "", 0, ex));
  for (size_t i = 0; i < count; i++) {
    if (!is_live(values[i]) || *values[i]->name) continue;
    const tn_node *node = values[i]->producer ? values[i]->producer : values[i]->uses->node;
    TN_TRY(claim(ex, &ex->value_names, tn_node_label(node), &ex->names[i]));
  }
  return NULL;
}

static void put_entry(tn_text *message, int number, const char *key, const char *value) {
  tn_text entry = {0};
  tn_pb_put_string(&entry, ENTRY_KEY, key);
  tn_pb_put_string(&entry, ENTRY_VALUE, value);
  tn_pb_put_message(message, number, &entry);
}

static void put_count(tn_text *tensor, const char *key, size_t count) {
  tn_phrase digits = {""};
  tn_phrase_add(&digits, "%zu", count);
  put_entry(tensor, TENSOR_EXTERNAL, key, digits.text);
}

static tn_status place_weight(exporter *ex, const tn_tensor *tensor, size_t *out_offset) {
  uintptr_t key[] = {(uintptr_t)tensor->data, tensor->bytes};
  size_t *offset = tn_map_get(&ex->offsets, key, sizeof key);
  if (!offset) {
    TN_TRY(TN_REGION_ALLOC(&ex->region, offset, 1));
    *offset = (size_t)tn_round_up((int64_t)ex->model->weight_bytes, TN_BLOB_ALIGNMENT);
    ex->model->weight_bytes = *offset + tensor->bytes;
    TN_TRY(TN_PUSH(ex->model->weights, (tn_onnx_weight){tensor, *offset}));
    TN_TRY(tn_map_set(&ex->offsets, key, sizeof key, offset));
  }
  *out_offset = *offset;
  return NULL;
}

static tn_status put_tensor(exporter *ex, tn_text *parent, int number, const tn_tensor *tensor,
                            const char *name) {
  size_t offset = 0;
  if (ex->form == TN_ONNX_FOR_ENGINE) TN_TRY(place_weight(ex, tensor, &offset));
  tn_text message = {0};
  for (int axis = 0; axis < tensor->shape.rank; axis++)
    tn_pb_put_int(&message, TENSOR_DIMS, tensor->shape.dims[axis]);
  tn_pb_put_int(&message, TENSOR_TYPE, tensor->type);
  tn_pb_put_string(&message, TENSOR_NAME, name);
  if (ex->form == TN_ONNX_WHOLE) {
    tn_pb_put_bytes(&message, TENSOR_RAW, (tn_span){tensor->data, tensor->bytes});
  } else {
    put_entry(&message, TENSOR_EXTERNAL, "location", "weights");
    put_count(&message, "offset", offset);
    put_count(&message, "length", tensor->bytes);
    tn_pb_put_int(&message, TENSOR_IS_EXTERNAL, 1);
  }
  tn_pb_put_message(parent, number, &message);
  return NULL;
}

static void put_type(exporter *ex, tn_text *port, const tn_value *value) {
  tn_text type = {0}, tensor = {0}, shape = {0}, dim = {0};
  for (int axis = 0; axis < value->info.rank; axis++) {
    const char *name = tn_graph_axis_name(ex->graph, value->info.dims[axis]);
    if (name) tn_pb_put_string(&dim, DIM_NAME, name);
    if (tn_dim_known(value->info.dims[axis]))
      tn_pb_put_int(&dim, DIM_VALUE, value->info.dims[axis].value);
    tn_pb_put_message(&shape, SHAPE_DIM, &dim);
  }
  tn_pb_put_int(&tensor, TENSOR_TYPE_ELEMENT, value->info.type);
  if (!value->info.lacks_rank) tn_pb_put_message(&tensor, TENSOR_TYPE_SHAPE, &shape);
  tn_text_clear(&shape);
  tn_pb_put_message(&type, TYPE_TENSOR, &tensor);
  if (value->info.is_sequence) {
    tn_text sequence = {0};
    tn_pb_put_message(&sequence, SEQUENCE_TYPE_ELEMENT, &type);
    tn_pb_put_message(&type, TYPE_SEQUENCE, &sequence);
  }
  tn_pb_put_message(port, VALUE_TYPE, &type);
}

// `typed` is NULL for a port that has only its name.
static void put_port(exporter *ex, tn_text *graph, int number, const char *name,
                     const tn_value *typed) {
  tn_text port = {0};
  tn_pb_put_string(&port, VALUE_NAME, name);
  if (typed) put_type(ex, &port, typed);
  tn_pb_put_message(graph, number, &port);
}

static tn_status put_attribute(exporter *ex, tn_text *node, const tn_attribute *attribute) {
  tn_attribute_kind kind = attribute->kind;
  tn_text message = {0};
  if (kind == TN_ATTRIBUTE_TENSOR)
    TN_TRY(put_tensor(ex, &message, ATTRIBUTE_TENSOR, &attribute->tensor->tensor, ""));
  tn_pb_put_string(&message, ATTRIBUTE_NAME, attribute->name);
  if (kind == TN_ATTRIBUTE_STRING) tn_pb_put_string(&message, ATTRIBUTE_STRING, attribute->string);
  for (size_t i = 0; attribute->floats && i < attribute->count; i++)
    tn_pb_put_float(&message, kind == TN_ATTRIBUTE_FLOAT ? ATTRIBUTE_FLOAT : ATTRIBUTE_FLOATS,
                    attribute->floats[i]);
  for (size_t i = 0; attribute->ints && i < attribute->count; i++)
    tn_pb_put_int(&message, kind == TN_ATTRIBUTE_INT ? ATTRIBUTE_INT : ATTRIBUTE_INTS,
                  attribute->ints[i]);
  for (size_t i = 0; attribute->strings && i < attribute->count; i++)
    tn_pb_put_string(&message, ATTRIBUTE_STRINGS, attribute->strings[i]);
  tn_pb_put_int(&message, ATTRIBUTE_KIND, kind);
  tn_pb_put_message(node, NODE_ATTRIBUTE, &message);
  return NULL;
}

static tn_status put_operator(exporter *ex, tn_text *message, const tn_node *node) {
  const tn_plugin_definition *plugin = tn_node_plugin(node);
  tn_pb_put_string(message, NODE_OP_TYPE, plugin ? TN_SAVED_PLUGIN : node->op_type);
  if (!plugin) return NULL;
  ex->has_plugins = true;
  tn_pb_put_string(message, NODE_DOMAIN, TN_SAVED_DOMAIN);
  tn_attribute identity[TN_SAVED_ATTRIBUTES];
  tn_plugin_saved_attributes(plugin, identity);
  for (int i = 0; i < TN_SAVED_ATTRIBUTES; i++) TN_TRY(put_attribute(ex, message, &identity[i]));
  return NULL;
}

static const char *name_of(const exporter *ex, const tn_value *value) {
  return value && ex->names[value->id] ? ex->names[value->id] : "";
}

// Tenon infers the types in a subgraph, but other tools need to be told them.
static void put_inner_port(exporter *ex, tn_text *graph, int number, const char *name,
                           const tn_value *value) {
  put_port(ex, graph, number, name, ex->form == TN_ONNX_WHOLE ? value : NULL);
}

// A subgraph's output must be made inside it, and only once, so each gets a node of its own.
// In a graph that was loaded, it already has one.
static tn_status put_result(exporter *ex, tn_text *graph, const tn_value *value) {
  if (tn_value_producer_if(value, &tn_op_identity) && !value->is_output && !value->uses->next) {
    put_inner_port(ex, graph, GRAPH_OUTPUT, name_of(ex, value), value);
    return NULL;
  }
  const char *name;
  tn_text node = {0};
  TN_TRY(claim(ex, &ex->value_names, name_of(ex, value), &name));
  tn_pb_put_string(&node, NODE_INPUT, name_of(ex, value));
  tn_pb_put_string(&node, NODE_OUTPUT, name);
  tn_pb_put_string(&node, NODE_OP_TYPE, tn_op_identity.name);
  tn_pb_put_message(graph, GRAPH_NODE, &node);
  put_inner_port(ex, graph, GRAPH_OUTPUT, name, value);
  return NULL;
}

static tn_status put_nodes(exporter *ex, tn_text *graph, const tn_node *first, const tn_node *end);

// The importer has limited the depth.
// NOLINTBEGIN(misc-no-recursion)

// Writes the region after a marker as an attribute.
static tn_status put_region(exporter *ex, tn_text *node, const tn_node *opener) {
  enum { KIND_GRAPH = 5 };
  const char *name = tn_region_after(opener->op)->attribute;
  const tn_node *closer = tn_marker_next(opener);
  tn_text attribute = {0}, graph = {0};
  tn_status status = put_nodes(ex, &graph, opener->next, closer);
  tn_pb_put_string(&graph, GRAPH_NAME, name);
  for (int i = 1; i < opener->output_count; i++)
    put_inner_port(ex, &graph, GRAPH_INPUT, name_of(ex, opener->outputs[i]), opener->outputs[i]);
  for (int i = 1; i < closer->input_count && !status; i++)
    status = put_result(ex, &graph, tn_node_input(closer, i));
  tn_pb_put_string(&attribute, ATTRIBUTE_NAME, name);
  tn_pb_put_message(&attribute, ATTRIBUTE_GRAPH, &graph);
  tn_pb_put_int(&attribute, ATTRIBUTE_KIND, KIND_GRAPH);
  tn_pb_put_message(node, NODE_ATTRIBUTE, &attribute);
  return status;
}

// Writes a node with any regions that follow it, and gives the last marker of those.
static tn_status put_node(exporter *ex, tn_text *message, const tn_node *node,
                          const tn_node **out_last) {
  // The nodes that one was expanded into all have its name, which ONNX does not allow.
  const char *name = node->name;
  if (*name) TN_TRY(claim(ex, &ex->node_names, node->name, &name));
  tn_pb_put_string(message, NODE_NAME, name);
  TN_TRY(put_operator(ex, message, node));
  for (int i = 0; i < node->input_count; i++)
    tn_pb_put_string(message, NODE_INPUT, name_of(ex, node->inputs[i].value));
  for (int i = 0; i < node->attribute_count; i++)
    TN_TRY(put_attribute(ex, message, &node->attributes[i]));
  for (; tn_region_after(node->op); node = tn_marker_next(node))
    TN_TRY(put_region(ex, message, node));
  for (int i = 0; i < node->output_count; i++)
    tn_pb_put_string(message, NODE_OUTPUT, name_of(ex, node->outputs[i]));
  *out_last = node;
  return NULL;
}

static tn_status put_nodes(exporter *ex, tn_text *graph, const tn_node *first, const tn_node *end) {
  for (const tn_node *node = first; node != end; node = node->next) {
    tn_text message = {0};
    tn_status status = put_node(ex, &message, node, &node);
    tn_pb_put_message(graph, GRAPH_NODE, &message);
    if (status) return status;
  }
  return NULL;
}

// NOLINTEND(misc-no-recursion)

static tn_status put_graph(exporter *ex, tn_text *message) {
  const tn_graph *graph = ex->graph;
  TN_TRY(name_values(ex));
  TN_TRY(put_nodes(ex, message, graph->first, NULL));
  tn_pb_put_string(message, GRAPH_NAME, "main");
  for (size_t i = 0; i < graph->values.count; i++) {
    const tn_value *value = graph->values.items[i];
    if (value->info.constant && is_live(value))
      TN_TRY(put_tensor(ex, message, GRAPH_INITIALIZER, value->info.constant, ex->names[i]));
  }
  for (size_t i = 0; i < graph->inputs.count; i++)
    put_port(ex, message, GRAPH_INPUT, name_of(ex, graph->inputs.items[i]), graph->inputs.items[i]);
  for (size_t i = 0; i < graph->outputs.count; i++)
    put_port(ex, message, GRAPH_OUTPUT, name_of(ex, graph->outputs.items[i]),
             graph->outputs.items[i]);
  return NULL;
}

// Other tools want one that is as new as the opset, and refuse any that is newer than they are.
static int ir_version(tn_onnx_form form, int64_t opset) {
  static const int first_opsets[] = {19, 21, 23, 24, 25};
  int version = 8;
  for (size_t i = 0; i < TN_COUNT(first_opsets); i++)
    version += form == TN_ONNX_WHOLE && opset >= first_opsets[i];
  return version;
}

tn_status tn_onnx_export(const tn_graph *graph, tn_onnx_form form, tn_onnx_model *out_model) {
  *out_model = (tn_onnx_model){0};
  exporter ex = {.graph = graph, .form = form, .model = out_model};
  tn_text *model = &out_model->message, part = {0};
  tn_status status = put_graph(&ex, &part);
  tn_pb_put_int(model, MODEL_IR_VERSION, ir_version(form, graph->opset));
  tn_pb_put_message(model, MODEL_GRAPH, &part);
  tn_pb_put_int(&part, OPSET_VERSION, graph->opset);
  tn_pb_put_message(model, MODEL_OPSET, &part);
  if (ex.has_plugins) {
    tn_pb_put_string(&part, OPSET_DOMAIN, TN_SAVED_DOMAIN);
    tn_pb_put_int(&part, OPSET_VERSION, 1);
    tn_pb_put_message(model, MODEL_OPSET, &part);
  }
  for (size_t i = 0; i < graph->metadata.count; i++)
    put_entry(model, MODEL_METADATA, graph->metadata.items[i].key, graph->metadata.items[i].value);
  tn_map_clear(&ex.value_names);
  tn_map_clear(&ex.node_names);
  tn_map_clear(&ex.offsets);
  tn_region_clear(&ex.region);
  return status ? status : tn_text_status(model);
}

void tn_onnx_model_clear(tn_onnx_model *model) {
  tn_text_clear(&model->message);
  tn_free(model->weights.items);
}
