#include "ops/plugin/bind.h"

void tn_plugin_saved_attributes(const tn_plugin_definition *plugin,
                                tn_attribute out_attributes[TN_SAVED_ATTRIBUTES]) {
  out_attributes[0] = (tn_attribute){"tenon.domain", TN_ATTRIBUTE_STRING, .string = plugin->domain};
  out_attributes[1] = (tn_attribute){"tenon.name", TN_ATTRIBUTE_STRING, .string = plugin->name};
  out_attributes[2] = (tn_attribute){"tenon.version", TN_ATTRIBUTE_INT, 1, &plugin->version};
}

bool tn_node_is_saved_plugin(const tn_node *node) {
  if (node->attribute_count < TN_SAVED_ATTRIBUTES || strcmp(node->domain, TN_SAVED_DOMAIN) != 0 ||
      strcmp(node->op_type, TN_SAVED_PLUGIN) != 0)
    return false;
  tn_attribute wanted[TN_SAVED_ATTRIBUTES];
  tn_plugin_definition any = {0};
  tn_plugin_saved_attributes(&any, wanted);
  for (int i = 0; i < TN_SAVED_ATTRIBUTES; i++)
    if (node->attributes[i].kind != wanted[i].kind ||
        strcmp(node->attributes[i].name, wanted[i].name) != 0)
      return false;
  return true;
}

static tn_plugin_op *find_saved(tn_node *node) {
  node->domain = node->attributes[0].string;
  node->op_type = node->attributes[1].string;
  node->opset = node->attributes[2].ints[0];
  node->attributes += TN_SAVED_ATTRIBUTES;
  node->attribute_count -= TN_SAVED_ATTRIBUTES;
  return tn_plugin_registry_find(node->domain, node->op_type, node->opset, node->opset);
}

static tn_plugin_op *find_newest(const tn_node *node) {
  bool has_versions = strcmp(node->domain, "caffe") != 0;
  return tn_plugin_registry_find(node->domain, node->op_type, 1,
                                 has_versions ? node->opset : INT64_MAX);
}

tn_status tn_node_bind_plugin(tn_graph *graph, tn_node *node) {
  // An engine computes what it was built to, whatever has been registered since.
  tn_plugin_op *plugin = tn_node_is_saved_plugin(node) ? find_saved(node)
                         : graph->is_from_engine       ? NULL
                                                       : find_newest(node);
  if (!plugin) return NULL;
  tn_status status = TN_PUSH(graph->loans, (tn_loan){plugin, tn_plugin_op_release});
  if (status) tn_plugin_op_release(plugin);
  node->op = status ? NULL : &plugin->op;
  return status;
}

static tn_status check_attribute(const tn_attribute *attribute) {
  switch (attribute->kind) {
    case TN_ATTRIBUTE_FLOAT:
    case TN_ATTRIBUTE_INT:
    case TN_ATTRIBUTE_STRING:
    case TN_ATTRIBUTE_FLOATS:
    case TN_ATTRIBUTE_INTS:
    case TN_ATTRIBUTE_STRINGS: return NULL;
    case TN_ATTRIBUTE_TENSOR: return tn_type_check(attribute->tensor->tensor.type);
    default: return tn_error(TN_UNSUPPORTED, "a plugin takes only numbers, strings and tensors");
  }
}

tn_status tn_node_check_for_plugin(const tn_node *node) {
  if (node->output_count > TN_PLUGIN_TENSORS)
    return tn_error(TN_UNSUPPORTED, "it has %d outputs, but the limit for a plugin is %d",
                    node->output_count, TN_PLUGIN_TENSORS);
  for (int i = 0; i < node->attribute_count; i++) {
    tn_status status = check_attribute(&node->attributes[i]);
    if (status) return tn_failure_annotate(status, "attribute '%s'", node->attributes[i].name);
  }
  return NULL;
}
