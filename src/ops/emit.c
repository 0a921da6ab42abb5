#include "ops/emit.h"

#include "ops/call.h"
#include "ops/infer.h"

// A result much larger than what makes it is left for run time, to keep the file small.
static bool is_worth_folding(const tn_node *node, int64_t limit) {
  enum { SMALL = 1 << 18 };
  int64_t given = 0;
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *input = tn_node_input(node, i);
    if (input && !input->info.constant) return false;
    given += input ? tn_info_count(&input->info) : 0;
  }
  if (node->op->host) return given <= limit;
  bool has_kernel = (node->op->portable.run || node->op->scalar) && !node->is_composite;
  return has_kernel &&
         tn_info_count(&tn_node_output(node)->info) <= tn_min(limit, tn_max(given, SMALL));
}

static tn_status evaluate(const tn_node *node, tn_pool *pool, tn_tensor *results) {
  if (!node->op->host) return tn_node_evaluate(node, NULL, node->params, pool, results);
  const tn_tensor *inputs[TN_KERNEL_INPUTS] = {0};
  for (int i = 0; i < node->input_count; i++)
    if (tn_node_input(node, i)) inputs[i] = tn_node_input(node, i)->info.constant;
  return node->op->host(node, inputs, results);
}

tn_status tn_emit_folded(tn_rewriter *rw, const tn_node *node, int64_t limit, tn_pool *pool,
                         tn_value **results) {
  tn_ints elements;
  bool is_known = node->output_count == 1 && node->op->kind != TN_OP_DIRECTS &&
                  tn_info_elements(&tn_node_output(node)->info, &elements) &&
                  tn_ints_are_known(&elements);
  if (!is_known && !is_worth_folding(node, limit)) return NULL;
  tn_tensor tensors[TN_HOST_OUTPUTS] = {0};
  tn_status status = evaluate(node, pool, tensors);
  for (int i = 0; i < TN_HOST_OUTPUTS; i++) {
    if (!status && i < node->output_count)
      results[i] = tn_rewriter_constant(rw, tensors[i]);
    else
      tn_tensor_release(&tensors[i]);
  }
  return tn_status_recode(status, TN_INVALID_ARGUMENT, TN_INVALID_FORMAT);
}

tn_status tn_emit_adopt_shapes(tn_rewriter *rw, tn_node *node, tn_value *const *results) {
  node->is_composite = true;
  for (int i = 0; i < node->output_count; i++) {
    tn_infer in = {.region = &rw->graph->region, .out = &node->outputs[i]->info};
    *in.out = results[i]->info;
    in.out->constant = NULL;
    tn_ints elements;
    if (tn_info_elements(&results[i]->info, &elements)) TN_TRY(tn_infer_carry(&in, &elements));
  }
  return NULL;
}

// Gives a composite node its outputs' shapes, from an expansion that nothing will use.
static tn_status expand_for_shapes(tn_rewriter *rw, tn_node *node, tn_value **results) {
  rw->stays_standard = false;
  tn_status status = node->op->expand(rw, node, results);
  rw->stays_standard = true;
  if (!status && !rw->failure && *results) status = tn_emit_adopt_shapes(rw, node, results);
  *results = NULL;
  return status;
}

// Infers the node, and gives what stands for its outputs. A node that was expanded or folded stays
// in the graph until it is found to be unused.
static tn_status resolve(tn_rewriter *rw, tn_node *node, tn_value **outputs) {
  enum { FOLDED_AT_ONCE = 4096 };
  TN_TRY(tn_node_check(node));
  TN_TRY(tn_infer_rule(rw, node));
  tn_value **results;
  TN_TRY(TN_ALLOC(results, (size_t)tn_max(tn_node_result_count(node), TN_HOST_OUTPUTS)));
  tn_status status = NULL;
  if (node->op->expand)
    status = rw->stays_standard ? expand_for_shapes(rw, node, results)
                                : node->op->expand(rw, node, results);
  if (!status && !rw->failure && !*results)
    status = tn_emit_folded(rw, node, FOLDED_AT_ONCE, NULL, results);
  memcpy(outputs, *results ? results : node->outputs, (size_t)node->output_count * sizeof *outputs);
  tn_free(results);
  return status;
}

static void finish(tn_rewriter *rw, tn_node *node, const tn_op *op, tn_value **outputs,
                   int output_count) {
  if (node && op && !rw->failure) {
    node->op = op;
    // For messages, which should not name an operator that the model's author never heard of.
    node->op_type = op->is_internal ? rw->node->op_type : op->name;
    tn_status status = resolve(rw, node, outputs);
    rw->failure = tn_status_first(rw->failure, status);
  }
  if (rw->failure) memset(outputs, 0, (size_t)output_count * sizeof *outputs);
}

