// A network's life, and the questions that it answers.
#include "runtime/network.h"

#include "ops/flow/region.h"
#include "runtime/describe.h"

// The node that has the outputs of `node`: itself, or the marker that closes its subgraphs.
static const tn_node *closer_of(const tn_node *node) {
  while (tn_region_after(node->op)) node = tn_marker_next(node);
  return node;
}

#define EACH_OUTER_NODE(node, first) \
  for (const tn_node *node = (first); node; node = closer_of(node)->next)

tn_status tn_network_list_results(const tn_node *first, tn_value_list *results) {
  EACH_OUTER_NODE(node, first) {
    const tn_node *closer = closer_of(node);
    for (int i = 0; i < closer->output_count; i++) TN_TRY(TN_PUSH(*results, closer->outputs[i]));
  }
  return NULL;
}

// Gives a value whose name is empty or taken one with a number.
static tn_status index_value(tn_network *network, tn_value *value) {
  if (!value) return NULL;
  const char *wanted = *value->name || !value->producer ? value->name : value->producer->name;
  for (size_t serial = value->id;; serial++) {
    const tn_value *holder = tn_map_get(&network->values, value->name, strlen(value->name));
    if (*value->name && (!holder || holder == value)) break;
    tn_phrase name = {""};
    tn_phrase_add(&name, "%.300s#%zu", wanted, serial);
    TN_TRY(
        tn_region_copy_text(&network->graph->region, name.text, strlen(name.text), &value->name));
  }
  return tn_map_set(&network->values, value->name, strlen(value->name), value);
}

// Functions and Caffe's in-place layers repeat names. A port keeps its own, or else the last does.
static tn_status index_values(tn_network *network) {
  const tn_graph *graph = network->graph;
  for (size_t i = 0; i < graph->inputs.count; i++)
    TN_TRY(index_value(network, graph->inputs.items[i]));
  for (size_t i = 0; i < graph->outputs.count; i++)
    TN_TRY(index_value(network, graph->outputs.items[i]));
  tn_value_list results = {0};
  tn_status status = tn_network_list_results(graph->first, &results);
  for (size_t i = results.count; i-- && !status;) status = index_value(network, results.items[i]);
  tn_free(results.items);
  TN_TRY(status);
  EACH_OUTER_NODE(node, graph->first) {
    for (int i = 0; i < node->input_count; i++) TN_TRY(index_value(network, node->inputs[i].value));
  }
  return NULL;
}

tn_status tn_network_adopt(tn_engine_file *file, const tn_shape_list *declared,
                           tn_network **out_network) {
  tn_network *network;
  TN_TRY(TN_ALLOC(network, 1));
  atomic_init(&network->refs, 1);
  network->graph = file->graph;
  network->source_hash = file->settings.source_hash;
  file->graph = NULL;
  TN_EACH_NODE(node, network->graph) network->node_count++;
  for (size_t i = 0; i < declared->count; i++) {
    tn_info *info = &network->graph->inputs.items[i]->info;
    *info = tn_info_of_shape(info->type, &declared->items[i]);
  }
  tn_status status = index_values(network);
  if (status) tn_network_destroy(network);
  *out_network = status ? NULL : network;
  return status;
}

static tn_status create(int64_t opset, tn_network **out_network) {
  if (opset < TN_OLDEST_OPSET || opset > TN_NEWEST_OPSET)
    return tn_error(TN_UNSUPPORTED, "opset %" PRId64 " is not among Tenon %s's, %d to %d", opset,
                    TN_VERSION, TN_OLDEST_OPSET, TN_NEWEST_OPSET);
  tn_engine_file file = {0};
  TN_TRY(tn_graph_create(&file.graph));
  file.graph->opset = opset;
  tn_status status = tn_network_adopt(&file, &(tn_shape_list){0}, out_network);
  tn_engine_file_clear(&file);
  return status;
}

tn_status tn_network_create(int64_t opset, tn_network **out_network) {
  TN_REQUIRE_OUT(out_network);
  tn_status status = create(opset, out_network);
  return tn_api_result(tn_status_annotate(status, "cannot make a network"));
}

