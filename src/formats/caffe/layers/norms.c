// Layers that normalise, scale and shift.
#include "formats/caffe/lower.h"

static tn_status softmax(tn_lowering *l) {
  int axis;
  TN_TRY(tn_lower_axis(l, "axis", 1, &axis));
  *l->tops = TN_EMIT_WITH(l->rw, "Softmax", TN_ATTRIBUTES(TN_INT("axis", axis)), l->x);
  return NULL;
}

static tn_value *emit_mean_square(tn_rewriter *rw, tn_value *x, tn_value *axes) {
  return TN_EMIT(rw, "ReduceMean", TN_EMIT(rw, "Mul", x, x), axes);
}

static tn_value *by_own_statistics(tn_lowering *l, float epsilon) {
  tn_rewriter *rw = l->rw;
  tn_value *axes = TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, 0), tn_lower_axes_from(l, l->x, 2));
  tn_value *centred = TN_EMIT(rw, "Sub", l->x, TN_EMIT(rw, "ReduceMean", l->x, axes));
  tn_value *variance = tn_lower_affine(l, emit_mean_square(rw, centred, axes), 1, epsilon);
  return TN_EMIT(rw, "Div", centred, TN_EMIT(rw, "Sqrt", variance));
}

// The stored statistics are sums, and the third blob is the weight of all that went into them.
static tn_status batch_norm(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 2, TN_MAX_RANK));
  float epsilon = tn_fields_real(l->param, "eps", 1e-5f);
  if (!tn_fields_bool(l->param, "use_global_stats", true)) {
    l->blobs_taken = l->layer->blob_count;
    *l->tops = by_own_statistics(l, epsilon);
    return NULL;
  }
  tn_value *mean = TN_LOWER_BLOB(l, NULL, l->x->info.dims[1]);
  tn_value *variance = TN_LOWER_BLOB(l, NULL, l->x->info.dims[1]);
  tn_value *weight = TN_LOWER_BLOB(l, NULL, tn_dim_of(1));
  if (!weight) return NULL;
  double total = *(const float *)weight->tensor.data, factor = total != 0 ? 1 / total : 0;
  tn_value *channels = TN_EMIT(rw, "Shape", mean);
  *l->tops =
      TN_EMIT_WITH(rw, "BatchNormalization", TN_ATTRIBUTES(TN_FLOAT("epsilon", epsilon)), l->x,
                   TN_EMIT(rw, "Expand", tn_lower_real(l, 1), channels),
                   TN_EMIT(rw, "Expand", tn_lower_real(l, 0), channels),
                   tn_lower_affine(l, mean, factor, 0), tn_lower_affine(l, variance, factor, 0));
  return NULL;
}

// What a Scale or a Bias applies: the second bottom, or else a blob.
typedef struct {
  int axis;  // Of the first bottom, where it starts.
  tn_value *value;
} operand;

static tn_status take_operand(tn_lowering *l, operand *out) {
  const tn_info *x = &l->x->info;
  out->value = tn_lower_bottom(l, 1);
  int64_t rank = out->value ? out->value->info.rank : tn_fields_size(l->param, "num_axes", -1, 1);
  out->axis = 0;
  if (rank) TN_TRY(tn_lower_axis(l, "axis", 1, &out->axis));
  if (rank < 0) rank = x->rank - out->axis;
  if (out->axis + rank > x->rank)
    return tn_error(TN_INVALID_FORMAT, "bottom %s does not have %" PRId64 " axes from axis %d on",
                    tn_info_phrase(x).text, rank, out->axis);
  tn_info shape = {TN_FLOAT32, (int)rank};
  memcpy(shape.dims, x->dims + out->axis, (size_t)rank * sizeof *shape.dims);
  if (!out->value) out->value = tn_lower_blob(l, "filler", &shape);
  return NULL;
}

static tn_value *apply(tn_lowering *l, const char *op_type, tn_value *x, operand by) {
  return TN_EMIT(l->rw, op_type, x, tn_lower_widen(l, by.value, l->x->info.rank - by.axis));
}

// BatchNorm and Scale are the halves of what is one operator elsewhere, and is fused as one.
static tn_node *norm_to_join(const tn_lowering *l, operand factor) {
  tn_node *norm = tn_value_producer_if(l->x, &tn_op_batch_normalization);
  bool is_per_channel = l->bottom_count == 1 && factor.axis == 1 && factor.value->info.rank == 1;
  return is_per_channel && tn_value_sole_user(l->x) ? norm : NULL;
}

static tn_status scale(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  operand factor;
  TN_TRY(take_operand(l, &factor));
  if (!factor.value) return NULL;
  tn_value *shift = tn_fields_bool(l->param, "bias_term", false)
                        ? tn_lower_blob(l, "bias_filler", &factor.value->info)
                        : NULL;
  const tn_node *norm = norm_to_join(l, factor);
  if (!norm) {
    *l->tops = apply(l, "Mul", l->x, factor);
    if (shift) *l->tops = apply(l, "Add", *l->tops, (operand){factor.axis, shift});
    return NULL;
  }
  enum { SCALE = 1, SHIFT, INPUTS = 5 };
  tn_value *inputs[INPUTS];
  for (int i = 0; i < INPUTS; i++) inputs[i] = tn_node_input(norm, i);
  inputs[SCALE] = TN_EMIT(rw, "Mul", inputs[SCALE], factor.value);
  inputs[SHIFT] = TN_EMIT(rw, "Mul", inputs[SHIFT], factor.value);
  if (shift) inputs[SHIFT] = TN_EMIT(rw, "Add", inputs[SHIFT], shift);
  *l->tops = tn_emit_like(rw, norm, NULL, inputs, INPUTS);
  return NULL;
}

