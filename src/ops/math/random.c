// Random operators. Each element is a function of the node's key and its own index alone, so an
// engine gives the same numbers on every run and with any number of threads.
#include <float.h>

#include "base/hash.h"
#include "ops/math/random.kernel.h"
#include "ops/math/scalar.h"

static tn_status noise_infer(tn_infer *in) {
  tn_ints shape;
  TN_TRY(tn_infer_ints(in, NULL, 0, &shape));
  int digits = (int)tn_node_int(in->node, "digits", 0);
  *in->out =
      (tn_info){.type = digits > FLT_MANT_DIG ? TN_FLOAT64 : TN_FLOAT32, .rank = shape.count};
  for (int axis = 0; axis < shape.count; axis++) in->out->dims[axis] = shape.items[axis];
  *(tn_noise_params *)in->params = (tn_noise_params){
      (uint64_t)tn_node_int(in->node, "key", 0), digits, tn_node_int(in->node, "normal", 0) != 0};
  return NULL;
}

// Standard normal numbers, or uniform ones in [0, 1), in the shape that its input holds.
const tn_op tn_op_noise = {
    .name = "StandardNoise",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = 1 << TN_INT64,
    .attributes = "digits:i key:i normal:i",
    .shape_inputs = 1,
    .takes_program = true,
    .infer = noise_infer,
    TN_PARAMS(tn_noise_params),
    TN_PORTABLE(tn_noise_kernel, "math/random.kernel.h"),
};

// The output's name, unlike the node's, is unique in a model and survives saving.
static int64_t key_of(const tn_node *node) {
  const tn_attribute *seed = tn_node_attribute(node, "seed");
  return (int64_t)(seed ? tn_hash_int(0, tn_float_bits(seed->floats[0]))
                        : tn_hash_text(0, tn_node_output(node)->name));
}

static tn_value *emit_noise(tn_rewriter *rw, const tn_node *node, tn_value *shape, int digits,
                            bool is_normal) {
  return TN_EMIT_WITH(rw, "StandardNoise",
                      TN_ATTRIBUTES(TN_INT("digits", digits), TN_INT("key", key_of(node)),
                                    TN_INT("normal", is_normal)),
                      shape);
}

// What `type` holds exactly, so that a uniform number is never rounded up to 1.
static int digits_of(tn_type type) {
  enum { HALF_DIGITS = 11, BFLOAT_DIGITS = 8 };
  if (tn_type_size(type) == 2) return type == TN_FLOAT16 ? HALF_DIGITS : BFLOAT_DIGITS;
  return type == TN_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG;
}

static int working_digits(tn_type type) { return (int)tn_max(digits_of(type), FLT_MANT_DIG); }

// ---- RandomNormal, RandomUniform, and their forms that take the shape of an input ----

static tn_status random_infer(tn_infer *in) {
  if (!in->node->input_count) {
    tn_ints shape;
    TN_TRY(tn_infer_ints(in, "shape", -1, &shape));
    if (!shape.given) return tn_error(TN_INVALID_FORMAT, "attribute 'shape' is missing");
    *in->out = (tn_info){.type = TN_FLOAT32, .rank = shape.count};
    memcpy(in->out->dims, shape.items, sizeof shape.items);
  }
  TN_TRY(tn_node_type(in->node, "dtype", in->out->type, &in->out->type));
  if (tn_is_real(in->out->type)) return NULL;
  return tn_error(TN_INVALID_FORMAT, "it would give %s, but 'dtype' must name a real type",
                  tn_type_name(in->out->type));
}

static tn_status random_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_info *out = &tn_node_output(node)->info;
  bool is_normal = node->op == &tn_op_random_normal || node->op == &tn_op_random_normal_like;
  double start = tn_node_float(node, is_normal ? "mean" : "low", 0);
  double spread =
      is_normal ? tn_node_float(node, "scale", 1) : tn_node_float(node, "high", 1) - start;
  tn_value *shape = node->input_count ? TN_EMIT(rw, "Shape", tn_node_input(node, 0))
                                      : tn_emit_ints(rw, tn_info_shape(out).dims, out->rank);
  int digits = is_normal ? working_digits(out->type) : digits_of(out->type);
  tn_value *y = emit_noise(rw, node, shape, digits, is_normal);
  y = TN_EMIT(rw, "Mul", y, tn_emit_scalar_like(rw, y, spread));
  *results = tn_emit_cast(rw, TN_EMIT(rw, "Add", y, tn_emit_scalar_like(rw, y, start)), out->type);
  return NULL;
}

