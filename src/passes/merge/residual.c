// Moves a residual to the near side of a Transpose, where a matrix product can add it:
// transpose(y) + x becomes transpose(y + transpose back(x)), and both transposes are views. A
// small constant factor or addend before the residual moves likewise.
#include "ops/tensor/reshape.kernel.h"
#include "passes/merge/rules.h"

// Whether a value comes from a MatMul through nothing but its own biases and scales.
static bool ends_product(const tn_value *value) {
  enum { LONGEST_TAIL = 4 };
  for (int i = 0; i < LONGEST_TAIL && value->producer && tn_value_sole_user(value); i++) {
    const tn_node *node = value->producer;
    if (node->op != &tn_op_add && node->op != &tn_op_mul) return node->op == &tn_op_matmul;
    value = tn_node_input(node, tn_node_input(node, 0)->info.constant ? 1 : 0);
  }
  return false;
}

// Its reshape and transpose are then folded.
static bool is_small_constant(const tn_info *x) {
  enum { MOST_ELEMENTS = 4096 };
  return x->constant && tn_info_count(x) <= MOST_ELEMENTS;
}

static tn_value *emit_turned_back(tn_rewriter *rw, tn_value *x, const tn_node *transpose) {
  int rank = tn_node_output(transpose)->info.rank;
  int64_t back[TN_MAX_RANK], dims[TN_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    back[axis] = ((const tn_transpose_params *)transpose->params)->target[axis];
    dims[axis] = tn_info_aligned_dim(&x->info, rank, axis).value;
  }
  if (x->info.rank < rank) x = tn_emit_in_shape(rw, x, tn_emit_ints(rw, dims, rank));
  return tn_emit_transpose(rw, x, back);
}

tn_status tn_merge_transposed_residual(tn_rewriter *rw, tn_node *node) {
  for (int side = 0; (node->op == &tn_op_add || node->op == &tn_op_mul) && side < 2; side++) {
    tn_value *turned = tn_node_input(node, side), *x = tn_node_input(node, !side);
    const tn_node *transpose = tn_value_producer_if(turned, &tn_op_transpose);
    bool is_residual = node->op == &tn_op_add && tn_info_same_shape(&turned->info, &x->info);
    if (!transpose || tn_value_sole_user(turned) != node || turned == x ||
        !(is_residual || is_small_constant(&x->info)) ||
        !tn_info_same_shape(&turned->info, &tn_node_output(node)->info) ||
        !ends_product(tn_node_input(transpose, 0)) || ends_product(x))
      continue;
    tn_value *y = TN_EMIT(rw, node->op->name, tn_node_input(transpose, 0),
                          emit_turned_back(rw, x, transpose));
    tn_rewriter_replace(rw, tn_emit_like(rw, transpose, NULL, &y, 1));
    break;
  }
  return NULL;
}
