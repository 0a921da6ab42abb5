// The ways in which a network declares its inputs, and which of their sizes stay open.
#include "formats/caffe/lower.h"

enum { BATCH, CHANNELS, HEIGHT, WIDTH, IMAGE_RANK };

static const tn_shape UNKNOWN = {.rank = -1};

// People write 0 or -1 for a size that they will set later.
static int64_t size_or_open(int64_t size) { return size > 0 ? size : TN_DYNAMIC; }

static tn_shape read_shape(tn_fields parent, const tn_pbtxt_field *field) {
  tn_shape shape = {0};
  shape.rank =
      tn_fields_ints(tn_fields_as_message(parent, field), "dim", -1, shape.dims, TN_MAX_RANK);
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = size_or_open(shape.dims[axis]);
  return shape;
}

tn_status tn_caffe_declare_inputs(tn_caffe_net *net, tn_caffe_inputs *inputs) {
  const tn_pbtxt_field *shape = tn_fields_first(net->fields, "input_shape");
  const tn_pbtxt_field *size = tn_fields_first(net->fields, "input_dim");
  size_t count = tn_fields_count(net->fields, "input");
  size_t shapes = tn_fields_count(net->fields, "input_shape");
  size_t sizes = tn_fields_count(net->fields, "input_dim");
  if ((shape && (size || shapes != count)) || (size && sizes != IMAGE_RANK * count))
    return TN_PBTXT_ERROR(size ? size : shape,
                          "each 'input' needs one 'input_shape' or else four 'input_dim', but "
                          "there are %zu, %zu and %zu",
                          count, shapes, sizes);
  TN_EACH_FIELD(name, net->fields, "input") {
    tn_caffe_input input = {.where = name,
                            .shape = shape ? read_shape(net->fields, shape) : UNKNOWN};
    if (shape) shape = tn_pbtxt_find(shape->next, "input_shape");
    for (int axis = 0; size && axis < IMAGE_RANK; axis++) {
      input.shape.rank = IMAGE_RANK;
      input.shape.dims[axis] = size_or_open(tn_fields_as_int(net->fields, size, -1));
      size = tn_pbtxt_find(size->next, "input_dim");
    }
    TN_TRY(TN_PUSH(*inputs, input));
  }
  return NULL;
}

// Each type of data layer has a message of its own, but they name their fields alike.
static int64_t data_size(const tn_caffe_layer *layer, const char *name, int64_t fallback) {
  for (const tn_pbtxt_field *field = layer->fields.message->first; field; field = field->next) {
    const tn_pbtxt_field *size = tn_pbtxt_find(field->first, name);
    if (size && tn_fields_as_int(layer->fields, size, 0))
      return tn_fields_as_int(layer->fields, size, 0);
  }
  return fallback;
}

static tn_shape picture_shape(const tn_caffe_layer *layer) {
  int64_t height = data_size(layer, "new_height", data_size(layer, "height", TN_DYNAMIC));
  int64_t width = data_size(layer, "new_width", data_size(layer, "width", TN_DYNAMIC));
  return (tn_shape){IMAGE_RANK,
                    {data_size(layer, "batch_size", data_size(layer, "num", 1)),
                     data_size(layer, "channels", TN_DYNAMIC),
                     data_size(layer, "crop_size", height), data_size(layer, "crop_size", width)}};
}

tn_status tn_caffe_declare_tops(const tn_caffe_layer *layer, tn_caffe_inputs *inputs) {
  tn_fields param = tn_fields_message(layer->fields, "input_param");
  if (!param.message) param = tn_fields_message(layer->fields, "dummy_data_param");
  const tn_pbtxt_field *listed = tn_fields_first(param, "shape");
  size_t shapes = tn_fields_count(param, "shape"), tops = tn_fields_count(layer->fields, "top");
  if (shapes > 1 && shapes != tops)
    return TN_PBTXT_ERROR(listed, "layer '%s' has %zu tops, but %zu shapes", layer->name, tops,
                          shapes);
  bool is_input = strcmp(layer->type_name, "Input") == 0;
  tn_shape shape = is_input ? UNKNOWN : picture_shape(layer);
  TN_EACH_FIELD(top, layer->fields, "top") {
    if (listed) shape = read_shape(param, listed);
    if (listed) listed = tn_pbtxt_find(listed->next, "shape");
    TN_TRY(TN_PUSH(*inputs, (tn_caffe_input){.where = top, .shape = shape}));
    if (!shapes) shape = UNKNOWN;  // What follows the picture is a label of some kind.
  }
  return NULL;
}

// A database does not tell how many channels its pictures have, but a convolution of them does.
static tn_status deduce_channels(tn_caffe_net *net, tn_caffe_input *input) {
  input->shape.dims[CHANNELS] = 3;
  TN_EACH_USE(use, input->value) {
    const tn_caffe_layer *layer = use->node->params;
    if (use->node->op != &tn_caffe_pending || !layer->blob_count ||
        strcmp(layer->type->name, "Convolution") != 0)
      continue;
    TN_TRY(tn_caffe_decode_blob(net, layer, 0));
    int64_t groups =
        tn_fields_size(tn_fields_message(layer->fields, layer->type->param), "group", 1, 1);
    input->shape.dims[CHANNELS] =
        tn_clamp(layer->blobs->tensor.shape.dims[1], 1, INT32_MAX) * groups;
  }
  return NULL;
}

