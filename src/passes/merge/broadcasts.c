// Leaves it to an elementwise operator to repeat an operand that was expanded for it. That includes
// embeddings of expanded indices, which is how a model without token types gets its zeros.
#include "ops/tensor/index.kernel.h"
#include "passes/merge/rules.h"

// Whether `other` alone gives the result each size that `small` lacks.
static bool supplies_sizes(const tn_info *other, const tn_info *small, int kept_axes,
                           const tn_info *result) {
  for (int axis = 0; axis < result->rank - kept_axes; axis++) {
    tn_dim size = result->dims[axis];
    if (!tn_dim_same(tn_info_aligned_dim(small, result->rank - kept_axes, axis), size) &&
        !tn_dim_same(other->dims[axis], size))
      return false;
  }
  return true;
}

tn_status tn_merge_expanded_operand(tn_rewriter *rw, tn_node *node) {
  const tn_info *result = &tn_node_output(node)->info;
  for (int side = 0; node->op->scalar && node->input_count == 2 && side < 2; side++) {
    tn_value *inputs[] = {tn_node_input(node, 0), tn_node_input(node, 1)}, *x = inputs[side];
    const tn_node *lookup = tn_value_producer_if(x, &tn_op_gather);
    if (lookup && !((const tn_axis_params *)lookup->params)->axis) x = tn_node_input(lookup, 1);
    if (!tn_value_producer_if(x, &tn_op_expand) || inputs[!side]->info.rank != result->rank) continue;
    tn_value *small = tn_node_input(x->producer, 0);
    if (!supplies_sizes(&inputs[!side]->info, &small->info, inputs[side]->info.rank - x->info.rank,
                        result))
      continue;
    inputs[side] =
        lookup ? tn_emit_like(rw, lookup, NULL, (tn_value *[]){tn_node_input(lookup, 0), small}, 2)
               : small;
    if (!rw->failure) tn_rewriter_set_inputs(rw, inputs, 2);
    break;
  }
  return NULL;
}
