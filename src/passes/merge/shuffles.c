// Makes one Gather of the reshapes, transposes, slices and concatenations that only move whole
// tokens about, as those do that roll a picture and cut it into windows.
#include "ops/call.h"
#include "ops/infer.h"
#include "ops/tensor/index.kernel.h"
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/slice.kernel.h"
#include "passes/keep.h"
#include "passes/merge/cone.h"
#include "passes/merge/layers.h"
#include "passes/merge/sizes.h"

enum { NARROWEST = 8, MOST_TOKENS = 1 << 18, HIGHEST_TUNED_RANK = 5 };

typedef struct {
  tn_cone cone;
  tn_algebra *algebra;
  tn_dim batch;  // A factor of every first axis. All samples move alike.
  tn_value *source;
  int64_t width;  // Of a token.
} shuffle;

// It leaves the first axis and the last as they are, unless it reshapes or joins them.
static bool moves_tokens(const tn_node *root, const tn_node *node) {
  (void)root;
  const tn_info *y = &tn_node_output(node)->info;
  if (y->rank < 2 || node->op->kind == TN_OP_RESHAPES) return y->rank >= 2;
  if (node->op == &tn_op_concat) return ((const tn_axis_params *)node->params)->axis > 0;
  int last = y->rank - 1;
  if (node->op->kind == TN_OP_TRANSPOSES) {
    const int *target = ((const tn_transpose_params *)node->params)->target;
    return !target[0] && target[last] == last;
  }
  if (!tn_node_is_slice(node)) return false;
  const tn_slice_params *p = node->params;
  const tn_info *x = &tn_node_input(node, 0)->info;
  return p->steps[0] == 1 && p->steps[last] == 1 && tn_dim_same(x->dims[0], y->dims[0]) &&
         tn_dim_same(x->dims[last], y->dims[last]);
}

// That of one sample. Its rank is 0 unless it is known, and has whole tokens along its last axis.
static tn_shape sample_shape(const shuffle *s, const tn_value *value) {
  tn_info sample = value->info;
  if (sample.rank < 2 || !tn_dim_divide_exactly(s->algebra, sample.dims[0], s->batch, sample.dims))
    return (tn_shape){0};
  int64_t count = tn_info_count(&sample);
  bool fits = count > 0 && count / s->width <= MOST_TOKENS &&
              sample.dims[sample.rank - 1].value % s->width == 0;
  return fits ? tn_info_shape(&sample) : (tn_shape){0};
}

static int inputs_moved_by(const tn_node *node) {
  return node->op == &tn_op_concat ? node->input_count : 1;
}

static bool find_source(shuffle *s) {
  for (int n = 0; n < s->cone.count; n++) {
    for (int i = 0; i < inputs_moved_by(s->cone.nodes[n]); i++) {
      tn_value *input = tn_node_input(s->cone.nodes[n], i);
      if (tn_cone_find(&s->cone, input->producer) >= 0) continue;
      if (s->source && s->source != input) return false;
      s->source = input;
    }
  }
  const tn_info *x = &s->source->info;
  s->width = x->rank && tn_dim_known(x->dims[x->rank - 1]) ? x->dims[x->rank - 1].value : 0;
  for (int n = 0; n < s->cone.count; n++) {
    tn_dim last = tn_info_aligned_dim(&tn_node_output(s->cone.nodes[n])->info, 1, 0);
    s->width = tn_min(s->width, last.value);
  }
  return s->width >= NARROWEST;
}

static bool has_sample_shapes(const shuffle *s) {
  for (int n = 0; n < s->cone.count; n++)
    if (!sample_shape(s, tn_node_output(s->cone.nodes[n])).rank) return false;
  return sample_shape(s, s->source).rank;
}

static bool borders_on_tokens(const shuffle *s) {
  tn_dense_layer layer;
  const tn_node *reader = tn_value_sole_user(tn_node_output(s->cone.nodes[0]));
  return tn_value_producer_if(s->source, &tn_op_standardize) ||
         (reader && TN_OP_IS(reader->op, &tn_op_standardize, &tn_op_matmul)) ||
         (tn_match_dense_layer(s->source, &layer) && layer.product->op == &tn_op_matmul);
}

// It must save a general kernel, or else a step where the last axis is known to lie innermost.
static bool pays(const shuffle *s) {
  int moves = 0;
  for (int n = 0; n < s->cone.count; n++) {
    const tn_node *node = s->cone.nodes[n];
    if (node->op->kind == TN_OP_RESHAPES) continue;
    if (tn_node_output(node)->info.rank > HIGHEST_TUNED_RANK) return true;
    moves++;
  }
  return moves > 1 && borders_on_tokens(s);
}

