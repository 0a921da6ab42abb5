// Reads a ModelProto into a graph.
#include "formats/onnx_importer.h"
#include "formats/recognize.h"
#include "ops/op.h"

// A function adds only domains that the model lacks.
static tn_status add_opsets(tn_importer *im, tn_span parent, int number) {
  TN_PB_EACH(opset, parent, number) {
    const char *domain;
    int64_t *version;
    TN_TRY(tn_onnx_read_domain(im, opset, OPSET_DOMAIN, &domain));
    if (number == FUNCTION_OPSET && tn_map_get(&im->opsets, domain, strlen(domain))) continue;
    TN_TRY(TN_REGION_ALLOC(im->region, version, 1));
    *version = tn_pb_int(opset, OPSET_VERSION, 0);
    TN_TRY(tn_map_set(&im->opsets, domain, strlen(domain), version));
  }
  return NULL;
}

// ONNX requires a function's operators to mean the same in its opsets as in the model's.
static tn_status read_opsets(tn_importer *im, tn_span model) {
  TN_TRY(add_opsets(im, model, MODEL_OPSET));
  TN_PB_EACH(function, model, MODEL_FUNCTION) TN_TRY(add_opsets(im, function, FUNCTION_OPSET));
  if (!im->opsets.entries.count)
    return tn_error(TN_INVALID_FORMAT, "the model names no opset; it may be cut short");
  const int64_t *version = tn_map_get(&im->opsets, "", 0);
  int64_t opset = im->graph->opset = version ? *version : TN_OLDEST_OPSET;
  if (opset >= TN_OLDEST_OPSET && opset <= TN_NEWEST_OPSET) return NULL;
  return tn_error(TN_UNSUPPORTED,
                  "the model uses opset %" PRId64
                  ", but Tenon %s reads opsets %d to %d; export it "
                  "for one of those, or convert it with onnx.version_converter",
                  opset, TN_VERSION, TN_OLDEST_OPSET, TN_NEWEST_OPSET);
}

// Inputs that name an axis alike must agree on it. Exporters also use placeholders, and repeat a
// name within one input, without meaning that.
static tn_status read_dynamic_axis(tn_importer *im, tn_span message, tn_info *info) {
  const char *name;
  TN_TRY(tn_pb_string(message, DIM_NAME, im->region, &name));
  if (strchr("?-*", *name) || strcmp(name, "None") == 0) name = NULL;
  const tn_dim *earlier = name ? tn_map_get(&im->axes, name, strlen(name)) : NULL;
  bool shared = earlier != NULL;
  for (int axis = 0; shared && axis < info->rank; axis++)
    shared = !tn_dim_same(info->dims[axis], *earlier);
  tn_dim *dim = &info->dims[info->rank];
  *dim = shared ? *earlier : tn_dim_unknown(&im->graph->algebra);
  if (!shared) TN_TRY(TN_PUSH(im->graph->axis_names, name));
  return name && !earlier ? tn_map_set(&im->axes, name, strlen(name), dim) : NULL;
}

static tn_status read_input_type(tn_importer *im, tn_span type, tn_info *info) {
  tn_span tensor = tn_pb_bytes(type, TYPE_TENSOR), shape = tn_pb_bytes(tensor, TENSOR_TYPE_SHAPE);
  if (!tensor.data) return tn_error(TN_UNSUPPORTED, "it is not a tensor");
  TN_TRY(tn_pb_check(tensor, "its type"));
  TN_TRY(tn_pb_check(shape, "its shape"));
  info->type = (tn_type)tn_clamp(tn_pb_int(tensor, TENSOR_TYPE_ELEMENT, 0), 0, INT32_MAX);
  TN_TRY(tn_type_check(info->type));
  if (!shape.data)
    return tn_error(TN_UNSUPPORTED,
                    "it has no rank; export it with a shape, whose axes may be dynamic");
  tn_shape known = {.rank = (int)tn_min((int64_t)tn_pb_count(shape, SHAPE_DIM), INT32_MAX)};
  if (known.rank > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "it has rank %d, but the limit on rank is %d", known.rank,
                    TN_MAX_RANK);
  TN_PB_EACH(dim, shape, SHAPE_DIM) {
    int64_t size = tn_pb_int(dim, DIM_VALUE, -1);
    info->dims[info->rank] = tn_dim_of(size);
    if (size < 0) TN_TRY(read_dynamic_axis(im, dim, info));
    known.dims[info->rank++] = tn_max(size, 0);
  }
  size_t bytes;
  return tn_status_recode(tn_shape_size(&known, info->type, &bytes), TN_INVALID_ARGUMENT,
                          TN_UNSUPPORTED);
}

static tn_status read_input(tn_scope *scope, tn_span message) {
  tn_importer *im = scope->im;
  tn_value *value;
  TN_TRY(tn_pb_check(message, "an input"));
  TN_TRY(tn_scope_define(scope, tn_pb_bytes(message, VALUE_NAME), "an input", &value));
  if (value->info.constant) return NULL;  // Older exporters list the weights as inputs too.
  if (value->is_input)
    return tn_error(TN_INVALID_FORMAT, "input '%s' is listed twice", value->name);
  value->is_input = true;
  tn_status status = read_input_type(im, tn_pb_bytes(message, VALUE_TYPE), &value->info);
  if (status) return tn_failure_annotate(status, "input '%s'", value->name);
  return TN_PUSH(im->graph->inputs, value);
}