static tn_status keep_attributes(tn_region *region, const tn_attribute *given, tn_node *node) {
  tn_attribute *kept;
  if (!given) return NULL;
  while (given[node->attribute_count].name) node->attribute_count++;
  TN_TRY(TN_REGION_ALLOC(region, kept, (size_t)node->attribute_count));
  node->attributes = kept;
  for (int i = 0; i < node->attribute_count; i++) {
    kept[i] = given[i];
    if (!given[i].ints && !given[i].floats) continue;
    int64_t *copy;
    TN_TRY(TN_REGION_ALLOC(region, copy, given[i].count));
    if (given[i].ints) kept[i].ints = memcpy(copy, given[i].ints, given[i].count * sizeof *copy);
    if (given[i].floats)
      kept[i].floats = memcpy(copy, given[i].floats, given[i].count * sizeof(float));
  }
  return NULL;
}

void tn_emit_many(tn_rewriter *rw, const char *op_type, const tn_attribute *attributes,
                  tn_value *const *inputs, int count, tn_value **outputs, int output_count) {
  int64_t opset = rw->stays_standard ? rw->graph->opset : TN_NEWEST_OPSET;
  const tn_op *op = tn_op_find(op_type, opset);
  if (!op && !rw->failure) rw->failure = tn_error(TN_INTERNAL, "there is no operator %s", op_type);
  while (count && !inputs[count - 1]) count--;
  tn_node *node = tn_rewriter_node(rw, inputs, count, output_count);
  if (node) {
    node->opset = opset;
    rw->failure = keep_attributes(&rw->graph->region, attributes, node);
  }
  finish(rw, node, op, outputs, output_count);
}

tn_value *tn_emit(tn_rewriter *rw, const char *op_type, const tn_attribute *attributes,
                  tn_value *const *inputs, int count) {
  tn_value *output = NULL;
  tn_emit_many(rw, op_type, attributes, inputs, count, &output, 1);
  return output;
}

tn_value *tn_emit_like(tn_rewriter *rw, const tn_node *like, const tn_op *op,
                       tn_value *const *inputs, int count) {
  tn_value *output = NULL;
  while (count && !inputs[count - 1]) count--;
  tn_node *node = tn_rewriter_node(rw, inputs, count, 1);
  if (node) {
    node->name = tn_node_label(like);
    tn_node_keep(node, like->keeps);
    node->opset = like->opset;
    node->attributes = like->attributes;
    node->attribute_count = like->attribute_count;
  }
  finish(rw, node, op ? op : like->op, &output, 1);
  return output;
}

static tn_value *emit_zeros(tn_rewriter *rw, tn_type type, const tn_shape *shape) {
  tn_tensor tensor = {0};
  if (!rw->failure) rw->failure = tn_tensor_create(type, shape, &tensor);
  return tn_rewriter_constant(rw, tensor);
}

tn_value *tn_emit_scalar(tn_rewriter *rw, tn_type type, double value) {
  tn_value *scalar = emit_zeros(rw, type, &(tn_shape){0});
  if (scalar) tn_put_real(type, scalar->tensor.data, 0, value);
  return scalar;
}

tn_value *tn_emit_scalar_like(tn_rewriter *rw, const tn_value *like, double value) {
  return like ? tn_emit_scalar(rw, like->info.type, value) : NULL;
}

tn_value *tn_emit_ints(tn_rewriter *rw, const int64_t *values, int count) {
  tn_value *vector = emit_zeros(rw, TN_INT64, &(tn_shape){1, {count}});
  if (vector && count) memcpy(vector->tensor.data, values, vector->tensor.bytes);
  return vector;
}

tn_value *tn_emit_cast(tn_rewriter *rw, tn_value *x, tn_type type) {
  if (!x || x->info.type == type) return x;
  return TN_EMIT_WITH(rw, "Cast", TN_ATTRIBUTES(TN_INT("to", type)), x);
}

tn_value *tn_emit_in_shape(tn_rewriter *rw, tn_value *x, tn_value *shape) {
  return TN_EMIT_WITH(rw, "Reshape", TN_ATTRIBUTES(TN_INT("allowzero", 1)), x, shape);
}

tn_value *tn_emit_column(tn_rewriter *rw, tn_value *x, int rank) {
  int64_t shape[TN_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) shape[axis] = axis ? 1 : -1;
  return TN_EMIT(rw, "Reshape", x, tn_emit_ints(rw, shape, rank));
}

tn_value *tn_emit_sizes(tn_rewriter *rw, tn_value *x, int first, int end) {
  return TN_EMIT_WITH(rw, "Shape", TN_ATTRIBUTES(TN_INT("start", first), TN_INT("end", end)), x);
}

tn_value *tn_emit_transpose(tn_rewriter *rw, tn_value *x, const int64_t *perm) {
  if (!x) return NULL;
  return TN_EMIT_WITH(rw, "Transpose", TN_ATTRIBUTES(TN_INTS("perm", perm, x->info.rank)), x);
}
