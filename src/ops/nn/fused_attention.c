// What passes/merge/attention makes. That has checked all that does not depend on dynamic axes.
#include "ops/nn/fused_attention.h"

#include "ops/infer.h"

enum { WORDS = sizeof(tn_attention_params) / sizeof(int64_t) };

tn_value *tn_emit_fused_attention(tn_rewriter *rw, const tn_attention_params *params,
                                  tn_value *const *inputs) {
  int64_t words[WORDS];
  memcpy(words, params, sizeof words);
  return tn_emit(rw, tn_op_fused_attention.name, TN_ATTRIBUTES(TN_INTS("params", words, WORDS)),
                 inputs, TN_ATTENTION_INPUTS);
}

static tn_dim tokens_of(const tn_info *x, const tn_matrices *m) {
  return m->token_axis < 0 ? tn_dim_of(1) : x->dims[m->token_axis];
}

static tn_dim batch_of(tn_infer *in, const tn_info *x, const tn_matrices *m) {
  if (!m->sets_batch) return tn_dim_of(1);
  tn_dim heads = tn_dim_of(m->span);
  for (int axis = 0; axis < x->rank; axis++)
    if (m->axes >> axis & 1) heads = tn_dim_mul(in->algebra, heads, x->dims[axis]);
  return tn_dim_div(in->algebra, heads,
                    tn_dim_of(((const tn_attention_params *)in->params)->heads));
}

// What an input shows of the batch, the queries and the keys.
static tn_info scores_of(tn_infer *in, int index) {
  const tn_info *x = tn_infer_input(in, index);
  const tn_matrices *m = &((const tn_attention_params *)in->params)->inputs[index];
  tn_dim one = tn_dim_of(1), batch = batch_of(in, x, m), tokens = tokens_of(x, m);
  if (index == TN_QUERIES) return TN_INFO(0, batch, tokens, one);
  if (index < TN_FIRST_MASK) return TN_INFO(0, batch, one, tokens);
  return TN_INFO(0, batch, tokens, tn_info_aligned_dim(x, 1, 0));
}

// The values and the masks must have the others' keys, and only the values may widen the batch.
static bool join(tn_infer *in, int index, tn_info *scores) {
  tn_info own = scores_of(in, index), old = *scores;
  if (index == TN_VALUES && tn_dim_differ(own.dims[2], old.dims[2])) return false;
  if (index < TN_FIRST_MASK) return tn_infer_broadcast(in, scores, &own);
  for (int axis = 0; axis < own.rank; axis++)
    if (!tn_dim_is(own.dims[axis], 1) && tn_dim_differ(own.dims[axis], old.dims[axis]))
      return false;
  return true;
}

static tn_status fused_attention_infer(tn_infer *in) {
  tn_attention_params *p = in->params;
  memcpy(p, tn_node_attribute(in->node, "params")->ints, sizeof *p);
  tn_info scores = {0};
  for (int i = 0; i < TN_ATTENTION_INPUTS; i++)
    if (tn_infer_input(in, i) && !join(in, i, &scores))
      return tn_error(TN_INVALID_FORMAT,
                      "input %s does not fit attention whose batch, queries and keys are %s",
                      tn_infer_phrase(in, i).text, tn_info_phrase(&scores).text);
  *in->out = TN_INFO(in->out->type, scores.dims[0], tn_dim_of(p->heads), scores.dims[1],
                     tn_dim_of(p->value_depth));
  return NULL;
}

static void fused_attention_rows(const void *params, tn_shape *work) {
  (void)params;
  work->dims[3] = 1;
}

const tn_op tn_op_fused_attention = {
    .name = "FusedAttention",
    .is_internal = true,
    .min_inputs = TN_FIRST_MASK,
    .max_inputs = TN_ATTENTION_INPUTS,
    .types = TN_FLOATS,
    .attributes = "params:I",
    .channel_inputs = 1 << TN_QUERIES | 1 << TN_KEYS | 1 << TN_VALUES,
    .infer = fused_attention_infer,
    TN_PARAMS(tn_attention_params),
    TN_PORTABLE(tn_fused_attention_kernel, "nn/fused_attention.kernel.h"),
    .rows = fused_attention_rows,
};
