// Attention, as two matrix products with masks and a softmax between them.
#include "ops/nn/attention.kernel.h"
#include "ops/nn/common.h"

// ---- Every kind of mask, in one step ----

// A mask may end before the keys do. One that is 1 wide broadcasts instead, unless `pads` is set.
static tn_status mask_width(const tn_infer *in, int64_t *out_width) {
  const tn_info *mask = tn_infer_input(in, TN_MASK_GIVEN);
  tn_info covered = *in->out;
  if (mask && mask->rank) {
    tn_dim width = mask->dims[mask->rank - 1], keys = covered.dims[3];
    bool broadcasts = tn_dim_is(width, 1) && !tn_node_int(in->node, "pads", 0);
    if (!broadcasts && (width.term || keys.term || width.value < keys.value))
      covered.dims[3] = width;
  }
  *out_width = covered.dims[3].value;
  return tn_infer_check_fits(in, TN_MASK_GIVEN, &covered);
}

static tn_status mask_scores_infer(tn_infer *in) {
  tn_mask_params *p = in->params;
  tn_ints past;
  TN_TRY(tn_infer_ints(in, NULL, TN_MASK_PAST, &past));
  *p = (tn_mask_params){.past = past.given ? past.items[0].value : 0,
                        .has_mask = tn_infer_input(in, TN_MASK_GIVEN) != NULL,
                        .has_lengths = tn_infer_input(in, TN_MASK_LENGTHS) != NULL,
                        .is_causal = tn_node_int(in->node, "is_causal", 0) != 0};
  TN_TRY(tn_infer_check_vector(in, TN_MASK_LENGTHS, in->out->dims[0], "sample"));
  return mask_width(in, &p->width);
}

const tn_op tn_op_mask_scores = {
    .name = "MaskScores",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 4,
    .types = TN_FLOATS,
    .attributes = "is_causal:i pads:i",
    .shape_inputs = 1 << TN_MASK_PAST,
    .takes_program = true,
    .infer = mask_scores_infer,
    TN_PARAMS(tn_mask_params),
    TN_PORTABLE(tn_mask_scores_kernel, "nn/attention.kernel.h"),
};

// ---- The operator ----

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, LENGTHS };
// The values of qk_matmul_output_mode.
enum { RAW, MASKED, CAPPED, WEIGHTS, STAGE_COUNT };

static const char *heads_attribute(int input) {
  return input == QUERY ? "q_num_heads" : "kv_num_heads";
}

// [batch, heads, sequence, head], whichever rank the input has.
static tn_status shape_in_heads(tn_infer *in, int input, tn_dim dims[4]) {
  const tn_info *x = tn_infer_input(in, input);
  TN_TRY(tn_infer_check_rank(in, input, in->out->rank, in->out->rank));
  memcpy(dims, x->dims, 4 * sizeof *dims);
  if (x->rank == 4) return NULL;
  dims[1] = tn_dim_of(tn_node_int(in->node, heads_attribute(input), 0));
  dims[2] = x->dims[1];
  return tn_infer_split(in, input, 2, heads_attribute(input), &dims[3]);
}

static tn_status check_shapes(tn_infer *in) {
  tn_dim q[4], k[4], v[4];
  TN_TRY(tn_infer_check_rank(in, QUERY, 3, 4));
  TN_TRY(shape_in_heads(in, QUERY, q));
  TN_TRY(shape_in_heads(in, KEY, k));
  TN_TRY(shape_in_heads(in, VALUE, v));
  if (tn_dim_differ(q[0], k[0]) || tn_dim_differ(q[3], k[3]))
    return tn_error(TN_INVALID_FORMAT, "queries %s and keys %s differ in batch or in head size",
                    tn_infer_phrase(in, QUERY).text, tn_infer_phrase(in, KEY).text);
  if (tn_dim_differ(k[0], v[0]) || tn_dim_differ(k[1], v[1]) || tn_dim_differ(k[2], v[2]))
    return tn_error(TN_INVALID_FORMAT, "keys %s and values %s may differ only in head size",
                    tn_infer_phrase(in, KEY).text, tn_infer_phrase(in, VALUE).text);
  if (tn_dim_is(k[1], 0) || (tn_dim_known(q[1]) && tn_dim_known(k[1]) && q[1].value % k[1].value))
    return tn_error(TN_INVALID_FORMAT, "the heads of keys %s must divide those of queries %s",
                    tn_infer_phrase(in, KEY).text, tn_infer_phrase(in, QUERY).text);
  return NULL;
}

