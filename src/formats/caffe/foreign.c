// A layer for a plugin: its blobs follow its bottoms as inputs, and the fields of its parameter
// messages are attributes, named by their path and typed by how they are written.
#include "formats/caffe/net.h"

// In the order in which each can also hold those before it.
typedef enum { INTS, FLOATS, STRINGS } holding;

typedef struct {
  holding holds;
  TN_LIST(const tn_pbtxt_field *) values;
} gathered;

static bool is_integer(const tn_pbtxt_field *field, int64_t *out_value) {
  bool truth;
  if (tn_pbtxt_is_int(field, out_value)) return true;
  if (!tn_pbtxt_is_bool(field, &truth)) return false;
  *out_value = truth;
  return true;
}

static holding holding_of(const tn_pbtxt_field *field) {
  if (is_integer(field, &(int64_t){0})) return INTS;
  return tn_pbtxt_is_real(field, &(float){0}) ? FLOATS : STRINGS;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser has limited the depth.
static tn_status gather(tn_map *found, const tn_pbtxt_field *field, const char *prefix) {
  tn_phrase path = {""};
  tn_phrase_add(&path, "%s%s%s", prefix, *prefix ? "." : "", field->name);
  size_t length = strlen(path.text);
  if (length + 1 == sizeof path.text)
    return TN_PBTXT_ERROR(field, "the limit on a parameter's name is %zu bytes", length - 1);
  for (const tn_pbtxt_field *child = field->first; child; child = child->next)
    TN_TRY(gather(found, child, path.text));
  if (field->kind == TN_PBTXT_MESSAGE) return NULL;
  gathered *entry = tn_map_get(found, path.text, length);
  if (!entry) {
    TN_TRY(TN_REGION_ALLOC(&found->keys, entry, 1));
    TN_TRY(tn_map_set(found, path.text, length, entry));
  }
  entry->holds = (holding)tn_max(entry->holds, holding_of(field));
  return TN_PUSH(entry->values, field);
}

static tn_status make_numbers(tn_region *region, const gathered *entry, tn_attribute *attribute) {
  int64_t *ints;
  float *floats;
  TN_TRY(TN_REGION_ALLOC(region, ints, attribute->count));
  TN_TRY(TN_REGION_ALLOC(region, floats, attribute->count));
  for (size_t i = 0; i < attribute->count; i++) {
    if (is_integer(entry->values.items[i], &ints[i]))
      floats[i] = (float)ints[i];
    else
      tn_pbtxt_is_real(entry->values.items[i], &floats[i]);
  }
  attribute->ints = entry->holds == INTS ? ints : NULL;
  attribute->floats = entry->holds == FLOATS ? floats : NULL;
  return NULL;
}

static tn_status make_attribute(tn_region *region, const tn_map_entry *named, tn_attribute *out) {
  static const tn_attribute_kind kinds[][2] = {
      [INTS] = {TN_ATTRIBUTE_INT, TN_ATTRIBUTE_INTS},
      [FLOATS] = {TN_ATTRIBUTE_FLOAT, TN_ATTRIBUTE_FLOATS},
      [STRINGS] = {TN_ATTRIBUTE_STRING, TN_ATTRIBUTE_STRINGS}};
  const gathered *entry = named->value;
  *out = (tn_attribute){.kind = kinds[entry->holds][entry->values.count > 1],
                        .count = entry->values.count};
  TN_TRY(tn_region_copy_text(region, named->key, named->key_size, &out->name));
  if (entry->holds != STRINGS) return make_numbers(region, entry, out);
  const char **strings;
  TN_TRY(TN_REGION_ALLOC(region, strings, out->count));
  for (size_t i = 0; i < out->count; i++) {
    const char *text = entry->values.items[i]->text;
    TN_TRY(tn_region_copy_text(region, text, strlen(text), &strings[i]));
  }
  if (out->count > 1)
    out->strings = strings;
  else
    out->string = *strings;
  return NULL;
}

static bool is_parameters(const tn_pbtxt_field *field) {
  static const char *const others[] = {"param", "blobs", "include", "exclude"};
  for (size_t i = 0; i < TN_COUNT(others); i++)
    if (strcmp(field->name, others[i]) == 0) return false;
  return field->kind == TN_PBTXT_MESSAGE;
}

static tn_status add_attributes(tn_map *found, const tn_caffe_layer *layer, tn_region *region,
                                tn_node *node) {
  for (const tn_pbtxt_field *field = layer->fields.message->first; field; field = field->next)
    if (is_parameters(field)) TN_TRY(gather(found, field, ""));
  tn_attribute *attributes;
  TN_TRY(TN_REGION_ALLOC(region, attributes, found->entries.count));
  for (size_t i = 0; i < found->entries.count; i++)
    TN_TRY(make_attribute(region, &found->entries.items[i], &attributes[i]));
  node->attributes = attributes;
  node->attribute_count = (int)found->entries.count;
  return NULL;
}

static tn_status add_blobs(tn_caffe_net *net, const tn_caffe_layer *layer, tn_graph *graph,
                           tn_node *node) {
  tn_value **inputs;
  int count = 0;
  TN_TRY(TN_REGION_ALLOC(&graph->region, inputs, (size_t)node->input_count + layer->blob_count));
  for (; count < node->input_count; count++) inputs[count] = tn_node_input(node, count);
  for (size_t i = 0; i < layer->blob_count; i++, count++) {
    TN_TRY(tn_caffe_decode_blob(net, layer, i));
    TN_TRY(tn_graph_add_value(graph, "", &inputs[count]));
    tn_value_set_constant(inputs[count], tn_tensor_share(&layer->blobs[i].tensor));
  }
  return tn_node_set_inputs(graph, node, inputs, count);
}

tn_status tn_caffe_furnish(tn_caffe_net *net, const tn_caffe_layer *layer, tn_graph *graph,
                           tn_node *node) {
  tn_map found = {0};
  node->params = NULL;
  tn_status status = add_attributes(&found, layer, &graph->region, node);
  for (size_t i = 0; i < found.entries.count; i++)
    tn_free((void *)((gathered *)found.entries.items[i].value)->values.items);
  tn_map_clear(&found);
  if (!status) status = add_blobs(net, layer, graph, node);
  return tn_status_annotate(status, "%s", tn_node_phrase(node).text);
}
