// From the prototxt to the list of layers that inference uses.
#include "formats/caffe/net.h"

#include <strings.h>

#include "formats/caffe/lower.h"
#include "ops/plugin/registry.h"

tn_status tn_caffe_status(tn_caffe_net *net, tn_status status) {
  status = tn_status_first(net->misread, status);
  net->misread = NULL;
  return status;
}

typedef struct {
  int64_t level;
  tn_map stages;
} net_state;

static bool has_stage(const net_state *state, tn_fields rule, const tn_pbtxt_field *stage) {
  const char *name = tn_fields_as_string(rule, stage);
  return tn_map_get(&state->stages, name, strlen(name)) != NULL;
}

static bool meets(const net_state *state, tn_fields rule) {
  enum { TRAIN, TEST };
  static const char *const phases[] = {"TRAIN", "TEST", NULL};
  bool is_met = tn_fields_enum(rule, "phase", phases, TEST) == TEST &&
                tn_fields_int(rule, "min_level", INT32_MIN) <= state->level &&
                tn_fields_int(rule, "max_level", INT32_MAX) >= state->level;
  TN_EACH_FIELD(stage, rule, "stage") is_met &= has_stage(state, rule, stage);
  TN_EACH_FIELD(stage, rule, "not_stage") is_met &= !has_stage(state, rule, stage);
  return is_met;
}

static bool is_included(const net_state *state, tn_fields layer) {
  bool is_wanted = !tn_fields_first(layer, "include");
  TN_EACH_FIELD(rule, layer, "include")
  is_wanted |= meets(state, tn_fields_as_message(layer, rule));
  TN_EACH_FIELD(rule, layer, "exclude")
  is_wanted &= !meets(state, tn_fields_as_message(layer, rule));
  return is_wanted;
}

static bool ends_with(const char *text, const char *end) {
  size_t length = strlen(text), end_length = strlen(end);
  return length >= end_length && strcasecmp(text + length - end_length, end) == 0;
}

// The forks name their own data layers and losses as Caffe does.
static tn_caffe_role role_of(const tn_caffe_layer *layer) {
  const char *type = layer->type_name;
  if (!tn_fields_first(layer->fields, "bottom")) {
    bool feeds = ends_with(type, "Data") || ends_with(type, "Input") || ends_with(type, "Python");
    // With a constant filler, DummyData is a constant and not a stand-in for an input.
    tn_fields dummy = tn_fields_message(layer->fields, "dummy_data_param");
    tn_fields filler = tn_fields_as_message(dummy, tn_fields_first(dummy, "data_filler"));
    bool is_constant =
        filler.message && strcmp(tn_fields_string(filler, "type", "constant"), "constant") == 0;
    return feeds && !is_constant ? TN_CAFFE_FEEDS : TN_CAFFE_COMPUTES;
  }
  bool judges = ends_with(type, "Loss") || ends_with(type, "Accuracy") ||
                ends_with(type, "DetectionEvaluate");
  return judges ? TN_CAFFE_JUDGES : TN_CAFFE_COMPUTES;
}

static tn_status read_type(tn_caffe_layer *layer) {
  const tn_pbtxt_field *type = tn_fields_first(layer->fields, "type");
  if (tn_fields_first(layer->fields, "layer"))
    return TN_PBTXT_ERROR(tn_fields_first(layer->fields, "layer"),
                          "a layer lies inside another; close the one before it or, if the file is "
                          "from 2013, convert it with Caffe's upgrade_net_proto_text");
  if (!type || !*type->text)
    return TN_PBTXT_ERROR(layer->fields.message, "layer '%s' has no type", layer->name);
  bool is_old = type->kind == TN_PBTXT_WORD;
  layer->type_name = is_old ? type->text : tn_fields_string(layer->fields, "type", "");
  layer->type = tn_caffe_find_type(layer->type_name);
  if (is_old && layer->type) layer->type_name = layer->type->name;
  bool has_plugin = tn_plugin_is_registered("caffe", layer->type_name);
  if (has_plugin) layer->type = NULL;
  layer->role = role_of(layer);
  return NULL;
}

static tn_status read_layers(tn_caffe_net *net, const net_state *state) {
  for (const tn_pbtxt_field *field = net->fields.message->first; field; field = field->next) {
    if (strcmp(field->name, "layer") != 0 && strcmp(field->name, "layers") != 0) {
      // A fork's own settings are harmless, but a misspelt layer must not be passed over.
      if (!tn_pbtxt_find(field->first, "top")) continue;
      return TN_PBTXT_ERROR(field, "a network has no field '%s'; is it a 'layer'?", field->name);
    }
    tn_caffe_layer layer = {tn_fields_as_message(net->fields, field)};
    if (!is_included(state, layer.fields)) continue;
    layer.name = tn_fields_string(layer.fields, "name", "");
    TN_TRY(read_type(&layer));
    if (net->layers.count == TN_MAX_NODES)
      return tn_error(TN_UNSUPPORTED, "the limit on nodes is %d", TN_MAX_NODES);
    TN_TRY(TN_PUSH(net->layers, layer));
  }
  if (net->layers.count) return NULL;
  if (tn_fields_first(net->fields, "base_lr"))
    return tn_error(TN_INVALID_FORMAT, "it is a Caffe solver; give the network that it names");
  return tn_error(TN_INVALID_FORMAT,
                  "it is text, but not a Caffe network with layers for the TEST phase");
}

tn_status tn_caffe_net_read(tn_caffe_net *net, tn_span prototxt) {
  net->fields.failure = &net->misread;
  TN_TRY(tn_pbtxt_parse(prototxt, &net->region, &net->fields.message));
  tn_fields given = tn_fields_message(net->fields, "state");
  net_state state = {tn_fields_int(given, "level", 0)};
  tn_status status = NULL;
  TN_EACH_FIELD(stage, given, "stage") {
    const char *name = tn_fields_as_string(given, stage);
    if (!status) status = tn_map_set(&state.stages, name, strlen(name), net);
  }
  if (!status) status = read_layers(net, &state);
  tn_map_clear(&state.stages);
  if (!status) status = tn_caffe_find_blobs(net);
  return tn_caffe_status(net, status);
}

void tn_caffe_net_clear(tn_caffe_net *net) {
  for (size_t i = 0; i < net->layers.count; i++)
    for (size_t j = 0; j < net->layers.items[i].blob_count; j++)
      tn_tensor_release(&net->layers.items[i].blobs[j].tensor);
  tn_free(net->layers.items);
  tn_map_clear(&net->stored);
  tn_region_clear(&net->region);
  tn_status_destroy(net->misread);
}
