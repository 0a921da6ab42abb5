#include "formats/engine_file.h"

#include <string.h>

#include "formats/container.h"
#include "formats/onnx.h"
#include "formats/protobuf.h"

enum {
  SETTINGS_RELEASE = 1,
  SETTINGS_SOURCE_HASH = 2,
  SETTINGS_PRECISION = 3,
  SETTINGS_WORKSPACE_LIMIT = 4,
  SETTINGS_SHAPE = 5,
  SETTINGS_MIN_SHAPE = 6,
  SETTINGS_MAX_SHAPE = 7,
  SETTINGS_KEEP_FP32 = 8,
  SETTINGS_LOOP_LIMIT = 9
};
enum { SHAPE_DIMS = 1, SHAPE_IS_ABSENT = 2 };

// The required sections, in the order in which they are written. Tuning caches follow.
enum { CONF, GRPH, WGHT, REQUIRED };
static const char *const tags[] = {"CONF", "GRPH", "WGHT", "TUNE"};

size_t tn_engine_file_profiles(const tn_engine_file *file) {
  return file->graph->inputs.count ? file->settings.shapes.count / file->graph->inputs.count : 1;
}

void tn_engine_file_clear(tn_engine_file *file) {
  tn_graph_destroy(file->graph);
  tn_free(file->settings.shapes.items);
  tn_free(file->settings.min_shapes.items);
  tn_free(file->settings.max_shapes.items);
  tn_map_clear(&file->settings.keep_fp32);
  for (size_t i = 0; i < file->tunings.count; i++) tn_tuning_destroy(file->tunings.items[i]);
  tn_free(file->tunings.items);
  *file = (tn_engine_file){0};
}

static void put_shapes(tn_text *message, int number, const tn_shape_list *shapes) {
  for (size_t i = 0; i < shapes->count; i++) {
    const tn_shape *shape = &shapes->items[i];
    tn_text child = {0};
    for (int axis = 0; axis < shape->rank; axis++)
      tn_pb_put_int(&child, SHAPE_DIMS, shape->dims[axis]);
    if (shape->rank < 0) tn_pb_put_int(&child, SHAPE_IS_ABSENT, 1);
    tn_pb_put_message(message, number, &child);
  }
}

static void put_settings(tn_text *message, const tn_settings *settings) {
  tn_pb_put_string(message, SETTINGS_RELEASE, settings->release);
  tn_pb_put_int(message, SETTINGS_SOURCE_HASH, (int64_t)settings->source_hash);
  tn_pb_put_int(message, SETTINGS_PRECISION, settings->precision);
  tn_pb_put_int(message, SETTINGS_WORKSPACE_LIMIT, (int64_t)settings->workspace_limit);
  put_shapes(message, SETTINGS_SHAPE, &settings->shapes);
  put_shapes(message, SETTINGS_MIN_SHAPE, &settings->min_shapes);
  put_shapes(message, SETTINGS_MAX_SHAPE, &settings->max_shapes);
  for (size_t i = 0; i < settings->keep_fp32.entries.count; i++)
    tn_pb_put_string(message, SETTINGS_KEEP_FP32, settings->keep_fp32.entries.items[i].key);
  if (settings->loop_limit)
    tn_pb_put_int(message, SETTINGS_LOOP_LIMIT, (int64_t)settings->loop_limit);
}

// `parts` has a text for each section; that of the weights is empty.
static tn_status assemble(const tn_text *parts, size_t count, const tn_onnx_model *model,
                          tn_blob **out_bytes) {
  tn_container container = {.count = count};
  for (size_t i = 0; i < count; i++) {
    TN_TRY(tn_text_status(&parts[i]));
    container.sections[i] = (tn_section){.is_required = i < REQUIRED,
                                         .size = i == WGHT ? model->weight_bytes : parts[i].size};
    memcpy(container.sections[i].tag, tags[i < REQUIRED ? i : REQUIRED], 4);
  }
  TN_TRY(tn_container_lay_out(&container, out_bytes));
  uint8_t *bytes = (*out_bytes)->data;
  for (size_t i = 0; i < count; i++)
    if (parts[i].size) memcpy(bytes + container.sections[i].offset, parts[i].data, parts[i].size);
  for (size_t i = 0; i < model->weights.count; i++) {
    const tn_onnx_weight *weight = &model->weights.items[i];
    memcpy(bytes + container.sections[WGHT].offset + weight->offset, weight->tensor->data,
           weight->tensor->bytes);
  }
  tn_container_seal(&container, *out_bytes);
  return NULL;
}

