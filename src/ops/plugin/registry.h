// The plugins that the process has registered. Each is an operator, made at run time.
#pragma once

#include "ops/op.h"
#include "tenon/plugin.h"

// Of a node's inputs, and of its outputs.
enum { TN_PLUGIN_TENSORS = 32 };

typedef struct tn_plugin_op {
  tn_op op;  // First, so that a node's operator leads here.
  tn_plugin_definition definition;
  tn_region texts;
  tn_refs refs;
  struct tn_plugin_op *earlier;  // In the registry.
} tn_plugin_op;

// NULL for a node with one of Tenon's own operators.
static inline const tn_plugin_definition *tn_node_plugin(const tn_node *node) {
  return node->op->kind == TN_OP_PLUGIN ? &((const tn_plugin_op *)node->op)->definition : NULL;
}

// Checks and copies a definition.
tn_status tn_plugin_op_create(const tn_plugin_definition *definition, tn_plugin_op **out_plugin);
void tn_plugin_op_release(void *plugin);
// For one that was never registered, whose `user` is therefore still the caller's. Accepts NULL.
void tn_plugin_op_discard(tn_plugin_op *plugin);

// The registry takes over the reference, and releases it on removal.
void tn_plugin_registry_add(tn_plugin_op *plugin);
void tn_plugin_registry_remove(tn_plugin_op *plugin);

// A reference to the newest version from `least` to `most`, or NULL.
tn_plugin_op *tn_plugin_registry_find(const char *domain, const char *name, int64_t least,
                                      int64_t most);
// In any version.
bool tn_plugin_is_registered(const char *domain, const char *name);
// For a refusal: "; a plugin of that name has domain D, version 2", for each that there is.
void tn_plugin_list_namesakes(const char *name, tn_text *text);

static inline const char *tn_domain_name(const char *domain) {
  return *domain ? domain : "ai.onnx";
}