static tn_status bias(tn_lowering *l) {
  operand shift;
  TN_TRY(take_operand(l, &shift));
  *l->tops = apply(l, "Add", l->x, shift);
  return NULL;
}

static tn_status lrn(tn_lowering *l) {
  enum { ACROSS_CHANNELS, WITHIN_CHANNEL };
  static const char *const regions[] = {"ACROSS_CHANNELS", "WITHIN_CHANNEL", NULL};
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  int64_t size = tn_fields_size(l->param, "local_size", 1, 5), pad = size / 2;
  float alpha = tn_fields_real(l->param, "alpha", 1),
        beta = tn_fields_real(l->param, "beta", 0.75f);
  if (size % 2 == 0) return tn_error(TN_INVALID_FORMAT, "local_size must be odd");
  if (tn_fields_enum(l->param, "norm_region", regions, ACROSS_CHANNELS) == ACROSS_CHANNELS) {
    *l->tops = TN_EMIT_WITH(
        rw, "LRN",
        TN_ATTRIBUTES(TN_INT("size", size), TN_FLOAT("alpha", alpha), TN_FLOAT("beta", beta),
                      TN_FLOAT("bias", tn_fields_real(l->param, "k", 1))),
        l->x);
    return NULL;
  }
  // Here Caffe does not use k.
  int64_t kernel[] = {size, size}, pads[] = {pad, pad, pad, pad};
  tn_value *mean =
      TN_EMIT_WITH(rw, "AveragePool",
                   TN_ATTRIBUTES(TN_INTS("kernel_shape", kernel, 2), TN_INTS("pads", pads, 4),
                                 TN_INT("count_include_pad", 1)),
                   TN_EMIT(rw, "Mul", l->x, l->x));
  tn_value *factor =
      TN_EMIT(rw, "Pow", tn_lower_affine(l, mean, alpha, 1), tn_lower_real(l, -beta));
  *l->tops = TN_EMIT(rw, "Mul", l->x, factor);
  return NULL;
}

// Unlike in other norms, eps is added after the root.
static tn_status mvn(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  int first = tn_fields_bool(l->param, "across_channels", false) ? 1 : 2;
  TN_TRY(tn_lower_check_rank(l, 0, first + 1, TN_MAX_RANK));
  tn_value *axes = tn_lower_axes_from(l, l->x, first);
  *l->tops = TN_EMIT(rw, "Sub", l->x, TN_EMIT(rw, "ReduceMean", l->x, axes));
  if (!tn_fields_bool(l->param, "normalize_variance", true)) return NULL;
  tn_value *deviation = TN_EMIT(rw, "Sqrt", emit_mean_square(rw, *l->tops, axes));
  *l->tops = TN_EMIT(rw, "Div", *l->tops,
                     tn_lower_affine(l, deviation, 1, tn_fields_real(l->param, "eps", 1e-9f)));
  return NULL;
}

// SSD's. In the face recognition forks, a layer of this name has no parameters and no blob.
static tn_status normalize(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 2, TN_MAX_RANK));
  tn_value *axes = tn_fields_bool(l->param, "across_spatial", true) ? tn_lower_axes_from(l, l->x, 1)
                                                                    : TN_EMIT_INTS(rw, 1);
  tn_value *squares = TN_EMIT(rw, "ReduceSumSquare", l->x, axes);
  squares = tn_lower_affine(l, squares, 1, tn_fields_real(l->param, "eps", 1e-10f));
  *l->tops = TN_EMIT(rw, "Div", l->x, TN_EMIT(rw, "Sqrt", squares));
  if (!l->param.message && !l->layer->blob_count) return NULL;
  bool is_shared = tn_fields_bool(l->param, "channel_shared", true);
  tn_value *factors =
      TN_LOWER_BLOB(l, "scale_filler", is_shared ? tn_dim_of(1) : l->x->info.dims[1]);
  *l->tops = apply(l, "Mul", *l->tops, (operand){1, factors});
  return NULL;
}

const tn_caffe_type tn_caffe_norms[] = {
    {"BatchNorm", batch_norm, "batch_norm_param", "use_global_stats eps moving_average_fraction"},
    {"Bias", bias, "bias_param", "axis num_axes filler", .most_bottoms = 2},
    {"LRN", lrn, "lrn_param", "local_size alpha beta k norm_region"},
    {"MVN", mvn, "mvn_param", "normalize_variance across_channels eps"},
    {"Normalize", normalize, "norm_param", "across_spatial channel_shared eps scale_filler"},
    {"Scale", scale, "scale_param", "axis num_axes bias_term filler bias_filler",
     .most_bottoms = 2},
    {"Softmax", softmax, "softmax_param", "axis"},
    {0},
};
