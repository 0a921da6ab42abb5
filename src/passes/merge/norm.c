// Makes one step of a layer norm or an RMS norm along one axis: from what lowering leaves of those
// operators, or from what an exporter split them into.
#include "ops/nn/standardize.kernel.h"
#include "ops/reduce/reduce.kernel.h"
#include "passes/merge/layers.h"

// A longer row no longer fits the registers of one block, and separate steps then do better.
enum { LONGEST_ROW = 8192, HIGHEST_RANK = 5 };
static const unsigned TYPES = 1 << TN_FLOAT32 | 1 << TN_FLOAT16;

// The x of ReduceMean(x), if that keeps its axes.
static tn_value *averaged(const tn_value *mean, tn_axes *out_axes) {
  const tn_node *node = tn_value_producer_if(mean, &tn_op_reduce_mean);
  const tn_reduce_params *p = node ? node->params : NULL;
  *out_axes = p ? p->axes : 0;
  return p && p->keeps_axes ? tn_node_input(node, 0) : NULL;
}

static bool is_square(const tn_value *square, const tn_value *x) {
  const tn_node *node = square ? square->producer : NULL;
  if (!node || tn_node_input(node, 0) != x) return false;
  if (node->op == &tn_op_pow) return tn_single_number(tn_node_input(node, 1), x) == 2;
  return node->op == &tn_op_mul && tn_node_input(node, 1) == x;
}

// The x of x - mean(x), over these axes.
static tn_value *uncentred(const tn_value *centred, tn_axes axes) {
  const tn_node *sub = tn_value_producer_if(centred, &tn_op_sub);
  tn_axes own;
  tn_value *x = sub ? averaged(tn_node_input(sub, 1), &own) : NULL;
  return x && x == tn_node_input(sub, 0) && own == axes ? x : NULL;
}

// Some exporters take the mean off twice, once for the variance and once for the result.
static bool are_alike(const tn_value *a, const tn_value *b, tn_axes axes) {
  return a == b || (uncentred(a, axes) && uncentred(a, axes) == uncentred(b, axes));
}

// Whether `deviation` is sqrt(mean(y * y) + epsilon).
static bool is_deviation_of(const tn_value *deviation, const tn_value *y,
                            tn_deviation_params *out_params) {
  const tn_node *node = deviation->producer;
  if (node && node->op == &tn_op_row_deviation) {
    const tn_value *x = tn_node_input(node, 0), *mean = tn_node_input(node, 1);
    *out_params = *(const tn_deviation_params *)node->params;
    return mean ? uncentred(y, out_params->axes) == x && tn_node_input(y->producer, 1) == mean
                : y == x;
  }
  const tn_node *add = node && node->op == &tn_op_sqrt
                           ? tn_value_producer_if(tn_node_input(node, 0), &tn_op_add)
                           : NULL;
  if (!add) return false;
  int side = tn_node_input(add, 0)->info.constant != NULL;
  const tn_value *square = averaged(tn_node_input(add, side), &out_params->axes);
  out_params->epsilon = (float)tn_single_number(tn_node_input(add, 1 - side), y);
  if (!square || !square->producer || isnan(out_params->epsilon)) return false;
  const tn_value *squared = tn_node_input(square->producer, 0);
  return squared && is_square(square, squared) && are_alike(squared, y, out_params->axes);
}

// The d of 1 / d.
static const tn_value *inverted(const tn_value *value) {
  const tn_node *node = value->producer;
  if (node && node->op == &tn_op_reciprocal) return tn_node_input(node, 0);
  if (!node || node->op != &tn_op_div) return NULL;
  return tn_single_number(tn_node_input(node, 0), tn_node_input(node, 1)) == 1
             ? tn_node_input(node, 1)
             : NULL;
}

