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

static tn_value *emit_lookup(tn_rewriter *rw, const tn_node *like, tn_value *indices) {
  enum { MOST_FOLDED = 1 << 21 };
  int64_t *folded = &((tn_merging *)rw->context)->folded;
  tn_value *results[TN_HOST_OUTPUTS] = {
      tn_emit_like(rw, like, NULL, (tn_value *[]){tn_node_input(like, 0), indices}, 2)};
  if (rw->failure || !results[0]->producer) return *results;
  tn_status status = tn_emit_folded(rw, results[0]->producer, MOST_FOLDED - *folded, NULL, results);
  rw->failure = tn_status_first(rw->failure, status);
  if (!rw->failure && results[0]->info.constant) *folded += tn_info_count(&results[0]->info);
  return *results;
}

tn_status tn_merge_expanded_operand(tn_rewriter *rw, tn_node *node) {
  const tn_info *result = &tn_node_output(node)->info;
  for (int side = 0; node->op->scalar && node->input_count == 2 && side < 2; side++) {
    tn_value *inputs[] = {tn_node_input(node, 0), tn_node_input(node, 1)}, *x = inputs[side];
    const tn_node *lookup = tn_value_producer_if(x, &tn_op_gather);
    if (lookup && !((const tn_axis_params *)lookup->params)->axis) x = tn_node_input(lookup, 1);
    if (!tn_value_producer_if(x, &tn_op_expand) || inputs[!side]->info.rank != result->rank)
      continue;
    tn_value *small = tn_node_input(x->producer, 0);
    if (!supplies_sizes(&inputs[!side]->info, &small->info, inputs[side]->info.rank - x->info.rank,
                        result))
      continue;
    inputs[side] = lookup ? emit_lookup(rw, lookup, small) : small;
    if (!rw->failure) tn_rewriter_set_inputs(rw, inputs, 2);
    break;
  }
  return NULL;
}
