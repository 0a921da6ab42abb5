// One node as its plugin sees it, and the calls of that plugin's functions.
#pragma once

#include "ops/plugin/registry.h"

// A plugin only ever gets a copy of `call`, so nothing that it changes there can mislead Tenon.
typedef struct {
  const tn_node *node;
  const tn_plugin_definition *plugin;
  tn_plugin_call call;
  tn_plugin_tensor *inputs, *outputs;  // One array, to which `call` points.
  tn_region region;
} tn_invocation;

// With the inputs that the graph has, and TN_DYNAMIC for unknown sizes. Clear it even on failure.
tn_status tn_invocation_init(tn_invocation *invocation, const tn_node *node);
void tn_invocation_clear(tn_invocation *invocation);

// For a fresh one whose inputs' sizes have been made numbers. Runs the shape rule, and holds it to
// what it said in the graph. Sets the outputs, every count, and the call's workspace and threads.
tn_status tn_invocation_find_shapes(tn_invocation *invocation, size_t workspace_limit);
// `out_cache` is optional.
tn_status tn_invocation_call(const tn_invocation *invocation, tn_plugin_fn function,
                             void **out_cache);

// The shape rule of every plugin's operator.
tn_status tn_plugin_infer(tn_infer *in);

static inline size_t tn_plugin_tensor_bytes(const tn_plugin_tensor *tensor) {
  return (size_t)tensor->count * tn_type_size(tensor->type);
}
