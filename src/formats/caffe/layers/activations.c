// Layers that work on each element alone.
#include "formats/caffe/lower.h"

#define PLAIN(id, op_type)                    \
  static tn_status id(tn_lowering *l) {       \
    *l->tops = TN_EMIT(l->rw, op_type, l->x); \
    return NULL;                              \
  }

PLAIN(abs_val, "Abs")
PLAIN(bnll, "Softplus")
PLAIN(sigmoid, "Sigmoid")
PLAIN(tan_h, "Tanh")

static tn_value *with_alpha(tn_lowering *l, const char *op_type, float alpha) {
  return TN_EMIT_WITH(l->rw, op_type, TN_ATTRIBUTES(TN_FLOAT("alpha", alpha)), l->x);
}

static tn_status relu(tn_lowering *l) {
  float slope = tn_fields_real(l->param, "negative_slope", 0);
  *l->tops = slope != 0 ? with_alpha(l, "LeakyRelu", slope) : TN_EMIT(l->rw, "Relu", l->x);
  return NULL;
}

static tn_status relu6(tn_lowering *l) {
  float slope = tn_fields_real(l->param, "negative_slope", 0);
  tn_value *x = slope != 0 ? with_alpha(l, "LeakyRelu", slope) : l->x;
  *l->tops =
      TN_EMIT(l->rw, "Clip", x, slope != 0 ? NULL : tn_lower_real(l, 0), tn_lower_real(l, 6));
  return NULL;
}

static tn_status elu(tn_lowering *l) {
  *l->tops = with_alpha(l, "Elu", tn_fields_real(l->param, "alpha", 1));
  return NULL;
}

static tn_status prelu(tn_lowering *l) {
  TN_TRY(tn_lower_check_rank(l, 0, 2, TN_MAX_RANK));
  bool is_shared = tn_fields_bool(l->param, "channel_shared", false);
  tn_value *slopes = TN_LOWER_BLOB(l, "filler", is_shared ? tn_dim_of(1) : l->x->info.dims[1]);
  *l->tops = TN_EMIT(l->rw, "PRelu", l->x, tn_lower_widen(l, slopes, l->x->info.rank - 1));
  return NULL;
}

static tn_status clip(tn_lowering *l) {
  *l->tops =
      TN_EMIT(l->rw, "Clip", l->x, tn_lower_real(l, tn_fields_real(l->param, "min", -INFINITY)),
              tn_lower_real(l, tn_fields_real(l->param, "max", INFINITY)));
  return NULL;
}

static tn_status swish(tn_lowering *l) {
  tn_value *gate = tn_lower_affine(l, l->x, tn_fields_real(l->param, "beta", 1), 0);
  *l->tops = TN_EMIT(l->rw, "Mul", l->x, TN_EMIT(l->rw, "Sigmoid", gate));
  return NULL;
}

static tn_status threshold(tn_lowering *l) {
  tn_value *limit = tn_lower_real(l, tn_fields_real(l->param, "threshold", 0));
  *l->tops = tn_emit_cast(l->rw, TN_EMIT(l->rw, "Greater", l->x, limit), TN_FLOAT32);
  return NULL;
}

// Faster R-CNN's fork can scale at inference, and not in training.
static tn_status dropout(tn_lowering *l) {
  bool is_scaled = tn_fields_bool(l->param, "scale_train", true);
  double kept = 1 - (double)tn_fields_real(l->param, "dropout_ratio", 0.5f);
  *l->tops = tn_lower_affine(l, l->x, is_scaled ? 1 : kept, 0);
  return NULL;
}

// (x * scale + shift) * factor
static tn_value *argument(tn_lowering *l, double factor) {
  return tn_lower_affine(l, l->x, tn_fields_real(l->param, "scale", 1) * factor,
                         tn_fields_real(l->param, "shift", 0) * factor);
}

static tn_status power(tn_lowering *l) {
  float exponent = tn_fields_real(l->param, "power", 1);
  tn_value *base = argument(l, 1);
  *l->tops = exponent == 1 ? base : TN_EMIT(l->rw, "Pow", base, tn_lower_real(l, exponent));
  return NULL;
}