#define RANDOM(onnx_name, inputs, own_attributes)  \
  {.name = (onnx_name),                            \
   .min_inputs = (inputs),                         \
   .max_inputs = (inputs),                         \
   .types = TN_ANY_TYPE,                           \
   .attributes = "dtype:i seed:f " own_attributes, \
   .infer = random_infer,                          \
   .expand = random_expand}

const tn_op tn_op_random_normal = RANDOM("RandomNormal", 0, "mean:f scale:f shape:I");
const tn_op tn_op_random_normal_like = RANDOM("RandomNormalLike", 1, "mean:f scale:f");
const tn_op tn_op_random_uniform = RANDOM("RandomUniform", 0, "high:f low:f shape:I");
const tn_op tn_op_random_uniform_like = RANDOM("RandomUniformLike", 1, "high:f low:f");

// ---- Bernoulli and Multinomial ----

static tn_status bernoulli_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *chance = tn_node_input(node, 0);
  tn_type type;
  TN_TRY(tn_node_type(node, "dtype", chance->info.type, &type));
  tn_value *draw =
      emit_noise(rw, node, TN_EMIT(rw, "Shape", chance), working_digits(chance->info.type), false);
  *results =
      tn_emit_cast(rw, TN_EMIT(rw, "Less", draw, TN_EMIT(rw, "CastLike", chance, draw)), type);
  return NULL;
}

const tn_op tn_op_bernoulli = {
    .name = "Bernoulli",
    .since = 15,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "dtype:i seed:f",
    .expand = bernoulli_expand,
};

static tn_status quantile_infer(tn_infer *in) {
  if (tn_dim_is(in->out->dims[1], 0))
    return tn_error(TN_INVALID_FORMAT, "its input has no classes");
  in->out->type = TN_INT64;
  in->out->dims[1] = tn_infer_input(in, 1)->dims[1];
  return NULL;
}

const tn_op tn_op_quantile = {
    .name = "QuantileOfTotals",
    .is_internal = true,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = 1 << TN_FLOAT64,
    .infer = quantile_infer,
    TN_PORTABLE(tn_quantile_kernel, "math/random.kernel.h"),
};

static tn_status multinomial_infer(tn_infer *in) {
  TN_TRY(tn_infer_check_rank(in, 0, 2, 2));
  in->out->dims[1] = tn_dim_of(tn_node_int(in->node, "sample_size", 1));
  TN_TRY(tn_node_type(in->node, "dtype", TN_INT32, &in->out->type));
  if (tn_type_in(in->out->type, TN_INDICES)) return NULL;
  return tn_error(TN_INVALID_FORMAT, "'dtype' is %s, but must be int32 or int64",
                  tn_type_name(in->out->type));
}

// In float64, so that a rare class is not lost in the running total.
static tn_status multinomial_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_info *out = &tn_node_output(node)->info;
  tn_value *logits = tn_emit_cast(rw, tn_node_input(node, 0), TN_FLOAT64);
  tn_value *totals =
      TN_EMIT(rw, "CumSum", TN_EMIT(rw, "Softmax", logits), tn_emit_scalar(rw, TN_INT64, 1));
  tn_value *batch = tn_emit_sizes(rw, logits, 0, 1);
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, batch, TN_EMIT_INTS(rw, out->dims[1].value));
  tn_value *draws = emit_noise(rw, node, shape, DBL_MANT_DIG, false);
  *results = tn_emit_cast(rw, TN_EMIT(rw, "QuantileOfTotals", totals, draws), out->type);
  return NULL;
}

const tn_op tn_op_multinomial = {
    .name = "Multinomial",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "dtype:i sample_size:i seed:f",
    .infer = multinomial_infer,
    .expand = multinomial_expand,
};
