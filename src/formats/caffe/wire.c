// Joining the layers by their blobs' names, and choosing the outputs. A layer that works in place
// gives its blob a new value.
#include "formats/caffe/lower.h"

const tn_op tn_caffe_pending = {.name = "", .max_inputs = TN_VARIADIC, .max_outputs = TN_VARIADIC};

typedef struct {
  tn_caffe_net *net;
  tn_graph *graph;
  tn_caffe_inputs *inputs;
  // What a name means as an output: a blob's latest value, and a layer's top.
  tn_map blobs, tops;
  tn_map input_names;
  TN_LIST(bool) is_spent;  // By value id: whether that is no output unless it is chosen.
} wiring;

static tn_value *find(const tn_map *map, const char *name) {
  return tn_map_get(map, name, strlen(name));
}

static tn_status keep_text(wiring *w, const char *text, const char **out_copy) {
  return tn_region_copy_text(&w->graph->region, text, strlen(text), out_copy);
}

static tn_status add_value(wiring *w, const char *name, bool is_spent, tn_value **out_value) {
  TN_TRY(keep_text(w, name, &name));
  TN_TRY(tn_graph_add_value(w->graph, name, out_value));
  return TN_PUSH(w->is_spent, is_spent);
}

static tn_status define(wiring *w, const tn_pbtxt_field *top, bool is_spent, tn_value **out_value) {
  const char *name = tn_fields_as_string(w->net->fields, top);
  if (!*name) return TN_PBTXT_ERROR(top, "a blob needs a name");
  TN_TRY(add_value(w, name, is_spent, out_value));
  return tn_map_set(&w->blobs, name, strlen(name), *out_value);
}

static tn_status refuse_second_source(const tn_pbtxt_field *top) {
  return TN_PBTXT_ERROR(
      top, "there is already a blob '%s', and this is not a layer that works on it in place",
      top->text);
}

static tn_status define_inputs(wiring *w, size_t first) {
  for (size_t i = first; i < w->inputs->count; i++) {
    tn_caffe_input *input = &w->inputs->items[i];
    const char *name = input->where->text;
    if (find(&w->blobs, name)) return refuse_second_source(input->where);
    TN_TRY(define(w, input->where, true, &input->value));
    input->value->is_input = true;
    TN_TRY(tn_map_set(&w->input_names, name, strlen(name), input->value));
  }
  return NULL;
}

static const char *nearest_among(tn_nearest *nearest, const tn_map *names) {
  for (size_t i = 0; i < names->entries.count; i++)
    tn_nearest_offer(nearest, names->entries.items[i].key);
  return nearest->best ? nearest->best : "";
}

static tn_status connect_bottoms(wiring *w, const tn_caffe_layer *layer, tn_node *node) {
  size_t count = tn_fields_count(layer->fields, "bottom");
  tn_value **bottoms;
  TN_TRY(TN_REGION_ALLOC(&w->graph->region, bottoms, count));
  count = 0;
  TN_EACH_FIELD(field, layer->fields, "bottom") {
    tn_value *bottom = find(&w->blobs, tn_fields_as_string(layer->fields, field));
    if (!bottom)
      return TN_PBTXT_ERROR(
          field, "no earlier layer gives the bottom '%s' of layer '%s'; the nearest is '%s'",
          field->text, layer->name, nearest_among(&(tn_nearest){field->text}, &w->blobs));
    assert(w->is_spent.items);
    // The prediction that a loss judges is what inference is after.
    if (count || layer->role != TN_CAFFE_JUDGES) w->is_spent.items[bottom->id] = true;
    bottoms[count++] = bottom;
  }
  return tn_node_set_inputs(w->graph, node, bottoms, (int)count);
}

static tn_phrase top_phrase(const char *layer, int index) {
  tn_phrase name = {""};
  tn_phrase_add(&name, "%.380s:%d", layer, index);
  return name;
}

static tn_status connect_tops(wiring *w, const tn_caffe_layer *layer, tn_node *node) {
  int index = 0;
  TN_EACH_FIELD(field, layer->fields, "top") {
    tn_value *top, *earlier = find(&w->blobs, field->text);
    // The latest reader of a value is the first among its uses.
    if (earlier && (!earlier->uses || earlier->uses->node != node))
      return refuse_second_source(field);
    TN_TRY(define(w, field, layer->role == TN_CAFFE_JUDGES, &top));
    tn_node_set_output(node, index, top);
    tn_phrase name = top_phrase(layer->name, index);
    TN_TRY(tn_map_set(&w->tops, name.text, strlen(name.text), top));
    if (!index++) TN_TRY(tn_map_set(&w->tops, layer->name, strlen(layer->name), top));
  }
  return NULL;
}

