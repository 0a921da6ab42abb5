#include "ops/plugin/invocation.h"

#include "ops/infer.h"

static tn_plugin_tensor tensor_of(const tn_value *value) {
  if (!value) return (tn_plugin_tensor){0};
  const tn_info *info = &value->info;
  return (tn_plugin_tensor){info->type, tn_info_shape(info), tn_info_count(info),
                            info->constant ? info->constant->data : NULL};
}

static tn_status convert(tn_region *region, const tn_attribute *from, tn_plugin_attribute *to) {
  static const int64_t no_ints[1];
  static const float no_floats[1];
  static const char *const no_strings[1];
  bool is_list = from->kind >= TN_ATTRIBUTE_FLOATS;
  *to = (tn_plugin_attribute){from->name, is_list, is_list ? from->count : 1};
  tn_plugin_tensor *tensor;
  switch (from->kind) {
    case TN_ATTRIBUTE_INT:
    case TN_ATTRIBUTE_INTS: to->ints = to->count ? from->ints : no_ints; break;
    case TN_ATTRIBUTE_FLOAT:
    case TN_ATTRIBUTE_FLOATS: to->floats = to->count ? from->floats : no_floats; break;
    case TN_ATTRIBUTE_STRING: to->strings = &from->string; break;
    case TN_ATTRIBUTE_STRINGS: to->strings = to->count ? from->strings : no_strings; break;
    case TN_ATTRIBUTE_TENSOR:
      TN_TRY(TN_REGION_ALLOC(region, tensor, 1));
      *tensor = tensor_of(from->tensor);
      to->tensor = tensor;
  }
  return NULL;
}

tn_status tn_invocation_init(tn_invocation *invocation, const tn_node *node) {
  tn_invocation *v = invocation;
  tn_plugin_attribute *attributes;
  *v = (tn_invocation){node, tn_node_plugin(node)};
  TN_TRY(TN_REGION_ALLOC(&v->region, attributes, (size_t)node->attribute_count));
  for (int i = 0; i < node->attribute_count; i++)
    TN_TRY(convert(&v->region, &node->attributes[i], &attributes[i]));
  TN_TRY(TN_REGION_ALLOC(&v->region, v->inputs, (size_t)(node->input_count + node->output_count)));
  v->outputs = v->inputs + node->input_count;
  for (int i = 0; i < node->input_count; i++) v->inputs[i] = tensor_of(tn_node_input(node, i));
  for (int i = 0; i < node->output_count; i++) v->outputs[i] = tensor_of(node->outputs[i]);
  v->call = (tn_plugin_call){.struct_size = sizeof v->call,
                             .user = v->plugin->user,
                             .node = tn_node_label(node),
                             .attributes = attributes,
                             .attribute_count = (size_t)node->attribute_count,
                             .inputs = v->inputs,
                             .input_count = (size_t)node->input_count,
                             .outputs = v->outputs,
                             .output_count = (size_t)node->output_count,
                             .gpu = -1};
  return NULL;
}

void tn_invocation_clear(tn_invocation *invocation) {
  tn_region_clear(&invocation->region);
  *invocation = (tn_invocation){0};
}

static tn_status invoke(tn_plugin_fn function, tn_plugin_call *call, const char *what_failed) {
  const char *message = function(call);
  call->error[sizeof call->error - 1] = '\0';
  if (*call->error) message = call->error;
  return message ? tn_error(TN_PLUGIN_ERROR, "%s: %s", what_failed, message) : NULL;
}

tn_status tn_invocation_call(const tn_invocation *invocation, tn_plugin_fn function,
                             void **out_cache) {
  tn_plugin_tensor outputs[TN_PLUGIN_TENSORS];
  tn_plugin_call call = invocation->call;
  call.outputs = memcpy(outputs, call.outputs, call.output_count * sizeof *outputs);
  TN_TRY(invoke(function, &call, "the plugin failed"));
  if (out_cache) *out_cache = call.cache;
  return NULL;
}

