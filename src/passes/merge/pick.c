// A classifier reads one token of a transformer's last block. This picks it out before the layers
// that treat each token alone, which then have no others to compute.
#include "ops/nn/standardize.kernel.h"
#include "ops/tensor/index.kernel.h"
#include "passes/merge/cone.h"

static int axis_of(const tn_node *gather) { return ((const tn_axis_params *)gather->params)->axis; }

static bool has_tokens(const tn_node *gather, const tn_value *value) {
  const tn_info *whole = &tn_node_input(gather, 0)->info;
  return value->info.rank == whole->rank && !value->info.constant &&
         tn_dim_same(value->info.dims[axis_of(gather)], whole->dims[axis_of(gather)]);
}

static bool treats_tokens_alone(const tn_node *gather, const tn_node *node) {
  const tn_value *output = tn_node_output(node);
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *input = tn_node_input(node, i);
    if (!input || (has_tokens(gather, input) && (!i || node->op->scalar))) continue;
    bool is_weights = node->op == &tn_op_matmul && i;
    if (!input->info.constant || (is_weights ? input->info.rank != 2 : input->info.rank > 1))
      return false;
  }
  if (!has_tokens(gather, output)) return false;
  if (node->op == &tn_op_standardize)
    return ((const tn_standardize_params *)node->params)->axes == 1u << (output->info.rank - 1);
  return node->op->scalar || node->op == &tn_op_matmul;
}

// `picked` has the results so far, by their nodes' places in the cone.
static tn_value *emit_on_token(tn_rewriter *rw, const tn_cone *cone, tn_value *const *picked,
                               const tn_node *node) {
  const tn_node *gather = cone->nodes[0];
  tn_value *inputs[TN_KERNEL_INPUTS] = {0};
  for (int i = 0; i < node->input_count; i++) {
    tn_value *input = inputs[i] = tn_node_input(node, i);
    if (!input || !has_tokens(gather, input)) continue;
    int at = tn_cone_find(cone, input->producer);
    inputs[i] = at >= 0 ? picked[at]
                        : tn_emit_like(rw, gather, NULL,
                                       (tn_value *[]){input, tn_node_input(gather, 1)}, 2);
  }
  return tn_emit_like(rw, node, NULL, inputs, node->input_count);
}

tn_status tn_merge_picked_token(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_gather || node->keeps) return NULL;
  const tn_info *x = &tn_node_input(node, 0)->info, *index = &tn_node_input(node, 1)->info;
  if (!index->constant || index->rank || x->rank < 3 || axis_of(node) == x->rank - 1) return NULL;
  tn_cone cone;
  tn_cone_grow(&cone, node, treats_tokens_alone);
  bool saves = false;
  for (int n = 1; n < cone.count; n++) saves |= !cone.nodes[n]->op->scalar;
  if (!saves) return NULL;
  tn_value *picked[TN_MOST_IN_CONE] = {0};
  for (int n = cone.count; --n;) picked[n] = emit_on_token(rw, &cone, picked, cone.nodes[n]);
  tn_rewriter_replace(rw, picked[1]);
  return NULL;
}
