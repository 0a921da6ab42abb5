// Loads the engine, or builds it as trtexec would: an axis that the flags leave one size is fixed.
#include "tenon/network.h"
#include "trtexec.h"

static const tn_shape *find_shape(const shape_list *list, const char *name) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i].name, name) == 0) return &list->items[i].shape;
  return NULL;
}

static bool has_names_of(const shape_list *list, const shape_list *other) {
  for (size_t i = 0; i < other->count; i++)
    if (!find_shape(list, other->items[i].name)) return false;
  return true;
}

// An input that has only a shape to run is built for that.
static void complete_profile(settings *s) {
  arguments *m = &s->model;
  if (!has_names_of(&m->shapes, &m->min_shapes) || !has_names_of(&m->min_shapes, &m->max_shapes) ||
      !has_names_of(&m->max_shapes, &m->min_shapes))
    fail(EXIT_USAGE, "give an input all of --minShapes, --optShapes and --maxShapes, or only opt");
  for (size_t i = 0; i < s->run_shapes.count; i++)
    if (!find_shape(&m->shapes, s->run_shapes.items[i].name))
      add_named_shape(&m->shapes, s->run_shapes.items[i]);
}

// It goes from 1 to the largest, which is the one tuned for.
static void make_batch_implicit(settings *s, tn_network *network) {
  arguments *m = &s->model;
  int largest = s->max_batch ? s->max_batch : s->batch ? s->batch : 1;
  for (size_t i = 0; tn_network_input(network, i); i++) {
    tn_named_shape input = {tn_network_input(network, i)};
    tn_type type;
    check(tn_network_find(network, input.name, &type, &input.shape));
    input.shape.dims[0] = TN_DYNAMIC;
    check(tn_network_set_input(network, input.name, type, &input.shape));
    input.shape.dims[0] = 1;
    assume_ones(input.name, &input.shape);
    add_named_shape(&m->min_shapes, input);
    input.shape.dims[0] = largest;
    add_named_shape(&m->shapes, input);
    add_named_shape(&m->max_shapes, input);
  }
  snprintf(s->max_batch_text, sizeof s->max_batch_text, "%d", largest);
  m->metadata = allocate(m->build.metadata_count = 1, sizeof *m->metadata);
  *m->metadata = (tn_metadata){MAX_BATCH_KEY, s->max_batch_text};
}

// A shape that does not suit the input is left for the build to refuse.
static void fix_axes(const arguments *m, const char *name, tn_shape *shape) {
  const tn_shape *least = find_shape(&m->min_shapes, name),
                 *most = find_shape(&m->max_shapes, name);
  if (!least) least = most = find_shape(&m->shapes, name);
  if (!least) assume_ones(name, shape);
  if (!least || !most || least->rank != shape->rank || most->rank != shape->rank) return;
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->dims[axis] == TN_DYNAMIC && least->dims[axis] == most->dims[axis])
      shape->dims[axis] = least->dims[axis];
}

// The nth tensor's, which is `own` unless the flag gives one. INT8 would need a calibrated scale.
static tn_type type_of(const entry_list *formats, const char *flag, size_t n, size_t tensors,
                       tn_type own) {
  static const struct {
    const char *name;
    tn_type type;
  } types[] = {{"fp32", TN_FLOAT32}, {"fp16", TN_FLOAT16}, {"bf16", TN_BFLOAT16},
               {"int32", TN_INT32},  {"int64", TN_INT64},  {"uint8", TN_UINT8},
               {"bool", TN_BOOL},    {"int8", TN_INT8}};
  if (!formats->count) return own;
  if (formats->count != 1 && formats->count != tensors)
    fail(EXIT_USAGE, "%s has %zu formats for %zu tensors", flag, formats->count, tensors);
  const entry *format = &formats->items[formats->count == 1 ? 0 : n];
  for (size_t i = 0; i < COUNT(types) && strcmp(format->value, "chw") == 0; i++)
    if (strcmp(types[i].name, format->name) == 0 && (types[i].type != TN_INT8 || own == TN_INT8))
      return types[i].type;
  fail(EXIT_USAGE,
       "%s=%s:%s is not supported; give chw with fp32, fp16, bf16, int32, int64, uint8 or bool",
       flag, format->name, format->value);
}

