// Between real numbers and integers: QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "ops/quantized/parameters.h"

enum { X, SCALE, ZERO_POINT };
enum { QUANTIZED = TN_BYTES | 1 << TN_INT16 | 1 << TN_UINT16 };

// The axis along which the scale varies.
static tn_status find_axis(const tn_node *node, int *out_axis) {
  *out_axis = TN_PER_TENSOR;
  if (tn_info_count(&tn_node_input(node, SCALE)->info) == 1) return NULL;
  return tn_infer_axis(tn_node_int(node, "axis", 1), tn_node_input(node, X)->info.rank, out_axis);
}

static tn_status check_blocks(const tn_infer *in, int index, int axis, int64_t block) {
  const tn_info *x = tn_infer_input(in, X), *parameter = tn_infer_input(in, index);
  if (!parameter) return NULL;
  bool fits = block > 0 && parameter->rank == x->rank;
  for (int a = 0; fits && a < x->rank; a++) {
    tn_dim size = x->dims[a];
    if (a == axis && !tn_dim_known(size)) continue;
    if (a == axis) size.value = size.value / block + (size.value % block != 0);
    fits = !tn_dim_differ(parameter->dims[a], size);
  }
  if (fits) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "input %s must have one number for each block of %" PRId64 " on axis %d of %s",
                  tn_infer_phrase(in, index).text, block, axis, tn_infer_phrase(in, X).text);
}

// 0 unless the parameters come in blocks.
static int64_t block_size(const tn_node *node, int axis) {
  return axis == TN_PER_TENSOR ? 0 : tn_node_int(node, "block_size", 0);
}

static tn_status check_parameters(const tn_infer *in) {
  int axis;
  TN_TRY(find_axis(in->node, &axis));
  int64_t block = block_size(in->node, axis);
  for (int index = SCALE; index <= ZERO_POINT; index++)
    TN_TRY(block ? check_blocks(in, index, axis, block) : tn_check_parameter(in, index, X, axis));
  return NULL;
}

// In float32, and shaped to broadcast with the input.
static tn_value *emit_parameter(tn_rewriter *rw, const tn_node *node, int index, int axis) {
  tn_value *x = tn_node_input(node, X), *parameter = tn_node_input(node, index);
  int64_t block = block_size(node, axis);
  if (!parameter || !block) return tn_emit_parameter(rw, parameter, TN_FLOAT32, x->info.rank, axis);
  tn_value *size = TN_EMIT(rw, "Squeeze", tn_emit_sizes(rw, x, axis, axis + 1));
  tn_value *positions =
      TN_EMIT(rw, "Range", tn_emit_scalar(rw, TN_INT64, 0), size, tn_emit_scalar(rw, TN_INT64, 1));
  tn_value *blocks = TN_EMIT(rw, "Div", positions, TN_EMIT_INTS(rw, block));
  return TN_EMIT_WITH(rw, "Gather", TN_ATTRIBUTES(TN_INT("axis", axis)),
                      tn_emit_cast(rw, parameter, TN_FLOAT32), blocks);
}

static tn_status quantize_infer(tn_infer *in) {
  const tn_info *zero_point = tn_infer_input(in, ZERO_POINT);
  tn_type *type = &in->out->type;
  TN_TRY(tn_node_type(in->node, "output_dtype", zero_point ? zero_point->type : TN_UINT8, type));
  if (!tn_type_in(*type, QUANTIZED))
    return tn_error(TN_INVALID_FORMAT, "it would give %s, but must give 8- or 16-bit integers",
                    tn_type_name(*type));
  TN_TRY(tn_infer_check_type_in(in, SCALE, TN_FLOATS | 1 << TN_INT32));
  TN_TRY(tn_infer_check_type_in(in, ZERO_POINT, 1u << *type));
  return check_parameters(in);
}

// Keeps its type, but only the digits that `precision` has.
static tn_value *emit_rounded(tn_rewriter *rw, tn_value *x, tn_type precision) {
  return tn_type_size(precision) == 2 ? TN_EMIT(rw, "CastLike", tn_emit_cast(rw, x, precision), x)
                                      : x;
}

