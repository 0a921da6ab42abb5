// 1x1 Conv -> activation -> depthwise Conv
#include "ops/image/expansion.kernel.h"

#include "passes/merge/layers.h"

static bool is_small_depthwise(const tn_node *node) {
  enum { MOST_TAPS = 5 };
  if (node->op != &tn_op_conv || node->keeps) return false;
  const tn_window *w = node->params;
  const tn_info *filters = &tn_node_input(node, 1)->info;
  const tn_value *biases = tn_node_input(node, 2);
  for (int i = 0; i < 2; i++)
    if (w->taps[i] > MOST_TAPS || w->strides[i] > 2 || w->dilations[i] > 1) return false;
  return filters->constant && filters->rank == 4 && tn_dim_is(filters->dims[0], w->groups) &&
         tn_dim_is(filters->dims[1], 1) && (!biases || biases->info.constant);
}

// A tile of the narrow image stays on the chip, and its halo is expanded again for each neighbour.
// So a tile must be large, and a pixel cheap beside the traffic that it saves.
static bool is_worth_merging(const tn_abilities *abilities, const tn_info *image,
                             const tn_dense_layer *layer) {
  enum { BYTES_PER_CHANNEL = 1024, ROW_ALIGNMENT = 8, LEAST_PIXELS = 40 };
  // Above this, the two steps are faster on an H100 at a large batch.
  enum { MOST_CHANNELS = 96 };
  const tn_dim *dims = image->dims;
  // A block takes one image, which must repay the weights that it reads.
  if (tn_dim_known(dims[2]) && tn_dim_known(dims[3]) &&
      (double)dims[2].value * (double)dims[3].value < LEAST_PIXELS)
    return false;
  return layer->inputs <= tn_min(MOST_CHANNELS, abilities->shared_bytes / BYTES_PER_CHANNEL) &&
         layer->inputs % ROW_ALIGNMENT == 0 && layer->outputs >= layer->inputs;
}

tn_status tn_merge_expansion(tn_rewriter *rw, tn_node *node) {
  const tn_abilities *abilities = tn_merge_abilities(rw);
  if (!abilities->has_tensor_cores || abilities->float32_as != TN_FLOAT16 ||
      !is_small_depthwise(node))
    return NULL;
  tn_activation activation;
  tn_dense_layer layer;
  tn_value *x = tn_node_input(node, 0), *filters = tn_node_input(node, 1);
  x = tn_value_sole_user(x) ? tn_match_activation(x, &activation) : NULL;
  x = x ? tn_match_dense_layer(x, &layer) : NULL;
  if (!x || x->info.constant || !is_worth_merging(abilities, &x->info, &layer)) return NULL;
  tn_attribute between = TN_ACTIVATION("activation", activation);
  tn_value *inputs[] = {x, filters,
                        tn_emit_biases(rw, tn_node_input(node, 2), filters, layer.outputs),
                        layer.weights, tn_emit_biases(rw, layer.biases, filters, layer.outputs)};
  tn_rewriter_replace(rw, tn_emit_over_conv(rw, node, &tn_op_expanded_depthwise, between, inputs,
                                            TN_COUNT(inputs)));
  return NULL;
}