static tn_status read_log_of_base(tn_lowering *l, double *out_log) {
  double base = tn_fields_real(l->param, "base", -1);
  *out_log = base == -1 ? 1 : log(base);
  return isfinite(*out_log)
             ? NULL
             : tn_error(TN_INVALID_FORMAT, "base is %g, but must be positive, or -1 for e", base);
}

static tn_status exponential(tn_lowering *l) {
  double log_of_base;
  TN_TRY(read_log_of_base(l, &log_of_base));
  *l->tops = TN_EMIT(l->rw, "Exp", argument(l, log_of_base));
  return NULL;
}

static tn_status logarithm(tn_lowering *l) {
  double log_of_base;
  TN_TRY(read_log_of_base(l, &log_of_base));
  *l->tops = tn_lower_affine(l, TN_EMIT(l->rw, "Log", argument(l, 1)), 1 / log_of_base, 0);
  return NULL;
}

// ONNX would broadcast where Caffe refuses.
static tn_status check_same_shapes(const tn_lowering *l) {
  for (int i = 1; i < l->bottom_count; i++) {
    const tn_value *other = tn_lower_bottom(l, i);
    TN_TRY(tn_infer_check_operand(&other->info, other->name, &l->x->info));
  }
  return NULL;
}

static tn_status eltwise(tn_lowering *l) {
  enum { PROD, SUM, MAX };
  static const char *const operations[] = {"PROD", "SUM", "MAX", NULL};
  static const char *const op_types[] = {[PROD] = "Mul", [SUM] = "Add", [MAX] = "Max"};
  int operation = tn_fields_enum(l->param, "operation", operations, SUM);
  size_t count = tn_fields_count(l->param, "coeff");
  if (count && (operation == PROD || count != (size_t)l->bottom_count))
    return tn_error(TN_INVALID_FORMAT,
                    "coeff is only for SUM, and needs one value for each bottom");
  TN_TRY(check_same_shapes(l));
  const tn_pbtxt_field *coeff = operation == SUM ? tn_fields_first(l->param, "coeff") : NULL;
  for (int i = 0; i < l->bottom_count; i++) {
    tn_value *term = tn_lower_bottom(l, i);
    if (coeff) term = tn_lower_affine(l, term, tn_fields_as_real(l->param, coeff), 0);
    if (coeff) coeff = tn_pbtxt_find(coeff->next, "coeff");
    *l->tops = i ? TN_EMIT(l->rw, op_types[operation], *l->tops, term) : term;
  }
  return NULL;
}

// SENet's a * x + y, where `a` has one number for each channel of each sample.
static tn_status axpy(tn_lowering *l) {
  tn_value *x = tn_lower_bottom(l, 1), *a = tn_lower_widen(l, l->x, x->info.rank);
  *l->tops = TN_EMIT(l->rw, "Add", TN_EMIT(l->rw, "Mul", x, a), tn_lower_bottom(l, 2));
  return NULL;
}

const tn_caffe_type tn_caffe_activations[] = {
    {"AbsVal", abs_val},
    {"Axpy", axpy, .least_bottoms = 3},
    {"BNLL", bnll},
    {"Clip", clip, "clip_param", "min max"},
    {"Dropout", dropout, "dropout_param", "dropout_ratio scale_train"},
    {"ELU", elu, "elu_param", "alpha"},
    {"Eltwise", eltwise, "eltwise_param", "operation coeff stable_prod_grad", .least_bottoms = 2,
     .most_bottoms = TN_VARIADIC},
    {"Exp", exponential, "exp_param", "base scale shift"},
    {"Log", logarithm, "log_param", "base scale shift"},
    {"Power", power, "power_param", "power scale shift"},
    {"PReLU", prelu, "prelu_param", "channel_shared filler"},
    {"ReLU", relu, "relu_param", "negative_slope"},
    {"ReLU6", relu6, "relu6_param", "negative_slope"},
    {"Sigmoid", sigmoid, "sigmoid_param", "engine"},
    {"Swish", swish, "swish_param", "beta"},
    {"TanH", tan_h, "tanh_param", "engine"},
    {"Threshold", threshold, "threshold_param", "threshold"},
    {0},
};
