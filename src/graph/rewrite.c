#include "graph/rewrite.h"

tn_value *tn_rewriter_constant(tn_rewriter *rw, tn_tensor tensor) {
  tn_value *value = NULL;
  if (!rw->failure) rw->failure = tn_graph_add_value(rw->graph, "", &value);
  if (rw->failure) {
    tn_tensor_release(&tensor);
    return NULL;
  }
  tn_value_set_constant(value, tensor);
  return value;
}

static tn_status add_node(tn_rewriter *rw, tn_value *const *inputs, int count, int output_count,
                          tn_node **out_node) {
  TN_TRY(tn_graph_add_node(rw->graph, rw->node, output_count, out_node));
  (*out_node)->name = tn_node_label(rw->node);
  (*out_node)->keeps = rw->node->keeps;
  for (int i = 0; i < output_count; i++) {
    tn_value *output;
    TN_TRY(tn_graph_add_value(rw->graph, "", &output));
    tn_node_set_output(*out_node, i, output);
  }
  return tn_node_set_inputs(rw->graph, *out_node, inputs, count);
}

tn_node *tn_rewriter_node(tn_rewriter *rw, tn_value *const *inputs, int count, int output_count) {
  tn_node *node = NULL;
  if (!rw->failure) rw->failure = add_node(rw, inputs, count, output_count, &node);
  return rw->failure ? NULL : node;
}

static void doom_producers(tn_rewriter *rw, const tn_node *node) {
  for (int i = 0; i < node->input_count && !rw->failure; i++) {
    const tn_value *input = node->inputs[i].value;
    if (input && input->producer) rw->failure = TN_PUSH(rw->doomed, input->producer);
  }
}

// Dead readers would keep rules from seeing that a value has a single user.
static void remove_doomed(tn_rewriter *rw) {
  while (rw->doomed.count && !rw->failure) {
    tn_node *node = rw->doomed.items[--rw->doomed.count];
    size_t before = rw->doomed.count;
    doom_producers(rw, node);
    if (!tn_node_remove_if_unused(rw->graph, node)) rw->doomed.count = before;
  }
  rw->changed = true;
}

static void substitute(tn_node *node, int index, tn_value *value) {
  tn_value *old = node->outputs[index];
  if (!tn_value_is_fresh(value)) {
    assert(!old->is_output);
    while (old->uses) tn_use_set(old->uses, value);
    return;
  }
  // The old value stays, with its name and its readers, and changes its source.
  tn_node *producer = value->producer;
  tn_node_set_output(node, index, NULL);
  for (int i = 0; producer && i < producer->output_count; i++)
    if (producer->outputs[i] == value) tn_node_set_output(producer, i, old);
  if (producer) return;
  tn_value_set_constant(old, tn_tensor_share(&value->tensor));
  tn_tensor_release(&value->tensor);
}

void tn_rewriter_replace_all(tn_rewriter *rw, tn_value *const *values) {
  if (rw->failure) return;
  for (int i = 0; i < rw->node->output_count; i++) substitute(rw->node, i, values[i]);
  rw->failure = TN_PUSH(rw->doomed, rw->node);
  remove_doomed(rw);
}

void tn_rewriter_redirect(tn_rewriter *rw, tn_value *old, tn_value *value) {
  if (rw->failure) return;
  while (old->uses) tn_use_set(old->uses, value);
  rw->failure = TN_PUSH(rw->doomed, old->producer);
  remove_doomed(rw);
}

void tn_rewriter_set_inputs(tn_rewriter *rw, tn_value *const *inputs, int count) {
  doom_producers(rw, rw->node);
  if (!rw->failure) rw->failure = tn_node_set_inputs(rw->graph, rw->node, inputs, count);
  remove_doomed(rw);
}

static tn_status sweep(tn_rewriter *rw, const tn_rule *rules, size_t rule_count) {
  for (tn_node *node = rw->graph->first; node;) {
    tn_node *settled = node->previous;
    rw->node = node;
    rw->changed = false;
    for (size_t i = 0; i < rule_count && !rw->changed; i++) {
      tn_status status = rules[i](rw, node);
      status = tn_status_first(rw->failure, status);
      if (status) return tn_failure_annotate(status, "%s", tn_node_phrase(node).text);
    }
    if (!rw->changed) settled = node;
    while (settled && settled->removed) settled = settled->previous;
    node = settled ? settled->next : rw->graph->first;
  }
  return NULL;
}

tn_status tn_rewrite(tn_graph *graph, const tn_rule *rules, size_t rule_count, void *context) {
  tn_rewriter rw = {.graph = graph, .context = context};
  tn_status status = sweep(&rw, rules, rule_count);
  tn_free(rw.doomed.items);
  if (status) return status;
  tn_graph_prune(graph);
  return tn_graph_verify(graph);
}