static tn_status quantize_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  int axis;
  tn_type precision;
  TN_TRY(find_axis(node, &axis));
  TN_TRY(tn_node_type(node, "precision", tn_node_input(node, SCALE)->info.type, &precision));
  if (!tn_type_in(precision, TN_FLOATS | 1 << TN_INT32) || precision == TN_FLOAT64)
    return tn_error(TN_UNSUPPORTED, "dividing in %s is not supported", tn_type_name(precision));
  tn_value *x = emit_rounded(rw, tn_emit_cast(rw, tn_node_input(node, X), TN_FLOAT32), precision);
  tn_value *scale = emit_rounded(rw, emit_parameter(rw, node, SCALE, axis), precision);
  tn_value *steps = emit_rounded(rw, TN_EMIT(rw, "Div", x, scale), precision);
  *results = tn_emit_quantized(rw, steps, emit_parameter(rw, node, ZERO_POINT, axis),
                               tn_node_output(node)->info.type);
  return NULL;
}

// `saturate` concerns only 8-bit floats.
const tn_op tn_op_quantize_linear = {
    .name = "QuantizeLinear",
    .since = 10,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = (TN_FLOATS & ~(1 << TN_FLOAT64)) | 1 << TN_INT32,
    .attributes = "axis:i block_size:i output_dtype:i precision:i saturate:i",
    .infer = quantize_infer,
    .expand = quantize_expand,
};

static tn_status dequantize_infer(tn_infer *in) {
  tn_type *type = &in->out->type;
  TN_TRY(tn_infer_check_type_in(in, SCALE, TN_FLOATS));
  TN_TRY(tn_check_zero_point(in, ZERO_POINT, X));
  TN_TRY(tn_node_type(in->node, "output_dtype", tn_infer_input(in, SCALE)->type, type));
  if (!tn_is_real(*type) || *type == TN_FLOAT64)
    return tn_error(TN_INVALID_FORMAT, "it would give %s, but must give 16- or 32-bit real numbers",
                    tn_type_name(*type));
  return check_parameters(in);
}

static tn_status dequantize_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  int axis;
  TN_TRY(find_axis(node, &axis));
  tn_value *zero_point = emit_parameter(rw, node, ZERO_POINT, axis);
  tn_value *steps = tn_emit_centered(rw, tn_node_input(node, X), zero_point, TN_FLOAT32);
  tn_value *y = TN_EMIT(rw, "Mul", steps, emit_parameter(rw, node, SCALE, axis));
  *results = tn_emit_cast(rw, y, tn_node_output(node)->info.type);
  return NULL;
}

const tn_op tn_op_dequantize_linear = {
    .name = "DequantizeLinear",
    .since = 10,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = QUANTIZED | 1 << TN_INT32,
    .attributes = "axis:i block_size:i output_dtype:i",
    .infer = dequantize_infer,
    .expand = dequantize_expand,
};

// One end of the range of `x` and 0. What is computed from a tensor that is stored as float16 is
// stored so too, and a scale would underflow there; the step through float64 ends that chain.
static tn_value *emit_limit(tn_rewriter *rw, tn_value *x, const char *reduce, const char *widen) {
  tn_value *wide = tn_emit_cast(rw, TN_EMIT(rw, reduce, x), TN_FLOAT64);
  tn_value *limit =
      tn_emit_cast(rw, TN_EMIT(rw, "Reshape", wide, tn_emit_ints(rw, NULL, 0)), TN_FLOAT32);
  return TN_EMIT(rw, widen, limit, tn_emit_scalar(rw, TN_FLOAT32, 0));
}

static tn_status dynamic_quantize_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, X);
  tn_value *low = emit_limit(rw, x, "ReduceMin", "Min");
  tn_value *range = TN_EMIT(rw, "Sub", emit_limit(rw, x, "ReduceMax", "Max"), low);
  tn_value *step = TN_EMIT(rw, "Div", range, tn_emit_scalar_like(rw, x, UINT8_MAX));
  // ONNX would divide by zero for a tensor of zeros. ONNX Runtime gives it the scale 1.
  tn_value *scale = TN_EMIT(rw, "IfNonzero", range, step, tn_emit_scalar_like(rw, x, 1));
  tn_value *zero_point = TN_EMIT(rw, "QuantizeLinear", TN_EMIT(rw, "Neg", low), scale);
  results[X] = TN_EMIT(rw, "QuantizeLinear", x, scale, zero_point);
  results[SCALE] = scale;
  results[ZERO_POINT] = zero_point;
  return NULL;
}

const tn_op tn_op_dynamic_quantize_linear = {
    .name = "DynamicQuantizeLinear",
    .since = 11,
    .min_inputs = 1,
    .max_inputs = 1,
    .max_outputs = 3,
    .types = 1 << TN_FLOAT32,
    .expand = dynamic_quantize_expand,
};