// Moves an element's index from a node's output to the input that it comes from.
static const tn_value *trace_index(const tn_node *node, tn_index *at) {
  const tn_value *x = tn_node_input(node, 0);
  tn_index to = *at;
  if (node->op == &tn_op_concat) {
    int axis = ((const tn_axis_params *)node->params)->axis;
    for (int i = 1; at->axis[axis] >= x->info.dims[axis].value; x = tn_node_input(node, i++))
      at->axis[axis] -= x->info.dims[axis].value;
    return x;
  }
  const tn_transpose_params *turn = node->params;
  const tn_slice_params *cut = node->params;
  for (int axis = 0; axis < x->info.rank; axis++)
    at->axis[axis] = node->op->kind == TN_OP_TRANSPOSES
                         ? to.axis[turn->target[axis]]
                         : cut->starts[axis] + to.axis[axis] * cut->steps[axis];
  return x;
}

// Gives each token of a node's output the source's. `tables` has those of the nodes before it.
static void fill_table(const shuffle *s, int n, const tn_tensor *tables) {
  const tn_node *node = s->cone.nodes[n];
  tn_shape shape = sample_shape(s, tn_node_output(node));
  int order[TN_MAX_RANK];
  for (int axis = 0; axis < shape.rank; axis++) order[axis] = axis;
  for (int64_t token = 0; token < tn_shape_count(&shape) / s->width; token++) {
    const tn_value *x = tn_node_input(node, 0);
    int64_t from = token;
    if (node->op->kind != TN_OP_RESHAPES) {
      tn_index at = tn_index_of(&shape, order, token * s->width);
      x = trace_index(node, &at);
      from = at.axis[0];
      for (int axis = 1; axis < shape.rank; axis++)
        from = from * x->info.dims[axis].value + at.axis[axis];
      from /= s->width;
    }
    int before = tn_cone_find(&s->cone, x->producer);
    ((int32_t *)tables[n].data)[token] =
        before < 0 ? (int32_t)from : ((const int32_t *)tables[before].data)[from];
  }
}

// In the shape of the result's middle axes if that can be, so that no reshape has to follow.
static tn_value *emit_table(tn_rewriter *rw, const shuffle *s) {
  tn_tensor tables[TN_MOST_IN_CONE] = {0};
  tn_shape result = {0};
  for (int n = s->cone.count; n-- && !rw->failure;) {
    result = sample_shape(s, tn_node_output(s->cone.nodes[n]));
    rw->failure = tn_tensor_create(TN_INT32, &(tn_shape){1, {tn_shape_count(&result) / s->width}},
                                   &tables[n]);
    if (!rw->failure) fill_table(s, n, tables);
  }
  for (int n = 1; n < s->cone.count; n++) tn_tensor_release(&tables[n]);
  if (result.dims[0] == 1 && result.dims[result.rank - 1] == s->width &&
      result.rank <= HIGHEST_TUNED_RANK) {
    tables->shape.rank = result.rank - 2;
    memcpy(tables->shape.dims, result.dims + 1, (size_t)tables->shape.rank * sizeof(int64_t));
  }
  return tn_rewriter_constant(rw, *tables);
}

static bool is_moved_on(const tn_value *value) {
  TN_EACH_USE(use, value) {
    if (!moves_tokens(NULL, use->node)) return false;
  }
  return !value->is_output;
}

tn_status tn_merge_shuffled_rows(tn_rewriter *rw, tn_node *node) {
  const tn_value *output = tn_node_output(node);
  if (!tn_is_real(output->info.type) || node->keeps || !rw->graph->inputs.count ||
      !moves_tokens(node, node) || is_moved_on(output))
    return NULL;
  const tn_info *first = &rw->graph->inputs.items[0]->info;
  shuffle s = {.algebra = &rw->graph->algebra,
               .batch = first->rank ? first->dims[0] : tn_dim_of(1)};
  tn_cone_grow(&s.cone, node, moves_tokens);
  if (!find_source(&s) || !pays(&s)) return NULL;
  if (!has_sample_shapes(&s)) s.batch = tn_dim_of(1);
  if (!has_sample_shapes(&s)) return NULL;
  tn_shape sample = sample_shape(&s, s.source);
  tn_info tokens =
      TN_INFO(0, s.batch, tn_dim_of(tn_shape_count(&sample) / s.width), tn_dim_of(s.width));
  tn_value *moved = TN_EMIT_WITH(rw, "Gather", TN_ATTRIBUTES(TN_INT("axis", 1)),
                                 tn_emit_reshaped(rw, s.source, &tokens), emit_table(rw, &s));
  tn_rewriter_replace(rw, tn_emit_reshaped(rw, moved, &output->info));
  return NULL;
}
