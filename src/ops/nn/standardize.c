// The norms that give each row a deviation of 1: layer, RMS, instance, group and mean-variance.
//
// One step gives the deviation, so that no tensor of squares is ever stored.
#include "ops/nn/common.h"

// In float32 at least. RMSNormalization takes no mean off, and has none.
typedef struct {
  tn_value *mean, *centred, *deviation;
} moments;

static moments emit_moments(tn_rewriter *rw, const tn_node *node, tn_value *x, const int64_t *axes,
                            int count, float epsilon) {
  moments m = {.centred = x};
  if (node->op != &tn_op_rms_normalization) {
    m.mean = TN_EMIT_WITH(rw, "ReduceMean", TN_ATTRIBUTES(TN_INT("noop_with_empty_axes", 1)), x,
                          tn_emit_ints(rw, axes, count));
    m.centred = TN_EMIT(rw, "Sub", x, m.mean);
  }
  m.deviation = TN_EMIT_WITH(
      rw, "RowDeviation", TN_ATTRIBUTES(TN_INTS("axes", axes, count), TN_FLOAT("epsilon", epsilon)),
      x, m.mean);
  return m;
}

// Over the axes from `first` up to `end`.
static moments emit_trailing_moments(tn_rewriter *rw, const tn_node *node, tn_value *x, int first,
                                     int end) {
  int64_t axes[TN_MAX_RANK] = {0};
  for (int axis = first; axis < end; axis++) axes[axis - first] = axis;
  return emit_moments(rw, node, x, axes, end - first, tn_node_float(node, "epsilon", 1e-5f));
}

// The result has the type of `scale`. `bias` may be NULL.
static tn_value *emit_affine(tn_rewriter *rw, const moments *m, tn_value *scale, tn_value *bias) {
  tn_value *y = TN_EMIT(rw, "Div", m->centred, m->deviation);
  if (rw->failure) return NULL;
  tn_type wide = y->info.type;
  y = TN_EMIT(rw, "Mul", y, tn_emit_cast(rw, scale, wide));
  if (bias) y = TN_EMIT(rw, "Add", y, tn_emit_cast(rw, bias, wide));
  return tn_emit_cast(rw, y, scale->info.type);
}

static tn_type stash_type(const tn_node *node) {
  return (tn_type)tn_clamp(tn_node_int(node, "stash_type", TN_FLOAT32), 0, INT32_MAX);
}

static tn_status check_types(const tn_infer *in) {
  if (!tn_type_in(stash_type(in->node), TN_FLOATS))
    return tn_error(TN_UNSUPPORTED, "stash_type must be a float type of at least 16 bits");
  // Only here may the scale have a type of its own, which is the output's.
  if (in->node->op == &tn_op_rms_normalization && tn_is_real(tn_infer_input(in, 1)->type))
    return NULL;
  TN_TRY(tn_infer_check_type(in, 1));
  return tn_infer_check_type(in, 2);
}

// ---- Over the last axes ----

static tn_status layer_infer(tn_infer *in) {
  TN_TRY(check_types(in));
  TN_TRY(tn_infer_check_fits(in, 1, in->out));
  return tn_infer_check_fits(in, 2, in->out);
}

static tn_status layer_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  int axis;
  TN_TRY(tn_infer_axis(tn_node_int(node, "axis", -1), x->info.rank, &axis));
  moments m = emit_trailing_moments(rw, node, tn_emit_wide(rw, x), axis, x->info.rank);
  results[0] = emit_affine(rw, &m, tn_node_input(node, 1), tn_node_input(node, 2));
  if (node->output_count == 1) return NULL;
  results[1] = tn_emit_cast(rw, m.mean, stash_type(node));
  results[2] = tn_emit_cast(rw, TN_EMIT(rw, "Reciprocal", m.deviation), stash_type(node));
  return NULL;
}

#define LAYER                                                                         \
  .min_inputs = 2, .types = TN_FLOATS, .attributes = "axis:i epsilon:f stash_type:i", \
  .infer = layer_infer, .expand = layer_expand

// ONNX has it since opset 17, but ONNX Runtime's optimiser writes it into older models too.
const tn_op tn_op_layer_normalization = {
    .name = "LayerNormalization", .max_inputs = 3, .max_outputs = 3, LAYER};
const tn_op tn_op_rms_normalization = {
    .name = "RMSNormalization", .since = 23, .max_inputs = 2, LAYER};

