// Moves elementwise work from after a Transpose to before it, where it joins the epilogue of a
// product: f(transpose(y), z) -> transpose(f(y, untranspose(z))). The new transposes are views.
#include "ops/program_limits.h"
#include "ops/tensor/reshape.kernel.h"
#include "passes/merge/rules.h"

// Whether a program that follows `value` could be attached to a product.
static bool ends_product(const tn_value *value) {
  for (int depth = 0; depth < TN_MAX_INSTRUCTIONS; depth++) {
    const tn_node *node = value->producer;
    if (!node || !tn_value_sole_user(value)) return false;
    if (!node->op->scalar) return node->op->convolves || node->op == &tn_op_matmul;
    // Constants aside, the first input is usually the running value.
    value = tn_node_input(node, node->input_count > 1 && tn_node_input(node, 0)->info.constant);
    if (!value) return false;
  }
  return false;
}

static const tn_node *transpose_before(const tn_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *input = tn_node_input(node, i);
    const tn_node *transpose = input ? tn_value_producer_if(input, &tn_op_transpose) : NULL;
    if (transpose && tn_value_sole_user(input) == node &&
        tn_info_same_shape(&input->info, &tn_node_output(node)->info) &&
        ends_product(tn_node_input(transpose, 0)))
      return transpose;
  }
  return NULL;
}

// Any other would need a step to give it the full rank, or be read across its rows.
static bool can_turn(const tn_value *value, int rank) {
  enum { SMALL = 4096 };
  if (!value) return true;
  return value->info.constant ? tn_info_count(&value->info) <= SMALL : value->info.rank == rank;
}

static tn_value *emit_turned(tn_rewriter *rw, tn_value *value, const tn_node *transpose) {
  if (!value || !value->info.rank) return value;
  if (value->producer == transpose) return tn_node_input(transpose, 0);
  const tn_transpose_params *p = transpose->params;
  int rank = tn_node_output(transpose)->info.rank;
  int64_t perm[TN_MAX_RANK], dims[TN_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    perm[axis] = p->target[axis];
    dims[axis] = tn_info_aligned_dim(&value->info, rank, axis).value;
  }
  if (value->info.rank < rank) value = tn_emit_in_shape(rw, value, tn_emit_ints(rw, dims, rank));
  return tn_emit_transpose(rw, value, perm);
}

tn_status tn_merge_past_transpose(tn_rewriter *rw, tn_node *node) {
  const tn_node *transpose = node->op->scalar ? transpose_before(node) : NULL;
  if (!transpose) return NULL;
  for (int i = 0; i < node->input_count; i++)
    if (!can_turn(tn_node_input(node, i), tn_node_output(node)->info.rank)) return NULL;
  tn_value *inputs[TN_MAX_ARGUMENTS];
  for (int i = 0; i < node->input_count; i++)
    inputs[i] = emit_turned(rw, tn_node_input(node, i), transpose);
  tn_value *result = tn_emit_like(rw, node, NULL, inputs, node->input_count);
  tn_rewriter_replace(rw, tn_emit_like(rw, transpose, NULL, &result, 1));
  return NULL;
}