static tn_status attention_infer(tn_infer *in) {
  const tn_info *lengths = tn_infer_input(in, LENGTHS);
  int64_t stage = tn_node_int(in->node, "qk_matmul_output_mode", RAW);
  if (stage < RAW || stage >= STAGE_COUNT)
    return tn_error(TN_INVALID_FORMAT, "qk_matmul_output_mode is %" PRId64 ", but must be 0 to 3",
                    stage);
  if (!tn_infer_input(in, PAST_KEY) != !tn_infer_input(in, PAST_VALUE))
    return tn_error(TN_INVALID_FORMAT, "past_key and past_value must be given together");
  if (!tn_is_real(tn_infer_input(in, VALUE)->type) || (lengths && lengths->type != TN_INT64))
    return tn_error(TN_INVALID_FORMAT, "its values must be floats, and nonpad_kv_seqlen int64");
  TN_TRY(tn_infer_check_type(in, KEY));
  return check_shapes(in);
}

static const int64_t SWAP_HEADS_AND_SEQUENCE[] = {0, 2, 1, 3};

static tn_value *in_heads(tn_rewriter *rw, const tn_node *node, int input) {
  tn_value *x = tn_node_input(node, input);
  if (x->info.rank == 4) return x;
  tn_value *heads = TN_EMIT_INTS(rw, tn_node_int(node, heads_attribute(input), 0));
  tn_value *head_size = TN_EMIT(rw, "Div", tn_emit_sizes(rw, x, 2, 3), heads);
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 0, 2), heads, head_size);
  return tn_emit_transpose(rw, tn_emit_in_shape(rw, x, shape), SWAP_HEADS_AND_SEQUENCE);
}

static tn_value *without_heads(tn_rewriter *rw, tn_value *x) {
  x = tn_emit_transpose(rw, x, SWAP_HEADS_AND_SEQUENCE);
  tn_value *width = TN_EMIT(rw, "ReduceProd", tn_emit_sizes(rw, x, 2, 4));
  return tn_emit_in_shape(rw, x, TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 0, 2), width));
}

static tn_value *with_past(tn_rewriter *rw, const tn_node *node, int input, int past) {
  tn_value *x = in_heads(rw, node, input);
  return tn_node_input(node, past) ? TN_EMIT_CONCAT(rw, 2, tn_node_input(node, past), x) : x;
}

// Where several heads of `a` share one of `b`, their rows are stacked, so `b` is never repeated.
static tn_value *grouped_product(tn_rewriter *rw, tn_value *a, tn_value *b) {
  if (rw->failure || tn_dim_same(a->info.dims[1], b->info.dims[1]))
    return TN_EMIT(rw, "MatMul", a, b);
  tn_value *groups = tn_emit_sizes(rw, b, 1, 2);
  tn_value *group_size = TN_EMIT(rw, "Div", tn_emit_sizes(rw, a, 1, 2), groups);
  tn_value *rows = TN_EMIT(rw, "Mul", group_size, tn_emit_sizes(rw, a, 2, 3));
  tn_value *stacked =
      TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, a, 0, 1), groups, rows, tn_emit_sizes(rw, a, 3, 4));
  tn_value *product = TN_EMIT(rw, "MatMul", tn_emit_in_shape(rw, a, stacked), b);
  return tn_emit_in_shape(
      rw, product, TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, a, 0, 3), tn_emit_sizes(rw, b, 3, 4)));
}

