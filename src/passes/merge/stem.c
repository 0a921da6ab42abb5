// A picture has too few channels for the kernels of other convolutions, and converting it for them
// costs as much as the convolution should. A Stem reads it as it is.
#include "ops/image/stem.h"

#include "passes/keep.h"
#include "passes/merge/layers.h"

static bool multiplies_halves(const tn_abilities *abilities, tn_type type) {
  return abilities->has_tensor_cores &&
         (type == TN_FLOAT32 ? abilities->float32_as : type) == TN_FLOAT16;
}

// Conv(x) -> Stem(x)
tn_status tn_merge_stem(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_conv || node->keeps) return NULL;
  const tn_info *x = &tn_node_input(node, 0)->info;
  const tn_tensor *weights = tn_node_input(node, 1)->info.constant;
  const tn_value *bias = tn_node_input(node, 2);
  if (x->rank != 4 || x->constant || !multiplies_halves(tn_merge_abilities(rw), x->type) ||
      !weights || !weights->bytes || (bias && !bias->info.constant))
    return NULL;
  // One tap is a matrix product, most often on a few pooled features.
  const int64_t *dims = weights->shape.dims;
  if (dims[1] > TN_STEM_CHANNELS || dims[2] * dims[3] == 1 || !tn_stem_takes(node->params, NULL))
    return NULL;
  tn_rewriter_replace(rw, tn_emit_stem(rw, node, NULL));
  return NULL;
}

// Whether the node is one function of its first input for all elements, which never decreases and
// leaves a NaN a NaN.
static bool commutes_with_max(const tn_node *node) {
  for (int i = 1; i < node->input_count; i++) {
    const tn_value *bound = tn_node_input(node, i);
    if (bound && (!bound->info.constant || bound->info.rank)) return false;
  }
  if (TN_OP_IS(node->op, &tn_op_leaky_relu, &tn_op_elu)) return tn_node_float(node, "alpha", 1) > 0;
  return TN_OP_IS(node->op, &tn_op_relu, &tn_op_clip, &tn_op_sigmoid, &tn_op_tanh);
}

// A window with nothing but padding gives minus infinity, which an activation would change.
static bool has_no_empty_window(const tn_window *pool) {
  for (int i = 0; i < 2; i++)
    if (tn_max(pool->pads_before[i], pool->pads_after[i]) >= pool->taps[i]) return false;
  return true;
}

// MaxPool(f(Stem(x))) -> f(Stem(x, pool)), which leaves f an ordinary epilogue, on fewer elements.
tn_status tn_merge_stem_pool(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_max_pool || node->keeps) return NULL;
  const tn_node *stem = tn_private_producer(tn_node_input(node, 0), NULL, node), *activation = NULL;
  if (stem && commutes_with_max(stem)) {
    activation = stem;
    stem = tn_private_producer(tn_node_input(activation, 0), NULL, activation);
  }
  if (!stem || stem->op != &tn_op_stem || tn_stem_has_pool(stem) ||
      !tn_stem_takes(stem->params, node->params) || !has_no_empty_window(node->params))
    return NULL;
  tn_value *result = tn_emit_stem(rw, stem, node);
  if (activation) {
    tn_value *inputs[] = {result, tn_node_input(activation, 1), tn_node_input(activation, 2)};
    result = tn_emit_like(rw, activation, NULL, inputs, TN_COUNT(inputs));
  }
  tn_rewriter_replace(rw, result);
  return NULL;
}
