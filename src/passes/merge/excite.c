// mean over the pixels -> dense layer -> activation -> dense layer -> sigmoid, hard or not
#include "ops/image/excite.kernel.h"

#include "ops/reduce/reduce.kernel.h"
#include "passes/keep.h"
#include "passes/merge/layers.h"

// When n blocks share an image, each holds a hidden vector from all n, and the weights of its nth
// of the channels. The tactic can bring that sum of rows near to twice the root of the channels.
static bool fits_on_chip(const tn_abilities *abilities, const tn_dense_layer *squeeze) {
  enum { SPARE_ROWS = 16, SPARE_BYTES = 8192 };
  enum { MOST_WEIGHTS = 1 << 20 };  // Larger layers are worth the tensor cores.
  double rows = 2.5 * sqrt((double)squeeze->inputs) + SPARE_ROWS;
  double row_bytes = (double)tn_round_up(squeeze->outputs, 8) * sizeof(float);
  return squeeze->outputs <= TN_MOST_HIDDEN && squeeze->inputs * squeeze->outputs <= MOST_WEIGHTS &&
         rows * row_bytes + SPARE_BYTES <= abilities->shared_bytes;
}

static bool averages_pixels(const tn_node *node) {
  if (node->op != &tn_op_reduce_mean) return node->op == &tn_op_global_average_pool;
  const tn_value *axes = tn_node_input(node, 1);
  int rank = tn_node_input(node, 0)->info.rank;
  return rank > 2 && rank <= TN_IMAGE_RANK && (!axes || axes->info.constant) &&
         ((const tn_reduce_params *)node->params)->axes == (1u << rank) - 4;
}

// Gives the image whose channels' means these are, perhaps reshaped on the way.
static tn_value *match_means(const tn_value *means, int64_t channels) {
  const tn_value *value = means;
  while (tn_value_sole_user(value) && value->producer && !value->producer->keeps) {
    const tn_node *node = value->producer;
    tn_value *input = tn_node_input(node, 0);
    if (input && averages_pixels(node)) {
      const tn_dim *dims = input->info.dims;
      bool fits = tn_dim_same(dims[0], means->info.dims[0]) && tn_dim_is(dims[1], channels);
      return fits && !input->info.constant ? input : NULL;
    }
    if (!input || node->op->kind != TN_OP_RESHAPES) break;
    value = input;
  }
  return NULL;
}

tn_status tn_merge_squeeze_excite(tn_rewriter *rw, tn_node *node) {
  if (!TN_OP_IS(node->op, &tn_op_sigmoid, &tn_op_hard_sigmoid)) return NULL;
  tn_excite_params functions;
  tn_dense_layer squeeze, excite;
  tn_value *x = tn_match_activation(tn_node_output(node), &functions.gate);
  x = x ? tn_match_dense_layer(x, &excite) : NULL;
  x = x && tn_value_sole_user(x) ? tn_match_activation(x, &functions.hidden) : NULL;
  x = x ? tn_match_dense_layer(x, &squeeze) : NULL;
  bool is_plain = x && (squeeze.product->op != &tn_op_matmul || x->info.rank == 2) &&
                  (excite.product->op != &tn_op_matmul || tn_node_output(node)->info.rank == 2);
  x = is_plain ? match_means(x, squeeze.inputs) : NULL;
  if (!x || excite.outputs != squeeze.inputs || !fits_on_chip(tn_merge_abilities(rw), &squeeze) ||
      excite.weights->info.rank > TN_IMAGE_RANK)
    return NULL;
  tn_value *gate = TN_EMIT_WITH(
      rw, tn_op_squeeze_excite.name,
      TN_ATTRIBUTES(TN_ACTIVATION("hidden", functions.hidden),
                    TN_ACTIVATION("gate", functions.gate)),
      x, squeeze.weights, tn_emit_biases(rw, squeeze.biases, squeeze.weights, squeeze.outputs),
      excite.weights, tn_emit_biases(rw, excite.biases, excite.weights, excite.outputs));
  tn_rewriter_replace(rw, gate);
  return NULL;
}
