#include "ops/op.h"

#include "ops/plugin/bind.h"

#define ROW(id) &tn_op_##id,
static const tn_op *const ops[] = {TN_OPS(ROW)};

const tn_op *tn_op_find(const char *name, int64_t opset) {
  const tn_op *found = NULL;
  for (size_t i = 0; i < TN_COUNT(ops); i++)
    if (*ops[i]->name == *name && ops[i]->since <= opset && strcmp(ops[i]->name, name) == 0)
      found = ops[i];
  return found;
}

static const tn_op *find_op(const tn_node *node) {
  const tn_op *op = tn_op_find(node->op_type, node->opset);
  return op && !op->is_internal && (!*node->domain || op->is_in_any_domain) ? op : NULL;
}

int tn_node_result_count(const tn_node *node) {
  int most = node->op->max_outputs;
  return most == TN_VARIADIC ? node->output_count : (int)tn_max(most, 1);
}

// 0 if the operator has no such attribute.
static tn_attribute_kind declared_kind(const tn_op *op, const char *name) {
  static const char letters[] = "?fist?FIS";  // By tn_attribute_kind.
  size_t length = strlen(name);
  for (const char *at = op->attributes; at && *at;) {
    const char *colon = strchr(at, ':');
    if ((size_t)(colon - at) == length && memcmp(at, name, length) == 0)
      return (tn_attribute_kind)(strchr(letters, colon[1]) - letters);
    at = colon + 2 + (colon[2] == ' ');
  }
  return 0;
}

static tn_status check_attributes(const tn_node *node) {
  static const char *const kinds[] = {[TN_ATTRIBUTE_FLOAT] = "a float",
                                      [TN_ATTRIBUTE_INT] = "an integer",
                                      [TN_ATTRIBUTE_STRING] = "a string",
                                      [TN_ATTRIBUTE_TENSOR] = "a tensor",
                                      [TN_ATTRIBUTE_FLOATS] = "a list of floats",
                                      [TN_ATTRIBUTE_INTS] = "a list of integers",
                                      [TN_ATTRIBUTE_STRINGS] = "a list of strings"};
  for (int i = 0; i < node->attribute_count; i++) {
    const tn_attribute *attribute = &node->attributes[i];
    tn_attribute_kind kind = declared_kind(node->op, attribute->name);
    // Ignoring it could silently change the result.
    if (!kind) return tn_error(TN_UNSUPPORTED, "attribute '%s' is not supported", attribute->name);
    // To TensorRT every field of a plugin is an array, so exporters write either.
    bool is_boxed = node->op->is_in_any_domain && kind == TN_ATTRIBUTE_INT &&
                    attribute->kind == TN_ATTRIBUTE_INTS && attribute->count == 1;
    if (kind != attribute->kind && !is_boxed)
      return tn_error(TN_INVALID_FORMAT, "attribute '%s' must be %s", attribute->name, kinds[kind]);
  }
  return NULL;
}

tn_status tn_node_check(tn_node *node) {
  const tn_op *op = node->op;
  while (node->input_count && !node->inputs[node->input_count - 1].value) node->input_count--;
  if (node->input_count > op->max_inputs)
    return tn_error(TN_INVALID_FORMAT, "it has %d inputs, but takes at most %d", node->input_count,
                    op->max_inputs);
  bool needs_all = op->max_inputs == TN_VARIADIC && op != &tn_op_loop;
  int required = (int)tn_max(op->min_inputs, needs_all ? node->input_count : 0);
  for (int i = 0; i < required; i++)
    if (!tn_node_input(node, i)) return tn_error(TN_INVALID_FORMAT, "input %d is missing", i);
  return tn_node_plugin(node) ? tn_node_check_for_plugin(node) : check_attributes(node);
}