static void adapt_inputs(const settings *s, tn_network *network) {
  size_t count = 0;
  while (tn_network_input(network, count)) count++;
  for (size_t i = 0; i < count; i++) {
    const char *name = tn_network_input(network, i);
    tn_type own;
    tn_shape declared;
    check(tn_network_find(network, name, &own, &declared));
    tn_shape shape = declared;
    fix_axes(&s->model, name, &shape);
    tn_type type = type_of(&s->input_formats, "--inputIOFormats", i, count, own);
    if (type != own || memcmp(shape.dims, declared.dims, sizeof shape.dims) != 0)
      check(tn_network_set_input(network, name, type, &shape));
  }
}

// The cast's result takes over the name.
static void cast_output(tn_network *network, const char *name, int64_t type) {
  char *uncast = format_text("%s/uncast", name);
  check(tn_network_rename(network, name, uncast));
  check(tn_network_add_node(
      network, TN_WITH(tn_network_node, .op_type = "Cast", .inputs = (const char *[]){uncast},
                       .input_count = 1, .outputs = &name, .output_count = 1,
                       .attributes = &(tn_plugin_attribute){"to", .count = 1, .ints = &type},
                       .attribute_count = 1)));
  free(uncast);
}

static void adapt_outputs(settings *s, tn_network *network) {
  word_list *outputs = &s->model.chosen_outputs;
  outputs->count = 0;  // A Caffe layer's name has become its tensor's.
  for (const char *name; (name = tn_network_output(network, outputs->count));)
    add_word(outputs, name);
  for (size_t i = 0; i < outputs->count; i++) {
    tn_type own;
    tn_shape shape;
    check(tn_network_find(network, outputs->items[i], &own, &shape));
    tn_type type = type_of(&s->output_formats, "--outputIOFormats", i, outputs->count, own);
    if (type != own) cast_output(network, outputs->items[i], type);
  }
}

static tn_precision choose_precision(const settings *s) {
  if (s->int8) warn("Tenon has no INT8 kernels, so this engine is built in float16");
  if (s->unused_precision) warn("Tenon does not compute in bfloat16 or FP8, so neither is used");
  if (s->fp16 || s->int8) return TN_PRECISION_FP16;
  return s->no_tf32 ? TN_PRECISION_FP32 : TN_PRECISION_TF32;
}

static tn_engine *build(settings *s) {
  tn_network *network;
  tn_engine *engine;
  double start = now();
  complete_profile(s);
  s->model.build.precision = choose_precision(s);
  check(tn_network_load(s->model.file, build_options(&s->model), &network));
  s->model.build.weights_path = NULL;  // The network has them now.
  if (s->is_caffe) make_batch_implicit(s, network);
  adapt_inputs(s, network);
  adapt_outputs(s, network);
  check(tn_engine_build_from_network(network, build_options(&s->model), &engine));
  tn_network_destroy(network);
  say("Engine built in %g sec.", now() - start);
  if (s->save_path) check(tn_engine_save(engine, s->save_path));
  return engine;
}

static tn_engine *load(const settings *s) {
  tn_engine *engine;
  double start = now();
  if (s->model.file || s->fp16 || s->int8 || s->no_tf32 || s->model.shapes.count ||
      s->model.kept_nodes.count || s->input_formats.count || s->output_formats.count)
    warn("the engine is loaded as it was built, so the flags for building do not apply");
  check(tn_engine_load(s->load_path, TN_WITH(tn_load_options, .device = s->model.build.device),
                       &engine));
  say("Engine deserialized in %g sec.", now() - start);
  return engine;
}

tn_engine *get_engine(settings *s) { return s->load_path ? load(s) : build(s); }