// Before the product, which could otherwise overflow float16.
static tn_value *scaled_queries(tn_rewriter *rw, const tn_node *node) {
  tn_type type = tn_node_input(node, QUERY)->info.type, wide = tn_wide_type(type);
  tn_value *q = tn_emit_cast(rw, in_heads(rw, node, QUERY), wide), *scale;
  if (tn_node_attribute(node, "scale")) {
    scale = tn_emit_scalar(rw, wide, tn_node_float(node, "scale", 1));
  } else {
    tn_value *head_size = tn_emit_cast(rw, tn_emit_sizes(rw, q, 3, 4), wide);
    scale = TN_EMIT(rw, "Reciprocal", TN_EMIT(rw, "Sqrt", head_size));
  }
  return tn_emit_cast(rw, TN_EMIT(rw, "Mul", q, scale), type);
}

static tn_value *masked(tn_rewriter *rw, const tn_node *node, tn_value *scores) {
  tn_value *mask = tn_node_input(node, MASK), *lengths = tn_node_input(node, LENGTHS);
  tn_value *past = tn_node_input(node, PAST_KEY);
  int64_t is_causal = tn_node_int(node, "is_causal", 0);
  if (!mask && !lengths && !is_causal) return scores;
  return TN_EMIT_WITH(
      rw, "MaskScores",
      TN_ATTRIBUTES(TN_INT("is_causal", is_causal), TN_INT("pads", node->opset >= 24)), scores,
      mask, lengths, past ? tn_emit_sizes(rw, past, 2, 3) : NULL);
}

static tn_value *capped(tn_rewriter *rw, const tn_node *node, tn_value *scores) {
  float cap = tn_node_float(node, "softcap", 0);
  if (cap <= 0) return scores;
  tn_value *limit = tn_emit_scalar_like(rw, scores, cap);
  return TN_EMIT(rw, "Mul", TN_EMIT(rw, "Tanh", TN_EMIT(rw, "Div", scores, limit)), limit);
}

static tn_status attention_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_info *queries = &tn_node_input(node, QUERY)->info;
  tn_value *q = scaled_queries(rw, node), *k = with_past(rw, node, KEY, PAST_KEY);
  tn_value *v = with_past(rw, node, VALUE, PAST_VALUE), *stages[STAGE_COUNT];
  stages[RAW] = grouped_product(rw, q, tn_emit_transpose(rw, k, (const int64_t[]){0, 1, 3, 2}));
  stages[MASKED] = masked(rw, node, stages[RAW]);
  stages[CAPPED] = capped(rw, node, stages[MASKED]);
  // Softmax computes in float32 at least, which meets any other softmax_precision.
  bool in_double = tn_node_int(node, "softmax_precision", 0) == TN_FLOAT64;
  // A query that may see no key, as padding is, must not spread NaN through later layers.
  stages[WEIGHTS] =
      TN_EMIT(rw, "SoftmaxOrZero",
              tn_emit_cast(rw, stages[CAPPED], in_double ? TN_FLOAT64 : queries->type));
  tn_value *weights = tn_emit_cast(rw, stages[WEIGHTS], tn_node_input(node, VALUE)->info.type);
  tn_value *y = tn_emit_cast(rw, grouped_product(rw, weights, v), queries->type);
  results[0] = queries->rank == 3 ? without_heads(rw, y) : y;
  results[1] = k;
  results[2] = v;
  results[3] =
      tn_emit_cast(rw, stages[tn_node_int(node, "qk_matmul_output_mode", RAW)], queries->type);
  return NULL;
}

#define ATTENTION                                                                 \
  .name = "Attention", .min_inputs = 3, .max_outputs = 4, .types = TN_FLOATS,     \
  .attributes =                                                                   \
      "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f " \
      "softcap:f softmax_precision:i",                                            \
  .infer = attention_infer, .expand = attention_expand

const tn_op tn_op_attention_23 = {.since = 23, .max_inputs = 6, ATTENTION};
const tn_op tn_op_attention = {.since = 24, .max_inputs = 7, ATTENTION};
