// MatMul, and Gemm in terms of it.
#include "ops/nn/common.h"
#include "ops/nn/matmul.kernel.h"

static tn_status check_depth(const tn_infer *in, tn_dim left, tn_dim right) {
  TN_TRY(tn_infer_check_type(in, 1));
  if (!tn_dim_differ(left, right)) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "input %s has rows of %" PRId64 " elements, but %s has columns of %" PRId64,
                  tn_infer_phrase(in, 0).text, left.value, tn_infer_phrase(in, 1).text,
                  right.value);
}

static tn_status matmul_infer(tn_infer *in) {
  const tn_info *a = tn_infer_input(in, 0), *b = tn_infer_input(in, 1);
  tn_info *out = in->out;
  TN_TRY(tn_infer_check_rank(in, 0, 1, TN_MAX_RANK));
  TN_TRY(tn_infer_check_rank(in, 1, 1, TN_MAX_RANK));
  TN_TRY(check_depth(in, a->dims[a->rank - 1], b->dims[tn_max(b->rank - 2, 0)]));
  tn_info batch = *b;
  batch.rank = (int)tn_max(b->rank - 2, 0);
  out->rank = (int)tn_max(a->rank - 2, 0);
  if (!tn_infer_broadcast(in, out, &batch))
    return tn_error(TN_INVALID_FORMAT, "the batch axes of inputs %s and %s do not broadcast",
                    tn_infer_phrase(in, 0).text, tn_infer_phrase(in, 1).text);
  if (a->rank > 1) out->dims[out->rank++] = a->dims[a->rank - 2];
  if (b->rank > 1) out->dims[out->rank++] = b->dims[b->rank - 1];
  return NULL;
}

const tn_op tn_op_matmul = {
    .name = "MatMul",
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_NUMBERS,
    .takes_program = true,
    .channel_inputs = 1,
    .infer = matmul_infer,
    TN_PORTABLE(tn_matmul_kernel, "nn/matmul.kernel.h"),
};

static tn_status gemm_infer(tn_infer *in) {
  const tn_info *a = tn_infer_input(in, 0), *b = tn_infer_input(in, 1);
  int flip_a = tn_node_int(in->node, "transA", 0) != 0;
  int flip_b = tn_node_int(in->node, "transB", 0) != 0;
  TN_TRY(tn_infer_check_rank(in, 0, 2, 2));
  TN_TRY(tn_infer_check_rank(in, 1, 2, 2));
  TN_TRY(check_depth(in, a->dims[!flip_a], b->dims[flip_b]));
  in->out->dims[0] = a->dims[flip_a];
  in->out->dims[1] = b->dims[!flip_b];
  TN_TRY(tn_infer_check_type(in, 2));
  return tn_infer_check_fits(in, 2, in->out);
}

static tn_value *transposed_if(tn_rewriter *rw, const tn_node *node, int input, const char *flag) {
  tn_value *x = tn_node_input(node, input);
  return tn_node_int(node, flag, 0) ? TN_EMIT(rw, "Transpose", x) : x;
}

static tn_value *scaled(tn_rewriter *rw, tn_value *x, float factor) {
  return factor == 1 ? x : TN_EMIT(rw, "Mul", x, tn_emit_scalar_like(rw, x, factor));
}

// Whether every integer type that Gemm takes holds it.
static bool is_count(float factor) {
  return factor >= 0 && factor < 0x1p31f && factor == floor(factor);
}

// Integers are multiplied exactly. Factors that they cannot hold are applied in float64.
static tn_status gemm_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  float alpha = tn_node_float(node, "alpha", 1), beta = tn_node_float(node, "beta", 1);
  tn_value *a = transposed_if(rw, node, 0, "transA"), *b = transposed_if(rw, node, 1, "transB");
  tn_value *c = beta != 0 ? tn_node_input(node, 2) : NULL;
  tn_type type = tn_node_input(node, 0)->info.type;
  bool holds_factors = tn_is_real(type) || (is_count(alpha) && (!c || is_count(beta)));
  tn_type scaling = holds_factors ? type : TN_FLOAT64;
  tn_value *y = scaled(rw, tn_emit_cast(rw, TN_EMIT(rw, "MatMul", a, b), scaling), alpha);
  if (c) y = TN_EMIT(rw, "Add", y, scaled(rw, tn_emit_cast(rw, c, scaling), beta));
  *results = tn_emit_cast(rw, y, type);
  return NULL;
}

const tn_op tn_op_gemm = {
    .name = "Gemm",
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS | TN_INDICES | 1 << TN_UINT32 | 1 << TN_UINT64,
    .attributes = "alpha:f beta:f transA:i transB:i",
    .infer = gemm_infer,
    .expand = gemm_expand,
    .is_saved_expanded = true,
};
