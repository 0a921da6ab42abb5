// softmax(scale * Q K^T, masked) V, as [batch, heads, queries, value depth]. Q, K and V are read
// where they lie, which is usually in the rows of one matrix product's result.
#pragma once

#include "ops/reduce/row.kernel.h"
#include "ops/tensor/index.kernel.h"

enum { TN_QUERIES, TN_KEYS, TN_VALUES, TN_FIRST_MASK };
enum {
  TN_MOST_MASKS = 3,
  TN_ATTENTION_INPUTS = TN_FIRST_MASK + TN_MOST_MASKS,
  TN_DEEPEST_HEAD = 128
};

// Where an input has its matrix for a head. Heads are counted across the whole batch.
typedef struct {
  int64_t axes;         // A tn_axes. Together they count stretches of heads, and may start again.
  int64_t span;         // The heads in a stretch.
  int64_t sets_batch;   // Whether the stretches cover the batch just once.
  int64_t token_axis;   // -1 for a single token. The rest is not for masks.
  int64_t start, step;  // Along the last axis: of a stretch's first matrix, and to its next.
  int64_t repeats;      // The heads that share each of those.
} tn_matrices;

typedef enum {
  TN_MASK_ADDS,           // Its elements, times the number. The others put the number in a place.
  TN_MASK_HIDES_ZERO,     // Where its element is zero.
  TN_MASK_HIDES_NONZERO,  // Where it is not.
  TN_MASK_HIDES_FUTURE,   // Where the key comes after the query. It has no input.
} tn_mask_kind;

typedef struct {
  int64_t kind;
  double number;
} tn_score_mask;

// All members have 8 bytes, so that an attribute can hold them.
typedef struct {
  int64_t heads, depth, value_depth;
  double scale;
  int64_t or_zero;  // A query that sees only minus infinity gives zeros instead of NaN.
  tn_matrices inputs[TN_ATTENTION_INPUTS];
  int64_t mask_count;
  tn_score_mask masks[TN_MOST_MASKS];  // In the order in which they apply.
} tn_attention_params;

TN_KERNEL int64_t tn_matrix_start(const tn_view *x, const tn_matrices *m, int64_t head) {
  return tn_row_distance(x, (tn_axes)m->axes, head / m->span) + m->start +
         head % m->span / m->repeats * m->step;
}

// 0 along an axis that is absent, or broadcasts.
TN_KERNEL int64_t tn_stride_along(const tn_view *x, int64_t axis) {
  return tn_on_axis(x->dims, x->rank, (int)axis) > 1 ? tn_on_axis(x->strides, x->rank, (int)axis)
                                                     : 0;
}

TN_KERNEL int64_t tn_attention_keys(const tn_kernel_args *args, const tn_attention_params *p) {
  const tn_view *v = &args->in[TN_VALUES];
  int axis = (int)p->inputs[TN_VALUES].token_axis;
  return axis < 0 ? 1 : tn_on_axis(v->dims, v->rank, axis);
}

TN_KERNEL int64_t tn_token_start(const tn_kernel_args *args, const tn_attention_params *p,
                                 int input, int64_t head, int64_t token) {
  const tn_view *x = &args->in[input];
  const tn_matrices *m = &p->inputs[input];
  return tn_matrix_start(x, m, head) + token * tn_stride_along(x, m->token_axis);
}

TN_KERNEL tn_real tn_masked_score(const tn_kernel_args *args, const tn_attention_params *p,
                                  int64_t head, int64_t query, int64_t key, tn_real score) {
  TN_EACH(i, p->mask_count, TN_MOST_MASKS) {
    const tn_view *mask = &args->in[TN_FIRST_MASK + i];
    int64_t kind = p->masks[i].kind;
    tn_real number = (tn_real)p->masks[i].number, element = (tn_real)(key > query);
    if (kind != TN_MASK_HIDES_FUTURE)
      element = tn_load_real(mask, tn_token_start(args, p, TN_FIRST_MASK + i, head, query) +
                                       key * tn_stride_along(mask, mask->rank - 1));
    // In float32, where a mask of its lowest value swallows the score.
    if (kind == TN_MASK_ADDS)
      score = (float)(score + element * number);
    else if ((element == 0) == (kind == TN_MASK_HIDES_ZERO))
      score = number;
  }
  return score;
}

// Computes a whole row. The sums are rescaled whenever a larger score turns up.
TN_KERNEL void tn_fused_attention_kernel(const tn_kernel_args *args, const void *params,
                                         const tn_index *at) {
  const tn_attention_params *p = (const tn_attention_params *)params;
  int64_t head = at->axis[0] * p->heads + at->axis[1], keys = tn_attention_keys(args, p);
  int64_t q = tn_token_start(args, p, TN_QUERIES, head, at->axis[2]);
  tn_real sums[TN_DEEPEST_HEAD] = {0}, total = 0, peak = -tn_bits_float(0x7f7fffff);
  for (int64_t key = 0; key < keys; key++) {
    int64_t k = tn_token_start(args, p, TN_KEYS, head, key);
    int64_t v = tn_token_start(args, p, TN_VALUES, head, key);
    tn_real score = 0;
    for (int64_t i = 0; i < p->depth; i++)
      score += tn_load_real(&args->in[TN_QUERIES], q + i) * tn_load_real(&args->in[TN_KEYS], k + i);
    score = tn_masked_score(args, p, head, at->axis[2], key, score * (tn_real)p->scale);
    tn_real shrink = score > peak ? exp(peak - score) : 1;
    if (score > peak) peak = score;
    tn_real weight = exp(score - peak);
    total = total * shrink + weight;
    for (int64_t i = 0; i < p->value_depth; i++)
      sums[i] = sums[i] * shrink + weight * tn_load_real(&args->in[TN_VALUES], v + i);
  }
  if (total == 0 && (p->or_zero || !keys)) total = 1;
  for (tn_index to = *at; to.axis[3] < p->value_depth; to.axis[3]++)
    tn_store_real(&args->out, &to, sums[to.axis[3]] / total);
}
