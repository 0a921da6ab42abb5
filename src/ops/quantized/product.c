// Matrix products and convolutions of 8-bit integers, whose sums are exact at any precision.
#include "ops/image/window.h"
#include "ops/quantized/parameters.h"

// Where a factor and its parameters are among a node's inputs.
typedef struct {
  int tensor, zero_point, scale;
} factor;

// The QLinear operators give 8-bit integers again. The others give the sums, and have no scales.
enum { NO_SCALE = -1, Y_SCALE = 6, Y_ZERO_POINT = 7, BIAS = 8 };

static bool is_scaled(const tn_node *node) { return node->op->min_inputs > Y_SCALE; }

// `side` is 0 for the left matrix or the image, and 1 for the right matrix or the weights.
static factor factor_of(const tn_node *node, int side) {
  static const factor plain[] = {{0, 2, NO_SCALE}, {1, 3, NO_SCALE}};
  static const factor scaled[] = {{0, 2, 1}, {3, 5, 4}};
  return (is_scaled(node) ? scaled : plain)[side];
}

static bool is_conv(const tn_node *node) {
  return node->op == &tn_op_conv_integer || node->op == &tn_op_qlinear_conv;
}

static int rank_of(const tn_node *node, int side) {
  return tn_node_input(node, factor_of(node, side).tensor)->info.rank;
}

// Parameters may vary over the weights' filters, the left matrix's rows, or the right's columns.
static int varying_axis(const tn_node *node, int side) {
  int rank = rank_of(node, side);
  if (rank < 2) return TN_PER_TENSOR;
  if (is_conv(node)) return side ? 0 : TN_PER_TENSOR;
  return rank - 2 + side;
}

// A matrix's parameters may vary over its batch axes too, but never along the sum.
static bool fits_batches(const tn_info *parameter, const tn_info *matrix, int side) {
  bool fits = parameter && matrix->rank > 1 && parameter->rank == matrix->rank;
  for (int axis = 0; fits && axis < matrix->rank; axis++)
    fits = tn_dim_is(parameter->dims[axis], 1) ||
           (axis != matrix->rank - 1 - side &&
            !tn_dim_differ(parameter->dims[axis], matrix->dims[axis]));
  return fits;
}

static tn_status check_parameter(const tn_infer *in, int index, int side) {
  int tensor = factor_of(in->node, side).tensor;
  if (!is_conv(in->node) &&
      fits_batches(tn_infer_input(in, index), tn_infer_input(in, tensor), side))
    return NULL;
  return tn_check_parameter(in, index, tensor, varying_axis(in->node, side));
}

static tn_status check_factor(const tn_infer *in, int side) {
  factor f = factor_of(in->node, side);
  TN_TRY(tn_infer_check_type_in(in, f.tensor, TN_BYTES));
  TN_TRY(tn_check_zero_point(in, f.zero_point, f.tensor));
  TN_TRY(check_parameter(in, f.zero_point, side));
  if (f.scale == NO_SCALE) return NULL;
  TN_TRY(tn_infer_check_type_in(in, f.scale, TN_FLOATS));
  if (rank_of(in->node, !side) < 2 && tn_info_count(tn_infer_input(in, f.scale)) != 1)
    return tn_error(TN_UNSUPPORTED, "in a product with a vector, scale %s must be one number",
                    tn_infer_phrase(in, f.scale).text);
  return check_parameter(in, f.scale, side);
}

static tn_status product_infer(tn_infer *in) {
  for (int side = 0; side < 2; side++) TN_TRY(check_factor(in, side));
  if (!is_scaled(in->node)) return NULL;
  TN_TRY(tn_infer_check_type_in(in, Y_SCALE, TN_FLOATS));
  TN_TRY(tn_infer_check_type_in(in, Y_ZERO_POINT, TN_BYTES));
  TN_TRY(tn_infer_check_type_in(in, BIAS, 1 << TN_INT32));
  TN_TRY(tn_check_parameter(in, Y_SCALE, 0, TN_PER_TENSOR));
  return tn_check_parameter(in, Y_ZERO_POINT, 0, TN_PER_TENSOR);
}

static tn_value *emit_factor(tn_rewriter *rw, const tn_node *node, int side, tn_type type) {
  factor f = factor_of(node, side);
  tn_value *zero_point = tn_emit_parameter(rw, tn_node_input(node, f.zero_point), type,
                                           rank_of(node, side), varying_axis(node, side));
  return tn_emit_centered(rw, tn_node_input(node, f.tensor), zero_point, type);
}

// Conv takes no integers, but float64 holds every sum of fewer than 2^37 such products exactly.
static tn_value *emit_sums(tn_rewriter *rw, const tn_node *node) {
  tn_type type = is_conv(node) ? TN_FLOAT64 : TN_INT32;
  tn_value *inputs[] = {emit_factor(rw, node, 0, type), emit_factor(rw, node, 1, type),
                        tn_emit_cast(rw, tn_node_input(node, BIAS), type)};
  const tn_op *op = is_conv(node) ? &tn_op_conv : &tn_op_matmul;
  return tn_emit_cast(rw, tn_emit_like(rw, node, op, inputs, TN_COUNT(inputs)), TN_INT32);
}

// Shaped to broadcast with the sums, in which a convolution's filters have moved to axis 1.
static tn_value *emit_scale(tn_rewriter *rw, const tn_node *node, int side) {
  int axis = varying_axis(node, side);
  return tn_emit_parameter(rw, tn_node_input(node, factor_of(node, side).scale), TN_FLOAT32,
                           rank_of(node, side), is_conv(node) && axis == 0 ? 1 : axis);
}

static tn_value *emit_single(tn_rewriter *rw, const tn_node *node, int index) {
  return tn_emit_parameter(rw, tn_node_input(node, index), TN_FLOAT32, 0, TN_PER_TENSOR);
}

static tn_status product_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  *results = emit_sums(rw, node);
  if (!is_scaled(node)) return NULL;
  tn_value *left = emit_scale(rw, node, 0), *right = emit_scale(rw, node, 1);
  tn_value *unit = TN_EMIT(rw, "Mul", left, right);
  tn_value *ratio = TN_EMIT(rw, "Div", unit, emit_single(rw, node, Y_SCALE));
  tn_value *steps = TN_EMIT(rw, "Mul", tn_emit_cast(rw, *results, TN_FLOAT32), ratio);
  *results = tn_emit_quantized(rw, steps, emit_single(rw, node, Y_ZERO_POINT),
                               tn_node_input(node, Y_ZERO_POINT)->info.type);
  return NULL;
}

#define PRODUCT(onnx_name, least, most, own_attributes) \
  {.name = (onnx_name),                                 \
   .since = 10,                                         \
   .min_inputs = (least),                               \
   .max_inputs = (most),                                \
   .types = TN_BYTES,                                   \
   .attributes = (own_attributes),                      \
   .infer = product_infer,                              \
   .expand = product_expand}

const tn_op tn_op_matmul_integer = PRODUCT("MatMulInteger", 2, 4, NULL);
const tn_op tn_op_qlinear_matmul = PRODUCT("QLinearMatMul", 8, 8, NULL);
const tn_op tn_op_conv_integer = PRODUCT("ConvInteger", 2, 4, TN_WINDOW_ATTRIBUTES " group:i");
const tn_op tn_op_qlinear_conv = PRODUCT("QLinearConv", 8, 9, TN_WINDOW_ATTRIBUTES " group:i");