static tn_status add_layer(wiring *w, tn_caffe_layer *layer) {
  size_t first = w->inputs->count, tops = tn_fields_count(layer->fields, "top");
  if (layer->role == TN_CAFFE_FEEDS) {
    TN_TRY(tn_caffe_declare_tops(layer, w->inputs));
    return define_inputs(w, first);
  }
  if (tops + tn_fields_count(layer->fields, "bottom") + layer->blob_count > TN_MAX_NODES)
    return tn_error(TN_UNSUPPORTED, "the limit on one layer's blobs is %d", TN_MAX_NODES);
  if (!tops && layer->type)
    return TN_PBTXT_ERROR(layer->fields.message, "layer '%s' has no top", layer->name);
  tn_node *node;
  TN_TRY(tn_graph_add_node(w->graph, NULL, (int)tops, &node));
  TN_TRY(keep_text(w, layer->name, &node->name));
  TN_TRY(keep_text(w, layer->type_name, &node->op_type));
  node->domain = "caffe";
  node->opset = 1;
  node->op = layer->type ? &tn_caffe_pending : NULL;
  node->params = layer;
  TN_TRY(connect_bottoms(w, layer, node));
  return connect_tops(w, layer, node);
}

// Another name for a value that already is an input or an output.
static tn_status add_alias(wiring *w, const char *name, tn_value **value) {
  static const tn_pbtxt_field nowhere = {.name = "", .text = "", .line = 1, .column = 1};
  tn_caffe_layer *split;
  tn_node *node;
  TN_TRY(TN_REGION_ALLOC(&w->graph->region, split, 1));
  *split = (tn_caffe_layer){{&nowhere, &w->net->misread}, "", "Split", tn_caffe_find_type("Split")};
  TN_TRY(tn_graph_add_node(w->graph, NULL, 1, &node));
  node->op = &tn_caffe_pending;
  node->params = split;
  TN_TRY(tn_node_set_inputs(w->graph, node, value, 1));
  TN_TRY(add_value(w, name, true, value));
  tn_node_set_output(node, 0, *value);
  return NULL;
}

static tn_status add_output(wiring *w, const char *name, tn_value *value) {
  if ((value->is_output || value->is_input) && strcmp(value->name, name) != 0)
    TN_TRY(add_alias(w, name, &value));
  TN_TRY(keep_text(w, name, &value->name));
  value->is_output = true;
  return TN_PUSH(w->graph->outputs, value);
}

static tn_status choose_output(wiring *w, const char *name) {
  for (size_t i = 0; i < w->graph->outputs.count; i++)
    if (strcmp(w->graph->outputs.items[i]->name, name) == 0) return NULL;
  tn_value *value = find(&w->input_names, name);
  if (!value) value = find(&w->blobs, name);
  if (!value) value = find(&w->tops, name);
  if (value) return add_output(w, name, value);
  tn_nearest nearest = {name};
  nearest_among(&nearest, &w->blobs);
  return tn_error(TN_INVALID_ARGUMENT,
                  "the network has no blob or layer '%s' to make an output; the nearest is '%s'",
                  name, nearest_among(&nearest, &w->tops));
}

// An input that is changed in place keeps its name, so the result needs another.
static tn_status add_own_output(wiring *w, tn_value *value) {
  tn_phrase name = {""};
  tn_phrase_add(&name, "%.380s:out", value->name);
  return add_output(w, find(&w->input_names, value->name) ? name.text : value->name, value);
}

// As in Caffe, the outputs are the blobs that no layer reads. Some networks silence even their
// last.
static tn_status find_outputs(wiring *w) {
  tn_value *last = NULL;
  for (size_t id = 0; id < w->is_spent.count; id++) {
    tn_value *value = w->graph->values.items[id];
    if (!value->is_input) last = value;
    if (!w->is_spent.items[id] && find(&w->blobs, value->name) == value)
      TN_TRY(add_own_output(w, value));
  }
  if (w->graph->outputs.count) return NULL;
  return last ? add_own_output(w, last)
              : tn_error(TN_INVALID_FORMAT, "the network computes nothing");
}

static tn_status wire(wiring *w) {
  const tn_build_options *build = w->net->options->build;
  TN_TRY(tn_caffe_declare_inputs(w->net, w->inputs));
  TN_TRY(define_inputs(w, 0));
  for (size_t i = 0; i < w->net->layers.count; i++) TN_TRY(add_layer(w, &w->net->layers.items[i]));
  for (size_t i = 0; i < build->output_count; i++) TN_TRY(choose_output(w, build->outputs[i]));
  if (!build->output_count) TN_TRY(find_outputs(w));
  tn_graph_prune(w->graph);
  TN_EACH_NODE(node, w->graph) {
    if (!node->op) TN_TRY(tn_caffe_furnish(w->net, node->params, w->graph, node));
  }
  return NULL;
}

tn_status tn_caffe_wire(tn_caffe_net *net, tn_graph *graph, tn_caffe_inputs *inputs) {
  wiring w = {net, graph, inputs};
  tn_status status = wire(&w);
  tn_map_clear(&w.blobs);
  tn_map_clear(&w.tops);
  tn_map_clear(&w.input_names);
  tn_free(w.is_spent.items);
  return status;
}