// The y of y / deviation(y), however that is written.
static tn_value *standardized(const tn_node *node, tn_deviation_params *out_params) {
  if (node->op != &tn_op_div && node->op != &tn_op_mul) return NULL;
  for (int side = 0; side < (node->op == &tn_op_mul ? 2 : 1); side++) {
    tn_value *y = tn_node_input(node, side);
    const tn_value *other = tn_node_input(node, 1 - side);
    const tn_value *deviation = node->op == &tn_op_mul ? inverted(other) : other;
    if (deviation && is_deviation_of(deviation, y, out_params)) return y;
  }
  return NULL;
}

// The axis of a set that has just one, or else -1.
static int sole_axis(tn_axes axes) {
  for (int axis = 0; axis < TN_MAX_RANK; axis++)
    if (axes == 1u << axis) return axis;
  return -1;
}

tn_status tn_merge_norm(tn_rewriter *rw, tn_node *node) {
  tn_deviation_params p;
  tn_value *y = standardized(node, &p);
  int axis = y ? sole_axis(p.axes) : -1;
  if (axis < 0 || !tn_type_in(y->info.type, TYPES) || y->info.rank > HIGHEST_RANK) return NULL;
  tn_dim length = y->info.dims[axis];
  if (!tn_dim_known(length) || length.value < 2 || length.value > LONGEST_ROW) return NULL;
  tn_value *x = uncentred(y, p.axes);
  tn_rewriter_replace(
      rw, TN_EMIT_WITH(rw, tn_op_standardize.name,
                       TN_ATTRIBUTES(TN_INT("axis", axis - y->info.rank),
                                     TN_INT("centres", x != NULL), TN_FLOAT("epsilon", p.epsilon)),
                       x ? x : y));
  return NULL;
}

static const tn_node *norm_only_for(tn_value *value, const tn_node *user) {
  return tn_value_sole_user(value) == user ? tn_value_producer_if(value, &tn_op_standardize) : NULL;
}

// Whether it is a constant with an element for each position in the norm's rows, and no more.
static bool lies_along_rows(const tn_info *vector, const tn_node *norm) {
  const tn_info *x = &tn_node_output(norm)->info;
  int axis = sole_axis(((const tn_standardize_params *)norm->params)->axes);
  return vector->constant && vector->rank <= x->rank &&
         tn_dim_is(x->dims[axis], tn_info_count(vector)) &&
         tn_dim_same(x->dims[axis], tn_info_aligned_dim(vector, x->rank, axis));
}

// norm(x) * scale -> norm(x, scale), and norm(x, scale) + bias -> norm(x, scale, bias).
tn_status tn_merge_norm_affine(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_mul && node->op != &tn_op_add) return NULL;
  int side = tn_node_input(node, 0)->info.constant != NULL, slot = node->op == &tn_op_mul ? 1 : 2;
  const tn_node *norm = norm_only_for(tn_node_input(node, side), node);
  tn_value *vector = tn_node_input(node, 1 - side);
  if (!norm || norm->input_count > slot || !lies_along_rows(&vector->info, norm)) return NULL;
  tn_value *inputs[3] = {tn_node_input(norm, 0), tn_node_input(norm, 1)};
  inputs[slot] = vector;
  tn_rewriter_replace(rw, tn_emit_like(rw, norm, NULL, inputs, 3));
  return NULL;
}

// The kernel computes in float32 anyway, so a norm of float16 needs no casts round it.
tn_status tn_merge_norm_casts(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_cast || tn_node_output(node)->info.type != TN_FLOAT16) return NULL;
  const tn_node *norm = norm_only_for(tn_node_input(node, 0), node);
  const tn_node *cast = norm ? tn_value_producer_if(tn_node_input(norm, 0), &tn_op_cast) : NULL;
  if (!cast || tn_node_input(cast, 0)->info.type != TN_FLOAT16) return NULL;
  tn_value *inputs[] = {tn_node_input(cast, 0), tn_node_input(norm, 1), tn_node_input(norm, 2)};
  tn_rewriter_replace(rw, tn_emit_like(rw, norm, NULL, inputs, 3));
  return NULL;
}
