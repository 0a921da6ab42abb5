// Putting nodes in execution order, and verifying that a graph is in order and whole.
#include "graph/graph.h"

typedef struct {
  tn_node *node;
  int next_input;
} visit;

// A node's mark is kept under the id of each of its outputs.
enum { UNSEEN, OPEN, PLACED };

typedef struct {
  uint8_t *marks;
  TN_LIST(visit) stack;
} sorter;

static void mark(sorter *s, const tn_node *node, uint8_t state) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) s->marks[node->outputs[i]->id] = state;
}

// Moves all that `root` depends on to before it. A loop, as a chain may be a million nodes long.
static tn_status place(sorter *s, tn_graph *graph, tn_node *root) {
  mark(s, root, OPEN);
  TN_TRY(TN_PUSH(s->stack, (visit){root, 0}));
  while (s->stack.count) {
    visit *top = &s->stack.items[s->stack.count - 1];
    if (top->next_input == top->node->input_count) {
      mark(s, top->node, PLACED);
      if (top->node != root) tn_node_move(graph, top->node, root);
      s->stack.count--;
      continue;
    }
    const tn_value *input = top->node->inputs[top->next_input++].value;
    if (!input || !input->producer || s->marks[input->id] == PLACED) continue;
    if (s->marks[input->id] == OPEN)
      return tn_error(TN_INVALID_FORMAT, "%s depends on its own output, through '%s'",
                      tn_node_phrase(top->node).text, input->name);
    mark(s, input->producer, OPEN);
    TN_TRY(TN_PUSH(s->stack, (visit){input->producer, 0}));
  }
  return NULL;
}

tn_status tn_graph_sort(tn_graph *graph) {
  sorter s = {0};
  tn_status status = TN_ALLOC(s.marks, graph->values.count);
  for (tn_node *node = graph->first; node && !status; node = node->next)
    status = place(&s, graph, node);
  tn_free(s.marks);
  tn_free(s.stack.items);
  return status;
}

static tn_status verify_available(const tn_value *value, const bool *produced) {
  if (!value->is_input && !value->info.constant && !produced[value->id])
    return tn_error(TN_INVALID_FORMAT, "'%s' is not an input, a weight or an earlier node's output",
                    value->name);
  if (value->info.constant && tn_type_size(value->info.type) && !value->tensor.blob)
    return tn_error(TN_INTERNAL, "constant '%s' was released while in use", value->name);
  return NULL;
}

static tn_status verify_node(const tn_node *node, bool *produced) {
  for (int i = 0; i < node->input_count; i++) {
    const tn_use *use = &node->inputs[i];
    if (!use->value) continue;
    TN_TRY(verify_available(use->value, produced));
    if (use->node != node || (use->previous ? use->previous->next : use->value->uses) != use)
      return tn_error(TN_INTERNAL, "input %d is missing from the uses of '%s'", i,
                      use->value->name);
  }
  for (int i = 0; i < node->output_count; i++) {
    const tn_value *value = node->outputs[i];
    if (!value) continue;
    if (value->producer != node || value->is_input || value->info.constant || produced[value->id])
      return tn_error(TN_INTERNAL, "'%s' has two sources", value->name);
    produced[value->id] = true;
  }
  return NULL;
}

static tn_status verify(const tn_graph *graph, bool *produced) {
  TN_EACH_NODE(node, graph) {
    tn_status status = verify_node(node, produced);
    if (status) return tn_failure_annotate(status, "%s", tn_node_phrase(node).text);
  }
  for (size_t i = 0; i < graph->outputs.count; i++) {
    tn_status status = verify_available(graph->outputs.items[i], produced);
    if (status) return tn_failure_annotate(status, "output %zu", i);
  }
  return NULL;
}

tn_status tn_graph_verify(const tn_graph *graph) {
  bool *produced;
  TN_TRY(TN_ALLOC(produced, graph->values.count));
  tn_status status = verify(graph, produced);
  tn_free(produced);
  return status;
}
