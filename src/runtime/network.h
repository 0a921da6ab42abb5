// A network: an unsimplified graph that only grows. Passes, and binding, work on copies of it.
#pragma once

#include "formats/engine_file.h"
#include "runtime/api.h"
#include "tenon/network.h"

struct tn_network {
  tn_refs refs;  // An engine's graph borrows names, attributes and plugins from this one.
  tn_graph *graph;
  tn_map values;  // By name, apart from those inside subgraphs.
  uint64_t source_hash;
  size_t node_count;
  bool knows_shapes;  // Of the nodes' outputs.
};

// Takes over the file's graph. `declared` is empty, or has a shape for each input.
tn_status tn_network_adopt(tn_engine_file *file, const tn_shape_list *declared,
                           tn_network **out_network);
// Gives the file a graph as an importer would.
tn_status tn_network_extract(const tn_network *network, const tn_build_options *options,
                             tn_engine_file *file);

// Drops one reference. It is a tn_release_fn.
void tn_network_release(void *object);

tn_status tn_network_lookup(const tn_network *network, const char *name, tn_value **out_value);
// Infers the shapes of all nodes' outputs, unless they are known.
tn_status tn_network_infer(tn_network *network);
// Checks the last node, and infers the shapes of its outputs.
tn_status tn_network_infer_last(tn_network *network);

typedef TN_LIST(tn_value *) tn_value_list;

// The outputs of the nodes from `first` on, apart from those inside subgraphs.
tn_status tn_network_list_results(const tn_node *first, tn_value_list *results);