// ---- Over each image's channels, or groups of them ----

static tn_status check_affine(const tn_infer *in, tn_dim length, const char *unit) {
  TN_TRY(check_types(in));
  TN_TRY(tn_infer_check_vector(in, 1, length, unit));
  return tn_infer_check_vector(in, 2, length, unit);
}

static tn_status instance_infer(tn_infer *in) {
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  return check_affine(in, in->out->dims[1], "channel");
}

static tn_status instance_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  int rank = x->info.rank;
  moments m = emit_trailing_moments(rw, node, tn_emit_wide(rw, x), 2, rank);
  tn_value *scale = tn_emit_column(rw, tn_node_input(node, 1), rank - 1);
  *results = emit_affine(rw, &m, scale, tn_emit_column(rw, tn_node_input(node, 2), rank - 1));
  return NULL;
}

const tn_op tn_op_instance_normalization = {
    .name = "InstanceNormalization",
    .min_inputs = 3,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = "epsilon:f",
    .infer = instance_infer,
    .expand = instance_expand,
};

static tn_status group_infer(tn_infer *in) {
  tn_dim group_size;
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK - 1));
  TN_TRY(tn_infer_split(in, 0, 1, "num_groups", &group_size));
  if (in->node->opset >= 21) return check_affine(in, in->out->dims[1], "channel");
  return check_affine(in, tn_dim_of(tn_node_int(in->node, "num_groups", 0)), "group");
}

// Works on [images, groups, channels in a group, ...].
static tn_status group_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  int rank = x->info.rank;
  int64_t per_group[TN_MAX_RANK] = {tn_node_int(node, "num_groups", 0), -1};
  for (int axis = 2; axis < rank; axis++) per_group[axis] = 1;
  tn_value *groups = tn_emit_ints(rw, per_group, 1), *column = tn_emit_ints(rw, per_group, rank);
  tn_value *group_size = TN_EMIT(rw, "Div", tn_emit_sizes(rw, x, 1, 2), groups);
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 0, 1), groups, group_size,
                                   tn_emit_sizes(rw, x, 2, rank));
  tn_value *grouped = tn_emit_in_shape(rw, tn_emit_wide(rw, x), shape);
  moments m = emit_trailing_moments(rw, node, grouped, 2, rank + 1);
  tn_value *scale = TN_EMIT(rw, "Reshape", tn_node_input(node, 1), column);
  tn_value *y = emit_affine(rw, &m, scale, TN_EMIT(rw, "Reshape", tn_node_input(node, 2), column));
  *results = tn_emit_in_shape(rw, y, tn_emit_sizes(rw, x, 0, rank));
  return NULL;
}

const tn_op tn_op_group_normalization = {
    .name = "GroupNormalization",
    .since = 18,
    .min_inputs = 3,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = "epsilon:f num_groups:i stash_type:i",
    .infer = group_infer,
    .expand = group_expand,
};

// ---- Over any axes ----

static tn_status mean_variance_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  static const int64_t all_but_channels[] = {0, 2, 3};
  const tn_attribute *listed = tn_node_attribute(node, "axes");
  if (listed && !listed->count) return tn_error(TN_UNSUPPORTED, "its list of axes is empty");
  tn_value *x = tn_node_input(node, 0);
  if (listed && listed->count > (size_t)x->info.rank)
    return tn_error(TN_INVALID_FORMAT, "%zu axes are listed for a tensor of rank %d", listed->count,
                    x->info.rank);
  moments m = emit_moments(rw, node, tn_emit_wide(rw, x), listed ? listed->ints : all_but_channels,
                           listed ? (int)listed->count : 3, 0);
  tn_value *divisor = TN_EMIT(rw, "Add", m.deviation, tn_emit_scalar_like(rw, m.deviation, 1e-9));
  // ONNX's 1e-9 does not survive float16, and a row of equal elements must still give zeros.
  tn_value *zero = tn_emit_scalar_like(rw, m.centred, 0);
  tn_value *is_mean = TN_EMIT(rw, "Equal", m.centred, zero);
  tn_value *y = TN_EMIT(rw, "Where", is_mean, zero, TN_EMIT(rw, "Div", m.centred, divisor));
  *results = tn_emit_cast(rw, y, x->info.type);
  return NULL;
}

const tn_op tn_op_mean_variance_normalization = {
    .name = "MeanVarianceNormalization",
    .since = 9,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "axes:I",
    .expand = mean_variance_expand,
};
