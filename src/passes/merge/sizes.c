#include "passes/merge/sizes.h"

#include "ops/infer.h"

enum { SEARCHED_INPUTS = 16, MOST_FACTORS = 4 };

typedef struct {
  tn_dim rest;
  int count;
  struct {
    tn_value *value;
    int axis;
  } axes[MOST_FACTORS];
} factors;

static void take_axes(tn_algebra *algebra, tn_value *value, factors *f) {
  for (int axis = 0; axis < value->info.rank; axis++) {
    tn_dim dim = value->info.dims[axis];
    while (!tn_dim_known(dim) && f->count < MOST_FACTORS &&
           tn_dim_divide_exactly(algebra, f->rest, dim, &f->rest)) {
      f->axes[f->count].value = value;
      f->axes[f->count++].axis = axis;
    }
  }
}

static factors factors_of(tn_graph *graph, tn_dim dim, tn_value *near) {
  factors f = {dim};
  for (size_t i = 0; i < graph->inputs.count && i < SEARCHED_INPUTS; i++)
    take_axes(&graph->algebra, graph->inputs.items[i], &f);
  if (near) take_axes(&graph->algebra, near, &f);
  return f;
}

bool tn_can_emit_shape(tn_rewriter *rw, const tn_info *shape, tn_value *near) {
  for (int axis = 0; axis < shape->rank; axis++)
    if (!tn_dim_known(factors_of(rw->graph, shape->dims[axis], near).rest)) return false;
  return shape->rank > 0;
}

static tn_value *emit_size(tn_rewriter *rw, tn_dim dim, tn_value *near) {
  factors f = factors_of(rw->graph, dim, near);
  tn_value *size = f.count && f.rest.value == 1 ? NULL : TN_EMIT_INTS(rw, f.rest.value);
  for (int i = 0; i < f.count; i++) {
    tn_value *axis = tn_emit_sizes(rw, f.axes[i].value, f.axes[i].axis, f.axes[i].axis + 1);
    size = size ? TN_EMIT(rw, "Mul", size, axis) : axis;
  }
  return size;
}

static tn_value *emit_shape(tn_rewriter *rw, const tn_info *shape, tn_value *near) {
  tn_value *sizes[TN_MAX_RANK];
  for (int axis = 0; axis < shape->rank; axis++)
    sizes[axis] = emit_size(rw, shape->dims[axis], near);
  return tn_emit(rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", 0)), sizes, shape->rank);
}

tn_value *tn_emit_reshaped(tn_rewriter *rw, tn_value *x, const tn_info *shape) {
  if (!x || tn_info_same_shape(&x->info, shape)) return x;
  return tn_emit_in_shape(rw, x, emit_shape(rw, shape, x));
}

// An exporter measures whatever tensor is at hand, which then has a second reader, and must stay.
tn_status tn_merge_sizes(tn_rewriter *rw, tn_node *node) {
  tn_ints sizes;
  if (node->op != &tn_op_shape || tn_node_input(node, 0)->is_input ||
      !tn_info_elements(&tn_node_output(node)->info, &sizes))
    return NULL;
  tn_info shape = {.rank = sizes.count};
  memcpy(shape.dims, sizes.items, sizeof shape.dims);
  if (tn_can_emit_shape(rw, &shape, NULL)) tn_rewriter_replace(rw, emit_shape(rw, &shape, NULL));
  return NULL;
}
