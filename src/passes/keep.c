#include "passes/keep.h"

#include "ops/flow/region.h"

// The part of a name that is the same before and after saving.
static size_t stem_length(const char *name) {
  enum { LONGEST_SAVED = 300 };
  size_t length = strlen(name);
  for (size_t end = length; end > 1 && strchr("#0123456789", name[end - 1]); end--)
    if (name[end - 1] == '#') length = end - 1;
  return length < LONGEST_SAVED ? length : LONGEST_SAVED;
}

static bool has(const tn_node_names *names, const char *name) {
  return tn_map_get(names, name, stem_length(name)) != NULL;
}

tn_status tn_node_names_add(tn_node_names *names, const char *name) {
  static char present;
  return tn_map_set(names, name, stem_length(name), &present);
}

static tn_status refuse_name(const tn_graph *graph, const char *name) {
  tn_nearest nearest = {.wanted = name};
  TN_EACH_NODE(node, graph) {
    for (int i = 0; i < node->output_count; i++)
      if (*name && node->outputs[i] && strcmp(node->outputs[i]->name, name) == 0)
        return tn_error(TN_INVALID_ARGUMENT,
                        "'%s' is a tensor, not a node; to keep it in float32, name %s", name,
                        tn_node_phrase(node).text);
    tn_nearest_offer(&nearest, tn_node_label(node));
  }
  tn_phrase hint = {""};
  if (nearest.best) tn_phrase_add(&hint, "; the nearest is '%.300s'", nearest.best);
  return tn_error(TN_INVALID_ARGUMENT, "there is no node '%s' to keep in float32%s", name,
                  hint.text);
}

tn_status tn_graph_check_node_names(const tn_graph *graph, const char *const *names, size_t count) {
  tn_node_names known = {0};
  tn_status status = NULL;
  for (const tn_node *node = graph->first; node && count && !status; node = node->next)
    status = tn_node_names_add(&known, tn_node_label(node));
  for (size_t i = 0; i < count && !status; i++)
    if (!has(&known, names[i])) status = refuse_name(graph, names[i]);
  tn_map_clear(&known);
  return status;
}

void tn_graph_keep(tn_graph *graph, const tn_node_names *names) {
  TN_EACH_NODE(node, graph) {
    if (has(names, tn_node_label(node))) node->keeps = TN_KEEPS_ALL;
  }
}

tn_status tn_graph_list_kept(const tn_graph *graph, tn_node_names *names) {
  TN_EACH_NODE(node, graph) {
    if (node->keeps) TN_TRY(tn_node_names_add(names, tn_node_label(node)));
  }
  return NULL;
}

// A marker hands its values to the next one through a token, which is not real.
static bool is_kept(const tn_value *value) {
  return value && value->producer && value->producer->keeps >= TN_KEEPS_RESULT &&
         (tn_is_real(value->info.type) || tn_op_is_marker(value->producer->op));
}

// A product's weights set the scale of its result anew. To go on past it would put all the rest of
// a network in float32.
void tn_graph_spread_keeping(tn_graph *graph) {
  TN_EACH_NODE(node, graph) {
    for (int i = 0; i < node->input_count; i++) {
      if (!is_kept(node->inputs[i].value)) continue;
      bool ends = TN_OP_IS(node->op, &tn_op_conv, &tn_op_matmul) || tn_op_is_bounded(node->op);
      tn_node_keep(node, ends ? TN_KEEPS_INPUTS : TN_KEEPS_RESULT);
    }
  }
}

bool tn_op_is_bounded(const tn_op *op) {
  return TN_OP_IS(op, &tn_op_sigmoid, &tn_op_hard_sigmoid, &tn_op_tanh, &tn_op_erf, &tn_op_softsign,
                  &tn_op_sign, &tn_op_sin, &tn_op_cos, &tn_op_atan, &tn_op_softmax,
                  &tn_op_softmax_or_zero, &tn_op_hardmax, &tn_op_squeeze_excite);
}

bool tn_op_is_among(const tn_op *op, const tn_op *const *ops, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (ops[i] == op) return true;
  return false;
}