// ---- The shape rule ----

static tn_status check_form(const tn_plugin_tensor *output, int index) {
  if (!tn_type_size(output->type))
    return tn_error(TN_PLUGIN_ERROR, "the plugin's shape rule gave output %d no valid type", index);
  if (output->shape.rank < 0 || output->shape.rank > TN_MAX_RANK)
    return tn_error(TN_PLUGIN_ERROR,
                    "the plugin's shape rule gave output %d rank %d, but the limit on rank is %d",
                    index, output->shape.rank, TN_MAX_RANK);
  return NULL;
}

static tn_status run_rule(tn_invocation *v) {
  const tn_node *node = v->node;
  for (int i = 0; i < node->output_count; i++) {
    v->outputs[i] = node->input_count ? v->inputs[0] : (tn_plugin_tensor){0};
    v->outputs[i].data = NULL;
  }
  tn_plugin_call call = v->call;
  if (v->plugin->shapes) TN_TRY(invoke(v->plugin->shapes, &call, "the plugin's shape rule failed"));
  v->call.workspace_bytes = call.workspace_bytes;
  v->call.cuda_threads = call.cuda_threads;
  for (int i = 0; i < node->output_count; i++) TN_TRY(check_form(&v->outputs[i], i));
  return NULL;
}

// The size of an input's axis that is certainly `dim`, if there is one.
static bool find_witness(const tn_invocation *v, tn_dim dim, int64_t *out_size) {
  for (int i = 0; i < v->node->input_count; i++) {
    const tn_value *input = tn_node_input(v->node, i);
    for (int axis = 0; input && axis < input->info.rank; axis++) {
      *out_size = v->inputs[i].shape.dims[axis];
      if (tn_dim_same(input->info.dims[axis], dim)) return true;
    }
  }
  return false;
}

// Formats, fusions and kernels rest on what the rule said when sizes were not known.
static tn_status check_promise(const tn_invocation *v, int index) {
  const tn_info *promised = &v->node->outputs[index]->info;
  const tn_plugin_tensor *given = &v->outputs[index];
  tn_shape expected = {promised->rank};
  for (int axis = 0; axis < expected.rank; axis++) {
    tn_dim dim = promised->dims[axis];
    expected.dims[axis] = dim.value;
    if (dim.term && !find_witness(v, dim, &expected.dims[axis]))
      expected.dims[axis] = given->shape.dims[axis];
  }
  if (given->type == promised->type && tn_shape_equal(&given->shape, &expected)) return NULL;
  return tn_error(
      TN_PLUGIN_ERROR,
      "the plugin's shape rule makes output %d %s %s, but its earlier answer implies %s "
      "%s; it must not decide anything by a size that is not known yet",
      index, tn_type_name(given->type), tn_shape_phrase(&given->shape).text,
      tn_type_name(promised->type), tn_shape_phrase(&expected).text);
}

static tn_status count_output(tn_plugin_tensor *output, int index) {
  size_t bytes;
  tn_status status = tn_shape_size(&output->shape, output->type, &bytes);
  bool is_sound = !status;
  tn_status_destroy(status);
  if (!is_sound)
    return tn_error(TN_PLUGIN_ERROR,
                    "the plugin's shape rule gave output %d the impossible shape %s", index,
                    tn_shape_phrase(&output->shape).text);
  output->count = tn_shape_count(&output->shape);
  return NULL;
}