static tn_status add_output(tn_importer *im, tn_value *value) {
  if (value->is_output) return NULL;
  value->is_output = true;
  return TN_PUSH(im->graph->outputs, value);
}

static tn_status choose_output(tn_scope *scope, const char *name) {
  tn_value *value = tn_map_get(&scope->values, name, strlen(name));
  if (value) return add_output(scope->im, value);
  tn_nearest nearest = {.wanted = name};
  for (size_t i = 0; i < scope->values.entries.count; i++)
    tn_nearest_offer(&nearest, scope->values.entries.items[i].key);
  return tn_error(TN_INVALID_ARGUMENT,
                  "the model has no tensor '%s' to make an output; the nearest is '%s'", name,
                  nearest.best ? nearest.best : "");
}

static tn_status read_outputs(tn_scope *scope, tn_span message) {
  tn_importer *im = scope->im;
  for (size_t i = 0; i < im->options->output_count; i++)
    TN_TRY(choose_output(scope, im->options->outputs[i]));
  if (im->options->output_count) return NULL;
  TN_PB_EACH(output, message, GRAPH_OUTPUT) {
    tn_value *value;
    TN_TRY(tn_scope_use(scope, tn_pb_bytes(output, VALUE_NAME), "an output", &value));
    TN_TRY(add_output(im, value));
  }
  return im->graph->outputs.count ? NULL : tn_error(TN_INVALID_FORMAT, "the model has no outputs");
}

static tn_status read_graph(tn_scope *scope, tn_span message) {
  TN_TRY(tn_onnx_read_weights(scope, message, scope->im->options->consumes_model));
  TN_PB_EACH(input, message, GRAPH_INPUT) TN_TRY(read_input(scope, input));
  TN_TRY(tn_onnx_read_nodes(scope, message));
  return read_outputs(scope, message);
}

static tn_status read_metadata(tn_importer *im, tn_span model) {
  TN_PB_EACH(entry, model, MODEL_METADATA) {
    tn_span key = tn_pb_bytes(entry, ENTRY_KEY), value = tn_pb_bytes(entry, ENTRY_VALUE);
    tn_metadata pair;
    TN_TRY(tn_region_copy_text(im->region, key.data, key.size, &pair.key));
    TN_TRY(tn_region_copy_text(im->region, value.data, value.size, &pair.value));
    TN_TRY(TN_PUSH(im->graph->metadata, pair));
  }
  return NULL;
}

// Drops what the outputs do not need. The model's own interface keeps even its unused inputs.
static tn_status trim(tn_importer *im) {
  tn_graph *graph = im->graph;
  tn_graph_prune(graph);
  size_t kept = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tn_value *input = graph->inputs.items[i];
    if (input->uses || input->is_output || !im->options->output_count)
      graph->inputs.items[kept++] = input;
  }
  graph->inputs.count = kept;
  TN_TRY(tn_graph_bind_ops(graph));
  for (size_t i = 0; i < graph->values.count; i++) {
    tn_value *value = graph->values.items[i];
    if (!value->info.constant || !*value->name) continue;
    bool needed = value->uses || value->is_output;
    if (!needed) tn_tensor_release(&value->tensor);
    tn_status status = needed ? tn_type_check(value->info.type) : NULL;
    if (status) return tn_failure_annotate(status, "weight '%s'", value->name);
  }
  return NULL;
}

static tn_status read_model(tn_scope *scope, tn_span model) {
  tn_importer *im = scope->im;
  tn_span graph = tn_pb_bytes(model, MODEL_GRAPH);
  if (!graph.data) TN_TRY(tn_recognize_foreign(model, "an ONNX model"));
  if (!tn_pb_int(model, MODEL_IR_VERSION, 0) && !graph.data)
    return tn_error(TN_INVALID_FORMAT, "it is not an ONNX model");
  TN_TRY(tn_pb_check(model, "the model"));
  if (!graph.data)
    return tn_error(TN_INVALID_FORMAT, "it has no graph, so it is not an ONNX model");
  im->region = &im->graph->region;
  im->graph->is_from_engine = im->options->owner != NULL;
  TN_TRY(read_opsets(im, model));
  TN_TRY(read_metadata(im, model));
  TN_TRY(tn_onnx_read_functions(im, model));
  TN_TRY(tn_onnx_check_limits(im, model));
  TN_TRY(read_graph(scope, graph));
  // Sorting could move a node into a region, so a model with any must be in order, as ONNX demands.
  if (!im->has_regions) TN_TRY(tn_graph_sort(im->graph));
  TN_TRY(trim(im));
  return tn_graph_verify(im->graph);
}

tn_status tn_onnx_import(tn_span model, const tn_onnx_options *options, tn_graph **out_graph) {
  tn_importer im = {.options = options};
  tn_scope scope = {&im};
  tn_status status = tn_graph_create(&im.graph);
  if (!status) status = read_model(&scope, model);
  tn_map_clear(&scope.values);
  tn_map_clear(&im.opsets);
  tn_map_clear(&im.axes);
  tn_map_clear(&im.functions);
  if (status) tn_graph_destroy(im.graph);
  *out_graph = status ? NULL : im.graph;
  return status;
}