tn_status tn_engine_file_write(const tn_engine_file *file, tn_blob **out_bytes) {
  *out_bytes = NULL;
  tn_text parts[TN_MAX_SECTIONS] = {0};
  size_t count = REQUIRED;
  tn_onnx_model model;
  tn_status status = tn_onnx_export(file->graph, TN_ONNX_FOR_ENGINE, &model);
  tn_text_append(&parts[GRPH], model.message.data, model.message.size);
  put_settings(&parts[CONF], &file->settings);
  for (size_t i = 0; i < file->tunings.count && count < TN_MAX_SECTIONS; i++)
    tn_tuning_write(file->tunings.items[i], &parts[count++]);
  if (!status) status = assemble(parts, count, &model, out_bytes);
  for (size_t i = 0; i < count; i++) tn_text_clear(&parts[i]);
  tn_onnx_model_clear(&model);
  return status;
}

static tn_status invalid_settings(void) {
  return tn_error(TN_INVALID_FORMAT, "the file's settings do not fit its graph");
}

static tn_status read_shapes(tn_span message, int number, const tn_graph *graph,
                             tn_shape_list *shapes) {
  size_t inputs = graph->inputs.count, count = tn_pb_count(message, number);
  bool is_bound = number != SETTINGS_SHAPE;
  if (count && (!inputs || count % inputs || (is_bound && count != inputs)))
    return invalid_settings();
  TN_PB_EACH(child, message, number) {
    tn_shape shape = {.rank = -1};
    if (!is_bound || !tn_pb_int(child, SHAPE_IS_ABSENT, 0)) {
      shape.rank = graph->inputs.items[shapes->count % inputs]->info.rank;
      if (tn_pb_numbers(child, SHAPE_DIMS, TN_PB_VARINT, shape.dims, 8, TN_MAX_RANK) !=
          (size_t)shape.rank)
        return invalid_settings();
    }
    TN_TRY(TN_PUSH(*shapes, shape));
  }
  return NULL;
}

static tn_status read_settings(tn_span message, const tn_graph *graph, tn_settings *settings) {
  TN_TRY(tn_pb_check(message, "the settings"));
  tn_span release = tn_pb_bytes(message, SETTINGS_RELEASE);
  int64_t precision = tn_pb_int(message, SETTINGS_PRECISION, 0);
  if (!release.size || release.size >= sizeof settings->release ||
      memchr(release.data, 0, release.size))
    return invalid_settings();
  memcpy(settings->release, release.data, release.size);
  if (precision < TN_PRECISION_TF32 || precision > TN_PRECISION_FP16)
    return tn_error(TN_UNSUPPORTED, "Tenon %s built it with a precision that %s lacks",
                    settings->release, TN_VERSION);
  settings->precision = (tn_precision)precision;
  settings->source_hash = (uint64_t)tn_pb_int(message, SETTINGS_SOURCE_HASH, 0);
  settings->workspace_limit = (size_t)tn_pb_int(message, SETTINGS_WORKSPACE_LIMIT, 0);
  TN_PB_EACH(name, message, SETTINGS_KEEP_FP32) {
    if (name.size) TN_TRY(tn_map_set(&settings->keep_fp32, name.data, name.size, settings));
  }
  settings->loop_limit = (size_t)tn_pb_int(message, SETTINGS_LOOP_LIMIT, 0);
  TN_TRY(read_shapes(message, SETTINGS_SHAPE, graph, &settings->shapes));
  TN_TRY(read_shapes(message, SETTINGS_MIN_SHAPE, graph, &settings->min_shapes));
  return read_shapes(message, SETTINGS_MAX_SHAPE, graph, &settings->max_shapes);
}

static tn_status add_tuning(tn_span message, bool with_kernels, tn_engine_file *file) {
  tn_tuning *tuning;
  TN_TRY(tn_tuning_read(message, with_kernels, &tuning));
  tn_status status = TN_PUSH(file->tunings, tuning);
  if (status) tn_tuning_destroy(tuning);
  return status;
}

tn_status tn_engine_file_read(tn_blob *bytes, bool with_kernels, tn_engine_file *out_file) {
  *out_file = (tn_engine_file){0};
  tn_container container;
  tn_span parts[REQUIRED] = {0};
  TN_TRY(tn_container_read(tn_blob_span(bytes), &container));
  for (size_t i = 0; i < container.count; i++) {
    const tn_section *section = &container.sections[i];
    tn_span part = {bytes->data + section->offset, section->size};
    size_t kind = 0;
    while (kind < TN_COUNT(tags) && memcmp(section->tag, tags[kind], 4) != 0) kind++;
    if (kind < REQUIRED)
      parts[kind] = part;
    else if (kind == REQUIRED)
      TN_TRY(add_tuning(part, with_kernels, out_file));
    else if (section->is_required)
      return tn_error(TN_UNSUPPORTED,
                      "the file needs a later release than %s, for its %.4s section", TN_VERSION,
                      section->tag);
  }
  for (size_t kind = 0; kind < REQUIRED; kind++)
    if (!parts[kind].data)
      return tn_error(TN_INVALID_FORMAT, "the file has no %s section", tags[kind]);
  tn_onnx_options options = {.weights = parts[WGHT], .owner = bytes};
  TN_TRY(tn_onnx_import(parts[GRPH], &options, &out_file->graph));
  return read_settings(parts[CONF], out_file->graph, &out_file->settings);
}