tn_status tn_invocation_find_shapes(tn_invocation *invocation, size_t workspace_limit) {
  tn_invocation *v = invocation;
  for (int i = 0; i < v->node->input_count; i++)
    if (v->inputs[i].type) v->inputs[i].count = tn_shape_count(&v->inputs[i].shape);
  TN_TRY(run_rule(v));
  for (int i = 0; i < v->node->output_count; i++) {
    TN_TRY(count_output(&v->outputs[i], i));
    TN_TRY(check_promise(v, i));
  }
  if (v->call.workspace_bytes > workspace_limit || v->call.workspace_bytes > INT64_MAX)
    return tn_error(TN_PLUGIN_ERROR,
                    "the plugin asks for %zu bytes of workspace, but the engine's limit is %zu; "
                    "build with a larger --workspace",
                    v->call.workspace_bytes, workspace_limit);
  if (v->call.cuda_threads < 0)
    return tn_error(TN_PLUGIN_ERROR, "the plugin's shape rule asks for %" PRId64 " threads",
                    v->call.cuda_threads);
  if (!v->call.cuda_threads) v->call.cuda_threads = v->outputs[0].count;
  return NULL;
}

// In a graph, the rule is asked twice, with other negative numbers standing for the unknown sizes.
// A size is constant if it is the same both times, and an input's if it follows that one's
// stand-in. So a rule can use plain arithmetic, whose results are simply unknown.

typedef struct {
  tn_dim dims[TN_PLUGIN_TENSORS * TN_MAX_RANK];
  int count;
} unknowns;

// Small, so that a product of several does not overflow; and spaced otherwise in each round.
static int64_t stand_in(int round, int index) {
  return round ? -20011 - 53 * (int64_t)index : -4099 - 37 * (int64_t)index;
}

static void set_stand_ins(tn_invocation *v, unknowns *u, int round) {
  for (int i = 0; i < v->node->input_count; i++) {
    const tn_value *input = tn_node_input(v->node, i);
    for (int axis = 0; input && axis < input->info.rank; axis++) {
      tn_dim dim = input->info.dims[axis];
      if (tn_dim_known(dim)) continue;
      int index = 0;
      while (index < u->count && !tn_dim_same(u->dims[index], dim)) index++;
      if (index == u->count) u->dims[u->count++] = dim;
      v->inputs[i].shape.dims[axis] = stand_in(round, index);
    }
  }
}

static tn_dim dim_of_answers(tn_infer *in, const unknowns *u, int64_t first, int64_t second) {
  if (first == second && first >= 0) return tn_dim_of(first);
  for (int i = 0; i < u->count; i++)
    if (first == stand_in(0, i) && second == stand_in(1, i)) return u->dims[i];
  return tn_dim_unknown(in->algebra);
}

static tn_status adopt(tn_infer *in, const unknowns *u, int index, tn_plugin_tensor first,
                       const tn_plugin_tensor *second) {
  if (first.type != second->type || first.shape.rank != second->shape.rank)
    return tn_error(TN_PLUGIN_ERROR,
                    "the plugin's shape rule makes the type or rank of output %d depend on sizes",
                    index);
  tn_info *info = tn_infer_output(in, index);
  *info = (tn_info){first.type, first.shape.rank};
  for (int axis = 0; axis < info->rank; axis++) {
    int64_t *size = &first.shape.dims[axis];
    info->dims[axis] = dim_of_answers(in, u, *size, second->shape.dims[axis]);
    if (u->count && !tn_dim_known(info->dims[axis])) *size = 1;
  }
  return count_output(&first, index);
}

static tn_status infer(tn_infer *in, tn_invocation *v) {
  unknowns u = {0};
  tn_plugin_tensor first[TN_PLUGIN_TENSORS];
  TN_TRY(tn_invocation_init(v, in->node));
  set_stand_ins(v, &u, 0);
  TN_TRY(run_rule(v));
  memcpy(first, v->outputs, v->call.output_count * sizeof *first);
  set_stand_ins(v, &u, 1);
  if (u.count) TN_TRY(run_rule(v));
  for (int i = 0; i < in->node->output_count; i++)
    TN_TRY(adopt(in, &u, i, first[i], &v->outputs[i]));
  return NULL;
}

tn_status tn_plugin_infer(tn_infer *in) {
  tn_invocation v;
  tn_status status = infer(in, &v);
  tn_invocation_clear(&v);
  return status;
}
