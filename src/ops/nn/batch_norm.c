// BatchNormalization. Its expansion is what an engine file keeps, so that it can fold into a Conv.
#include "ops/nn/common.h"

static bool is_training(const tn_node *node) { return tn_node_int(node, "training_mode", 0) != 0; }

// Before opset 9, spatial=0 gave each position its own statistics, as well as each channel.
static bool is_spatial(const tn_node *node) { return tn_node_int(node, "spatial", 1) != 0; }

static tn_status batch_normalization_infer(tn_infer *in) {
  if (in->node->output_count > 1 && !is_training(in->node))
    return tn_error(TN_UNSUPPORTED,
                    "its statistics are outputs only with training_mode=1; export the model in "
                    "eval mode");
  if (is_training(in->node) && !is_spatial(in->node))
    return tn_error(TN_INVALID_FORMAT, "no opset has both training_mode=1 and spatial=0");
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  for (int i = 1; i < 5; i++) {
    if (is_spatial(in->node)) {
      TN_TRY(tn_infer_check_vector(in, i, in->out->dims[1], "channel"));
    } else {
      TN_TRY(tn_infer_check_rank(in, i, in->out->rank - 1, in->out->rank - 1));
      TN_TRY(tn_infer_check_fits(in, i, in->out));
    }
  }
  return NULL;
}

// Not by ReduceMean, whose form depends on the opset.
static tn_value *channel_means(tn_rewriter *rw, tn_value *x) {
  int64_t channels_first[TN_MAX_RANK] = {1, 0};
  for (int axis = 2; axis < TN_MAX_RANK; axis++) channels_first[axis] = axis;
  tn_value *rows =
      TN_EMIT(rw, "Reshape", tn_emit_transpose(rw, x, channels_first), TN_EMIT_INTS(rw, 0, 1, -1));
  return tn_emit_column(rw, TN_EMIT(rw, "GlobalAveragePool", rows), 1);
}

// Moves the statistic in input `index` towards the batch's own.
static tn_value *updated(tn_rewriter *rw, const tn_node *node, int index, tn_value *of_batch) {
  double momentum = tn_node_float(node, "momentum", 0.9f);
  tn_value *old = tn_node_input(node, index);
  tn_value *kept = TN_EMIT(rw, "Mul", tn_emit_cast(rw, old, TN_FLOAT64),
                           tn_emit_scalar(rw, TN_FLOAT64, momentum));
  tn_value *added = TN_EMIT(rw, "Mul", of_batch, tn_emit_scalar(rw, TN_FLOAT64, 1 - momentum));
  return tn_emit_cast(rw, TN_EMIT(rw, "Add", kept, added), old->info.type);
}

static tn_value *aligned(tn_rewriter *rw, const tn_node *node, tn_value *statistic) {
  const tn_info *x = &tn_node_input(node, 0)->info;
  statistic = tn_emit_cast(rw, statistic, x->type);
  return is_spatial(node) ? tn_emit_column(rw, statistic, x->rank - 1) : statistic;
}

// x * factor + shift. Where the statistics are constants, folding leaves just those two nodes.
static tn_status batch_normalization_expand(tn_rewriter *rw, const tn_node *node,
                                            tn_value **results) {
  tn_value *x = tn_node_input(node, 0), *wide[4];
  for (int i = 0; i < 4; i++) wide[i] = tn_emit_cast(rw, tn_node_input(node, 1 + i), TN_FLOAT64);
  tn_value *scale = wide[0], *bias = wide[1], *mean = wide[2], *variance = wide[3];
  if (is_training(node)) {
    tn_value *batch = tn_emit_cast(rw, x, TN_FLOAT64);
    mean = channel_means(rw, batch);
    tn_value *centred = TN_EMIT(rw, "Sub", batch, tn_emit_column(rw, mean, x->info.rank - 1));
    variance = channel_means(rw, TN_EMIT(rw, "Mul", centred, centred));
    results[1] = updated(rw, node, 3, mean);
    results[2] = updated(rw, node, 4, variance);
  }
  tn_value *epsilon = tn_emit_scalar(rw, TN_FLOAT64, tn_node_float(node, "epsilon", 1e-5f));
  tn_value *deviation = TN_EMIT(rw, "Sqrt", TN_EMIT(rw, "Add", variance, epsilon));
  tn_value *factor = TN_EMIT(rw, "Div", scale, deviation);
  tn_value *shift = TN_EMIT(rw, "Sub", bias, TN_EMIT(rw, "Mul", mean, factor));
  tn_value *scaled = TN_EMIT(rw, "Mul", x, aligned(rw, node, factor));
  *results = TN_EMIT(rw, "Add", scaled, aligned(rw, node, shift));
  return NULL;
}

const tn_op tn_op_batch_normalization = {
    .name = "BatchNormalization",
    .min_inputs = 5,
    .max_inputs = 5,
    .max_outputs = 3,
    .types = TN_FLOATS,
    .attributes = "epsilon:f momentum:f spatial:i training_mode:i",
    .infer = batch_normalization_infer,
    .expand = batch_normalization_expand,
    .is_saved_expanded = true,
};
