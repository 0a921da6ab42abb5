#include "graph/graph.h"

#include <string.h>

tn_status tn_graph_create(tn_graph **out_graph) { return TN_ALLOC(*out_graph, 1); }

void tn_graph_destroy(tn_graph *graph) {
  if (!graph) return;
  for (size_t i = 0; i < graph->values.count; i++)
    tn_tensor_release(&graph->values.items[i]->tensor);
  for (size_t i = 0; i < graph->loans.count; i++)
    graph->loans.items[i].release(graph->loans.items[i].object);
  tn_free(graph->loans.items);
  tn_free(graph->values.items);
  tn_free(graph->inputs.items);
  tn_free(graph->outputs.items);
  tn_free(graph->axis_names.items);
  tn_free(graph->metadata.items);
  tn_algebra_clear(&graph->algebra);
  tn_region_clear(&graph->region);
  tn_free(graph);
}

tn_status tn_graph_add_value(tn_graph *graph, const char *name, tn_value **out_value) {
  tn_value *value;
  TN_TRY(TN_REGION_ALLOC(&graph->region, value, 1));
  value->id = graph->values.count;
  value->name = name;
  *out_value = value;
  return TN_PUSH(graph->values, value);
}

static void link_node(tn_graph *graph, tn_node *node, tn_node *before) {
  node->next = before;
  node->previous = before ? before->previous : graph->last;
  *(node->previous ? &node->previous->next : &graph->first) = node;
  *(before ? &before->previous : &graph->last) = node;
}

// The node keeps its own links, so that a walk which stands on it can go on.
static void unlink_node(tn_graph *graph, const tn_node *node) {
  *(node->previous ? &node->previous->next : &graph->first) = node->next;
  *(node->next ? &node->next->previous : &graph->last) = node->previous;
}

tn_status tn_graph_add_node(tn_graph *graph, tn_node *before, int output_count,
                            tn_node **out_node) {
  tn_node *node;
  TN_TRY(TN_REGION_ALLOC(&graph->region, node, 1));
  TN_TRY(TN_REGION_ALLOC(&graph->region, node->outputs, (size_t)output_count));
  node->output_count = output_count;
  node->name = node->domain = node->op_type = "";
  node->opset = graph->opset;
  link_node(graph, node, before);
  *out_node = node;
  return NULL;
}

void tn_node_move(tn_graph *graph, tn_node *node, tn_node *before) {
  unlink_node(graph, node);
  link_node(graph, node, before);
}

const char *tn_graph_axis_name(const tn_graph *graph, tn_dim dim) {
  bool is_axis = dim.term && !dim.value && (size_t)dim.term <= graph->axis_names.count;
  return is_axis ? graph->axis_names.items[dim.term - 1] : NULL;
}

void tn_value_set_constant(tn_value *value, tn_tensor tensor) {
  tn_tensor_release(&value->tensor);
  value->tensor = tensor;
  value->info = tn_info_of_tensor(&value->tensor);
}

tn_node *tn_value_sole_user(const tn_value *value) {
  if (value->is_output || !value->uses) return NULL;
  TN_EACH_USE(use, value) {
    if (use->node != value->uses->node) return NULL;
  }
  return value->uses->node;
}

void tn_use_set(tn_use *use, tn_value *value) {
  if (use->value) {
    *(use->previous ? &use->previous->next : &use->value->uses) = use->next;
    if (use->next) use->next->previous = use->previous;
  }
  *use = (tn_use){.value = value, .node = use->node, .next = value ? value->uses : NULL};
  if (use->next) use->next->previous = use;
  if (value) value->uses = use;
}

tn_status tn_node_set_inputs(tn_graph *graph, tn_node *node, tn_value *const *inputs, int count) {
  tn_use *uses;
  TN_TRY(TN_REGION_ALLOC(&graph->region, uses, (size_t)count));
  for (int i = 0; i < node->input_count; i++) tn_use_set(&node->inputs[i], NULL);
  for (int i = 0; i < count; i++) {
    uses[i].node = node;
    tn_use_set(&uses[i], inputs[i]);
  }
  node->inputs = uses;
  node->input_count = count;
  return NULL;
}

void tn_node_set_output(tn_node *node, int index, tn_value *value) {
  if (node->outputs[index]) node->outputs[index]->producer = NULL;
  node->outputs[index] = value;
  if (value) value->producer = node;
}

static bool is_needed(const tn_value *value) { return value && (value->uses || value->is_output); }

bool tn_node_remove_if_unused(tn_graph *graph, tn_node *node) {
  if (node->removed) return true;
  for (int i = 0; i < node->output_count; i++)
    if (is_needed(node->outputs[i])) return false;
  for (int i = 0; i < node->input_count; i++) {
    tn_value *input = node->inputs[i].value;
    tn_use_set(&node->inputs[i], NULL);
    // At once, so that folding a model's weights never holds two copies of them all.
    if (input && !is_needed(input)) tn_tensor_release(&input->tensor);
  }
  unlink_node(graph, node);
  node->removed = true;
  return true;
}

void tn_graph_prune(tn_graph *graph) {
  for (tn_node *node = graph->last; node; node = node->previous)
    tn_node_remove_if_unused(graph, node);
}

void tn_graph_compact(tn_graph *graph) {
  size_t kept = 0;
  for (size_t i = 0; i < graph->values.count; i++) {
    tn_value *value = graph->values.items[i];
    if (is_needed(value) || value->is_input || (value->producer && !value->producer->removed))
      graph->values.items[value->id = kept++] = value;
    else
      tn_tensor_release(&value->tensor);
  }
  graph->values.count = kept;
}

const tn_attribute *tn_node_attribute(const tn_node *node, const char *name) {
  for (int i = 0; i < node->attribute_count; i++)
    if (strcmp(node->attributes[i].name, name) == 0) return &node->attributes[i];
  return NULL;
}

const char *tn_node_label(const tn_node *node) {
  return *node->name || !node->output_count || !node->outputs[0] ? node->name
                                                                 : node->outputs[0]->name;
}

tn_phrase tn_node_phrase(const tn_node *node) {
  tn_phrase phrase = {""};
  tn_phrase_add(&phrase, "node '%.300s' (%.60s)", tn_node_label(node), node->op_type);
  return phrase;
}
