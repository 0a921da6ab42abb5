// Moves a residual to the near side of a Transpose, where a matrix product can add it:
// transpose(y) + x becomes transpose(y + transpose back(x)), and both transposes are views.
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

tn_status tn_merge_transposed_residual(tn_rewriter *rw, tn_node *node) {
  for (int side = 0; node->op == &tn_op_add && side < 2; side++) {
    tn_value *turned = tn_node_input(node, side), *x = tn_node_input(node, !side);
    const tn_node *transpose = tn_value_producer_if(turned, &tn_op_transpose);
    if (!transpose || tn_value_sole_user(turned) != node || turned == x ||
        !tn_info_same_shape(&turned->info, &x->info) ||
        !ends_product(tn_node_input(transpose, 0)) || ends_product(x))
      continue;
    int64_t back[TN_MAX_RANK];
    for (int axis = 0; axis < x->info.rank; axis++)
      back[axis] = ((const tn_transpose_params *)transpose->params)->target[axis];
    tn_value *sum = TN_EMIT(rw, "Add", tn_node_input(transpose, 0), tn_emit_transpose(rw, x, back));
    tn_rewriter_replace(rw, tn_emit_like(rw, transpose, NULL, &sum, 1));
    break;
  }
  return NULL;
}
