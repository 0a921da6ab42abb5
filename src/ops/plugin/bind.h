// Giving nodes their plugins, and the form in which an engine file records that.
#pragma once

#include "ops/plugin/registry.h"

// A saved node is a "Plugin" of the domain "tenon". Its first attributes say which plugin.
#define TN_SAVED_DOMAIN "tenon"
#define TN_SAVED_PLUGIN "Plugin"
enum { TN_SAVED_ATTRIBUTES = 3 };

// They borrow from the definition.
void tn_plugin_saved_attributes(const tn_plugin_definition *plugin,
                                tn_attribute out_attributes[TN_SAVED_ATTRIBUTES]);
bool tn_node_is_saved_plugin(const tn_node *node);

// Sets the operator of a node that has none, if a plugin serves it. A saved node gets back its own
// domain and type, and takes only the version that it names.
tn_status tn_node_bind_plugin(tn_graph *graph, tn_node *node);
// In place of the check against declared attributes.
tn_status tn_node_check_for_plugin(const tn_node *node);