void tn_network_release(void *object) {
  tn_network *network = object;
  if (!tn_refs_release(&network->refs)) return;
  tn_graph_destroy(network->graph);
  tn_free(network);
}

// An engine has its own references to the weights that it needs, but borrows attributes. It has no
// Constant nodes, in which some exporters keep all the weights.
void tn_network_destroy(tn_network *network) {
  if (!network) return;
  for (size_t i = 0; i < network->graph->values.count; i++) {
    tn_value *value = network->graph->values.items[i];
    if (*value->name || value->uses) tn_tensor_release(&value->tensor);
  }
  TN_EACH_NODE(node, network->graph) {
    const tn_attribute *held =
        node->op == &tn_op_constant ? tn_node_attribute(node, "value") : NULL;
    if (held) tn_tensor_release(&network->graph->values.items[held->tensor->id]->tensor);
  }
  tn_map_clear(&network->values);
  tn_network_release(network);
}

tn_status tn_network_lookup(const tn_network *network, const char *name, tn_value **out_value) {
  if ((*out_value = tn_map_get(&network->values, name, strlen(name)))) return NULL;
  tn_nearest nearest = {.wanted = name};
  for (size_t i = 0; i < network->values.entries.count; i++) {
    const tn_map_entry *entry = &network->values.entries.items[i];
    if (entry->value) tn_nearest_offer(&nearest, entry->key);
  }
  if (!nearest.best) return tn_error(TN_INVALID_ARGUMENT, "the network has no tensor '%s'", name);
  return tn_error(TN_INVALID_ARGUMENT, "the network has no tensor '%s'; the nearest is '%s'", name,
                  nearest.best);
}

const char *tn_network_input(const tn_network *network, size_t index) {
  if (!network || index >= network->graph->inputs.count) return NULL;
  return network->graph->inputs.items[index]->name;
}

const char *tn_network_output(const tn_network *network, size_t index) {
  if (!network || index >= network->graph->outputs.count) return NULL;
  return network->graph->outputs.items[index]->name;
}

static tn_status find(tn_network *network, const char *name, tn_type *out_type,
                      tn_shape *out_shape) {
  tn_value *value;
  TN_TRY(tn_network_lookup(network, name, &value));
  if (value->producer) TN_TRY(tn_network_infer(network));
  if (value->info.is_sequence) return tn_error(TN_UNSUPPORTED, "it is a sequence");
  *out_type = value->info.type;
  *out_shape = tn_info_shape(&value->info);
  return NULL;
}

tn_status tn_network_find(tn_network *network, const char *name, tn_type *out_type,
                          tn_shape *out_shape) {
  TN_REQUIRE_OUT(out_type);
  TN_REQUIRE(out_shape);
  *out_shape = (tn_shape){0};
  TN_REQUIRE(network);
  TN_REQUIRE(name);
  tn_status status = find(network, name, out_type, out_shape);
  return tn_api_result(tn_status_annotate(status, "cannot tell the shape of '%s'", name));
}

static void describe_node(tn_text *json, const tn_node *node) {
  const tn_node *closer = closer_of(node);
  tn_json_open(json, NULL, '{');
  tn_json_string(json, "name", tn_node_label(node));
  tn_json_string(json, "domain", node->domain);
  tn_json_string(json, "op_type", node->op_type);
  tn_json_open(json, "inputs", '[');
  for (int i = 0; i < node->input_count; i++)
    tn_json_string(json, NULL, node->inputs[i].value ? node->inputs[i].value->name : "");
  tn_json_close(json, ']');
  tn_json_open(json, "outputs", '[');
  for (int i = 0; i < closer->output_count; i++)
    tn_json_string(json, NULL, closer->outputs[i]->name);
  tn_json_close(json, ']');
  tn_json_close(json, '}');
}

tn_status tn_network_describe(const tn_network *network, tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  TN_REQUIRE(network);
  tn_text json = {0};
  tn_json_open(&json, NULL, '{');
  tn_json_int(&json, "opset", network->graph->opset);
  tn_json_open(&json, "nodes", '[');
  EACH_OUTER_NODE(node, network->graph->first) describe_node(&json, node);
  tn_json_close(&json, ']');
  return tn_api_result(tn_describe_finish(&json, NULL, out_json));
}
