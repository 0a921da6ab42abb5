// Copies of a network's graph: one to infer shapes in, and one to build an engine from.
#include "ops/infer.h"
#include "passes/passes.h"
#include "runtime/network.h"

static tn_status copy_and_bind(const tn_network *network, const tn_excerpt *part,
                               tn_graph **out_copy) {
  TN_TRY(tn_graph_copy(network->graph, part, out_copy));
  tn_graph_prune(*out_copy);
  return tn_graph_bind_ops(*out_copy);
}

// ---- Shapes ----

static tn_status take_shapes(tn_graph *graph, const tn_graph *copy, const tn_value_list *outputs) {
  graph->algebra.terms = copy->algebra.terms;
  for (size_t i = 0; i < outputs->count; i++) {
    const tn_info *found = &copy->outputs.items[i]->info;
    tn_infer in = {.region = &graph->region, .out = &outputs->items[i]->info};
    *in.out = *found;
    in.out->constant = NULL;
    in.out->elements = NULL;
    tn_ints elements;
    if (tn_info_elements(found, &elements)) TN_TRY(tn_infer_carry(&in, &elements));
  }
  return NULL;
}

// Simplifying proves more than inference alone, and keeps every tensor that is an output.
static tn_status infer(tn_network *network, tn_excerpt part) {
  tn_value_list results = {0};
  tn_graph *copy = NULL;
  tn_status status = tn_network_list_results(part.first, &results);
  part.outputs = results.items;
  part.output_count = results.count;
  if (!status) status = copy_and_bind(network, &part, &copy);
  if (!status) status = tn_graph_simplify(copy, NULL);
  if (!status) status = take_shapes(network->graph, copy, &results);
  tn_graph_destroy(copy);
  tn_free(results.items);
  return status;
}

tn_status tn_network_infer(tn_network *network) {
  if (!network->knows_shapes) TN_TRY(infer(network, tn_graph_whole(network->graph)));
  network->knows_shapes = true;
  return NULL;
}

tn_status tn_network_infer_last(tn_network *network) {
  const tn_node *node = network->graph->last;
  tn_value_list inputs = {0};
  tn_status status = NULL;
  for (int i = 0; i < node->input_count && !status; i++) {
    tn_value *input = node->inputs[i].value;
    // The newest use comes first, so this takes a value once even if the node reads it twice.
    if (input && !input->info.constant && input->uses == &node->inputs[i])
      status = TN_PUSH(inputs, input);
  }
  if (!status)
    status = infer(network, (tn_excerpt){node, NULL, inputs.items, NULL, inputs.count, 0});
  tn_free(inputs.items);
  return status;
}

// ---- Building ----

static tn_status renumber_axis(const tn_graph *source, tn_graph *graph, tn_map *seen, tn_dim *dim) {
  const tn_dim *earlier = tn_map_get(seen, &dim->term, sizeof dim->term);
  if (earlier) {
    *dim = *earlier;
    return NULL;
  }
  TN_TRY(tn_map_set(seen, &dim->term, sizeof dim->term, dim));
  TN_TRY(TN_PUSH(graph->axis_names, tn_graph_axis_name(source, *dim)));
  *dim = tn_dim_unknown(&graph->algebra);
  return NULL;
}

// In an engine's graph, the inputs' dynamic axes are the first terms.
static tn_status renumber_axes(const tn_graph *source, tn_graph *graph) {
  tn_map seen = {0};
  tn_status status = NULL;
  graph->axis_names.count = 0;
  graph->algebra.terms = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tn_info *info = &graph->inputs.items[i]->info;
    for (int axis = 0; axis < info->rank && !status; axis++)
      if (!tn_dim_known(info->dims[axis]))
        status = renumber_axis(source, graph, &seen, &info->dims[axis]);
  }
  tn_map_clear(&seen);
  return status;
}

static tn_status choose_outputs(const tn_network *network, const tn_build_options *options,
                                tn_value_list *outputs) {
  bool *is_chosen;
  tn_status status = TN_ALLOC(is_chosen, network->graph->values.count);
  for (size_t i = 0; i < options->output_count && !status; i++) {
    tn_value *value;
    status = tn_network_lookup(network, options->outputs[i], &value);
    if (status || is_chosen[value->id]) continue;
    is_chosen[value->id] = true;
    status = TN_PUSH(*outputs, value);
  }
  tn_free(is_chosen);
  return status;
}

static tn_status copy_for_outputs(const tn_network *network, const tn_build_options *options,
                                  tn_graph **out_copy) {
  tn_excerpt part = tn_graph_whole(network->graph);
  tn_value_list chosen = {0};
  tn_status status = choose_outputs(network, options, &chosen);
  if (chosen.count) part.outputs = chosen.items;
  if (chosen.count) part.output_count = chosen.count;
  if (!status && !part.output_count)
    status = tn_error(TN_INVALID_ARGUMENT, "it has no outputs; choose some of its tensors");
  if (!status) status = copy_and_bind(network, &part, out_copy);
  tn_free(chosen.items);
  return status;
}

tn_status tn_network_extract(const tn_network *network, const tn_build_options *options,
                             tn_engine_file *file) {
  const tn_graph *source = network->graph;
  if (options->weights_path || options->weights_data)
    return tn_error(TN_INVALID_ARGUMENT, "it has its own weights, so it cannot be given any");
  TN_TRY(copy_for_outputs(network, options, &file->graph));
  tn_network *lender = (tn_network *)network;
  TN_TRY(TN_PUSH(file->graph->loans, (tn_loan){lender, tn_network_release}));
  tn_refs_retain(&lender->refs);
  file->settings.source_hash = network->source_hash;
  for (size_t i = 0; i < source->metadata.count; i++)
    TN_TRY(TN_PUSH(file->graph->metadata, source->metadata.items[i]));
  return renumber_axes(source, file->graph);
}