// Drops the optional outputs at the end that nothing reads, and gives the others all a value.
static tn_status settle_outputs(tn_graph *graph, tn_node *node) {
  for (; node->output_count > 1 && node->op->max_outputs != TN_VARIADIC; node->output_count--) {
    const tn_value *last = node->outputs[node->output_count - 1];
    if (last && (last->uses || last->is_output)) break;
    tn_node_set_output(node, node->output_count - 1, NULL);
  }
  if (node->output_count > tn_node_result_count(node))
    return tn_error(TN_UNSUPPORTED, "it has %d outputs, but at most %d are supported",
                    node->output_count, tn_node_result_count(node));
  for (int i = 0; i < node->output_count; i++) {
    tn_value *value = node->outputs[i];
    if (!value) TN_TRY(tn_graph_add_value(graph, "", &value));
    tn_node_set_output(node, i, value);
  }
  return NULL;
}

typedef struct {
  const tn_node *first;
  size_t count;
} missing_op;

static tn_status count_missing(tn_map *missing, const tn_node *node) {
  tn_phrase key = {""};
  tn_phrase_add(&key, "%s %s", node->op_type, node->domain);
  missing_op *entry = tn_map_get(missing, key.text, strlen(key.text));
  if (!entry) {
    TN_TRY(TN_REGION_ALLOC(&missing->keys, entry, 1));
    entry->first = node;
  }
  entry->count++;
  return tn_map_set(missing, key.text, strlen(key.text), entry);
}

static tn_status refuse_missing(const tn_map *missing, bool are_plugins) {
  tn_text text = {0};
  if (are_plugins)
    tn_text_add(&text, "the engine needs plugins that are not registered:");
  else
    tn_text_add(&text, "the model uses operators that Tenon %s does not have:", TN_VERSION);
  for (size_t i = 0; i < missing->entries.count; i++) {
    const missing_op *entry = missing->entries.items[i].value;
    const tn_node *node = entry->first;
    tn_text_add(&text, "%s %s (domain %s, version %" PRId64 ", %zu node%s, such as '%s'",
                i ? "," : "", node->op_type, tn_domain_name(node->domain), node->opset,
                entry->count, entry->count == 1 ? "" : "s", tn_node_label(node));
    tn_plugin_list_namesakes(node->op_type, &text);
    tn_text_add(&text, ")");
  }
  if (are_plugins)
    tn_text_add(&text, "; give their libraries with --plugin, or register them before loading");
  else
    tn_text_add(&text,
                "; a plugin can add one, and choosing earlier tensors as the outputs leaves such "
                "nodes out");
  return tn_text_to_error(&text, TN_UNSUPPORTED);
}

static tn_status find_ops(tn_graph *graph, tn_map *missing) {
  bool lacks_only_plugins = true;
  TN_EACH_NODE(node, graph) {
    if (node->op) continue;
    bool was_plugin = tn_node_is_saved_plugin(node);
    TN_TRY(tn_node_bind_plugin(graph, node));
    if (!node->op && !was_plugin) node->op = find_op(node);
    if (node->op) continue;
    lacks_only_plugins &= was_plugin;
    TN_TRY(count_missing(missing, node));
  }
  return missing->entries.count ? refuse_missing(missing, lacks_only_plugins) : NULL;
}

tn_status tn_graph_bind_ops(tn_graph *graph) {
  tn_map missing = {0};
  tn_status status = find_ops(graph, &missing);
  tn_map_clear(&missing);
  for (tn_node *node = graph->first; node && !status; node = node->next) {
    status = tn_node_check(node);
    if (!status) status = settle_outputs(graph, node);
    status = tn_status_annotate(status, "%s", tn_node_phrase(node).text);
  }
  return status;
}

int64_t tn_node_int(const tn_node *node, const char *name, int64_t fallback) {
  const tn_attribute *attribute = tn_node_attribute(node, name);
  return attribute ? attribute->ints[0] : fallback;
}

float tn_node_float(const tn_node *node, const char *name, float fallback) {
  const tn_attribute *attribute = tn_node_attribute(node, name);
  return attribute ? attribute->floats[0] : fallback;
}

const char *tn_node_string(const tn_node *node, const char *name, const char *fallback) {
  const tn_attribute *attribute = tn_node_attribute(node, name);
  return attribute ? attribute->string : fallback;
}