// The first that is given for the input, or NULL. One that is absurd is refused with the profiles.
static const tn_shape *given_shape(const tn_named_shape *given, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++) {
    const tn_shape *shape = &given[i].shape;
    bool is_sound = shape->rank >= 0 && shape->rank <= TN_MAX_RANK;
    for (int axis = 0; is_sound && axis < shape->rank; axis++) is_sound = shape->dims[axis] >= 0;
    if (is_sound && (!given[i].name || strcmp(given[i].name, name) == 0)) return shape;
  }
  return NULL;
}

static int64_t bound(const tn_shape *bounds, const tn_shape *shape, int axis, int64_t fallback) {
  return bounds && bounds->rank == shape->rank ? bounds->dims[axis] : fallback;
}

static bool may_vary(const tn_shape *shape, int axis) {
  return axis == BATCH || (axis >= HEIGHT && shape->rank >= IMAGE_RANK);
}

// Inputs that name an axis alike must agree on it, which those of a Caffe network need not.
static tn_status open_axis(tn_graph *graph, tn_value *input, int axis, bool is_alone) {
  static const char *const names[] = {"batch", "channels", "height", "width"};
  tn_text name = {0};
  if (!is_alone) tn_text_add(&name, "%s_", input->name);
  if (!axis || input->info.rank == IMAGE_RANK)
    tn_text_add(&name, "%s", names[axis]);
  else
    tn_text_add(&name, "axis%d", axis);
  const char *kept;
  tn_status status = tn_text_status(&name);
  if (!status) status = tn_region_copy_text(&graph->region, name.data, name.size, &kept);
  tn_text_clear(&name);
  input->info.dims[axis] = tn_dim_unknown(&graph->algebra);
  return status ? status : TN_PUSH(graph->axis_names, kept);
}

// One that cannot is refused with the profiles, which know the usual mistakes.
static bool can_replace(const tn_shape *given, const tn_shape *declared) {
  if (declared->rank != given->rank) return declared->rank < 0;
  int64_t channels = declared->rank >= IMAGE_RANK ? declared->dims[CHANNELS] : TN_DYNAMIC;
  return channels == TN_DYNAMIC || channels == given->dims[CHANNELS];
}

static tn_status settle_shape(tn_caffe_net *net, tn_caffe_input *input) {
  const tn_build_options *build = net->options->build;
  const tn_shape *given = given_shape(build->shapes, build->shape_count, input->value->name);
  tn_shape *shape = &input->shape;
  if (given && can_replace(given, shape)) *shape = *given;
  if (shape->rank < 0)
    return tn_error(TN_INVALID_ARGUMENT, "it declares no shape, so one must be given (--shape)");
  if (shape->rank && shape->dims[BATCH] == TN_DYNAMIC) shape->dims[BATCH] = 1;
  bool lacks_channels = shape->rank == IMAGE_RANK && shape->dims[CHANNELS] == TN_DYNAMIC;
  return lacks_channels ? deduce_channels(net, input) : NULL;
}

static tn_status add_input(tn_caffe_net *net, tn_caffe_input *input, bool is_free, bool is_alone,
                           tn_graph *graph) {
  const tn_build_options *build = net->options->build;
  tn_value *value = input->value;
  const tn_shape *lower = given_shape(build->min_shapes, build->min_shape_count, value->name);
  const tn_shape *upper = given_shape(build->max_shapes, build->max_shape_count, value->name);
  TN_TRY(settle_shape(net, input));
  tn_shape *shape = &input->shape, least = *shape;
  value->info = tn_info_of_shape(TN_FLOAT32, shape);
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t low = bound(lower, shape, axis, 0), high = bound(upper, shape, axis, INT64_MAX);
    int64_t *size = &shape->dims[axis];
    if (may_vary(shape, axis) && (*size != TN_DYNAMIC || low == high))
      *size = tn_clamp(*size, low, high);
    value->info.dims[axis] = tn_dim_of(*size);
    least.dims[axis] = tn_max(*size, 1);
    if (*size == TN_DYNAMIC || (is_free && may_vary(shape, axis) && low != high))
      TN_TRY(open_axis(graph, value, axis, is_alone));
  }
  size_t bytes;
  TN_TRY(tn_shape_size(&least, TN_FLOAT32, &bytes));
  return TN_PUSH(graph->inputs, value);
}

tn_status tn_caffe_add_inputs(tn_caffe_net *net, tn_caffe_inputs *inputs, bool is_free,
                              tn_graph *graph) {
  size_t kept = 0;
  for (size_t i = 0; i < inputs->count; i++) {
    tn_value *value = inputs->items[i].value;
    value->is_input = value->uses || value->is_output;
    if (value->is_input) inputs->items[kept++] = inputs->items[i];
  }
  inputs->count = kept;
  for (tn_caffe_input *input = inputs->items; kept--; input++) {
    tn_status status = add_input(net, input, is_free, inputs->count == 1, graph);
    if (status)
      return tn_pbtxt_locate(input->where,
                             tn_failure_annotate(status, "input '%s'", input->value->name));
  }
  return NULL;
}
