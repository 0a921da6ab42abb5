// Works back from the product of weights and values, through a softmax and any scales and masks, to
// the product of queries and keys. Once it has found a softmax, it logs why it gives up.
#include "base/log.h"
#include "ops/nn/attention.kernel.h"
#include "passes/keep.h"
#include "passes/merge/attention/attention.h"
#include "passes/merge/sizes.h"

enum { LONGEST_CHAIN = 8, ALIGNMENT = 8 };

static tn_dim rows_of(const tn_info *x) { return x->dims[x->rank - 2]; }
static tn_dim columns_of(const tn_info *x) { return x->dims[x->rank - 1]; }

bool tn_attention_spread(tn_attention *a, int input, const tn_info *x, const tn_info *scores) {
  tn_matrices *m = &a->params.inputs[input];
  int rank = scores->rank, first = 0, end = rank - 2;
  while (first < end && tn_dim_is(tn_info_aligned_dim(x, rank, first), 1) &&
         !tn_dim_is(scores->dims[first], 1))
    first++;
  while (end > first && tn_dim_is(tn_info_aligned_dim(x, rank, end - 1), 1)) end--;
  for (int axis = first; axis < end; axis++) {
    if (tn_dim_same(tn_info_aligned_dim(x, rank, axis), scores->dims[axis])) continue;
    if (axis || rank != 4 || !tn_dim_known(scores->dims[1])) return false;
    a->may_differ = true;
  }
  tn_dim repeats = tn_dim_product(a->algebra, scores->dims + end, rank - 2 - end);
  m->sets_batch = !first && end;
  if (first == end) return true;
  m->span *= repeats.value;
  m->repeats *= repeats.value;
  return tn_dim_known(repeats) && repeats.value;
}

// Whether `reader`, and `other` if given, are all that need its elements.
static bool is_private(const tn_value *value, const tn_node *reader, const tn_node *other) {
  TN_EACH_USE(use, value) {
    if (use->node != reader && use->node != other && use->node->op->kind != TN_OP_MEASURES)
      return false;
  }
  return !value->is_output;
}

// The input of a conversion, or of a reshape that keeps the keys together.
static tn_value *passed_on(const tn_node *node) {
  tn_value *x = tn_node_input(node, 0);
  const tn_info *y = &tn_node_output(node)->info;
  bool regroups = node->op->kind == TN_OP_RESHAPES && x->info.rank > 1 && y->rank > 1 &&
                  tn_dim_same(columns_of(&x->info), columns_of(y));
  return regroups || tn_node_converts_reals(node) ? x : NULL;
}

// The IsNaN of where(isnan(x), 0, x).
static const tn_node *test_for_nan(const tn_node *node) {
  if (node->op != &tn_op_if_nonzero) return NULL;
  tn_value *x = tn_node_input(node, 2);
  const tn_node *cast = tn_value_producer_if(tn_node_input(node, 0), &tn_op_cast);
  const tn_node *test = cast ? tn_value_producer_if(tn_node_input(cast, 0), &tn_op_is_nan) : NULL;
  return test && tn_node_input(test, 0) == x && tn_single_number(tn_node_input(node, 1), x) == 0
             ? test
             : NULL;
}

typedef struct {
  tn_attention a;
  const tn_node *first, *softmax, *second;  // Of the two products.
  const char *obstacle;
} match;

static bool fail(match *m, const char *obstacle) {
  if (!m->obstacle) m->obstacle = obstacle;
  return false;
}

// Moves from a node to the producer of one of its inputs.
static const tn_node *step_back(match *m, const tn_node *node, const tn_value *input) {
  if (!input || !input->producer) return NULL;
  if (!is_private(input, node, test_for_nan(node)))
    fail(m, "its scores or weights have other readers");
  if (node->keeps || input->producer->keeps) fail(m, "some of it is kept in float32");
  m->a.is_reshaped |= node->op->kind == TN_OP_RESHAPES;
  return input->producer;
}

static const tn_node *find_softmax(match *m) {
  const tn_node *node = step_back(m, m->second, tn_node_input(m->second, 0));
  for (int i = 0; node && i < LONGEST_CHAIN; i++) {
    m->a.params.or_zero |= node->op == &tn_op_softmax_or_zero || test_for_nan(node);
    if (TN_OP_IS(node->op, &tn_op_softmax, &tn_op_softmax_or_zero)) return node;
    node = step_back(m, node, test_for_nan(node) ? tn_node_input(node, 2) : passed_on(node));
  }
  return NULL;
}

// Whether a product of two activations is among the nearest nodes that it comes of.
static bool comes_of_scores(const tn_value *value) {
  enum { MOST_VALUES = 32 };
  const tn_value *queue[MOST_VALUES] = {value};
  for (int n = 0, count = 1; n < count; n++) {
    const tn_node *node = queue[n] ? queue[n]->producer : NULL;
    if (!node) continue;
    if (node->op == &tn_op_matmul && !tn_node_input(node, 1)->info.constant) return true;
    for (int i = 0; i < (node->op->scalar ? node->input_count : 1) && count < MOST_VALUES; i++)
      queue[count++] = node->op->scalar ? tn_node_input(node, i) : passed_on(node);
  }
  return false;
}

static bool is_unmasked(const tn_value *scores) {
  double factor;
  for (int i = 0; i < LONGEST_CHAIN && scores && scores->producer; i++) {
    const tn_node *node = scores->producer;
    if (node->op == &tn_op_matmul) return true;
    if (!(scores = passed_on(node))) scores = tn_match_factor(node, &factor);
  }
  return false;
}

static bool read_standard_masks(tn_attention *a, const tn_node *node) {
  const tn_info *scores = &tn_node_output(node)->info;
  const tn_mask_params *p = node->params;
  tn_value *mask = tn_node_input(node, TN_MASK_GIVEN);
  if (p->has_lengths || (p->is_causal && tn_node_input(node, TN_MASK_PAST)) ||
      (mask && !(mask->info.rank && tn_dim_same(columns_of(&mask->info), columns_of(scores)))))
    return false;
  if (p->is_causal && !tn_attention_hide(a, TN_MASK_HIDES_FUTURE, NULL, -INFINITY, scores))
    return false;
  if (mask && mask->info.type == TN_BOOL)
    return tn_attention_hide(a, TN_MASK_HIDES_ZERO, mask, -INFINITY, scores);
  return !mask ||
         tn_attention_add(a, mask, scores, is_unmasked(tn_node_input(node, TN_MASK_SCORES)));
}

// Notes what a node does to the scores, and gives those that it takes. NULL if it does anything
// else.
static tn_value *read_change(tn_attention *a, const tn_node *node) {
  double factor;
  tn_value *x = tn_match_factor(node, &factor);
  if (x) {
    a->params.scale *= factor;
    return x;
  }
  if (node->op == &tn_op_mask_scores)
    return read_standard_masks(a, node) ? tn_node_input(node, TN_MASK_SCORES) : NULL;
  if (node->op == &tn_op_add) {
    int side = !comes_of_scores(tn_node_input(node, 0));
    x = tn_node_input(node, side);
    return x->info.rank > 1 &&
                   tn_attention_add(a, tn_node_input(node, !side), &x->info, is_unmasked(x))
               ? x
               : NULL;
  }
  for (int side = 1; node->op == &tn_op_if_nonzero && side <= 2; side++) {
    x = tn_node_input(node, side);
    double fill = tn_single_number(tn_node_input(node, 3 - side), x);
    tn_mask_kind kind = side == 1 ? TN_MASK_HIDES_ZERO : TN_MASK_HIDES_NONZERO;
    if (!isnan(fill) && x->info.rank > 1)
      return tn_attention_hide(a, kind, tn_node_input(node, 0), fill, &x->info) ? x : NULL;
  }
  return passed_on(node);
}

static void turn_masks_round(tn_attention *a) {
  tn_attention old = *a;
  for (int64_t to = 0, from = a->params.mask_count; from--; to++) {
    a->params.masks[to] = old.params.masks[from];
    a->params.inputs[TN_FIRST_MASK + to] = old.params.inputs[TN_FIRST_MASK + from];
    a->inputs[TN_FIRST_MASK + to] = old.inputs[TN_FIRST_MASK + from];
  }
}

static bool read_scores(match *m) {
  const tn_info *weights = &tn_node_output(m->softmax)->info;
  if (*(const tn_axes *)m->softmax->params != 1u << (weights->rank - 1))
    return fail(m, "its softmax is not along the keys");
  const tn_node *node = step_back(m, m->softmax, tn_node_input(m->softmax, 0));
  bool are_queries_stacked = false;
  for (int i = 0; node && node->op != &tn_op_matmul && i < 2 * LONGEST_CHAIN; i++) {
    int64_t masks = m->a.params.mask_count;
    tn_value *x = read_change(&m->a, node);
    if (x && node->op->kind == TN_OP_RESHAPES)
      are_queries_stacked |= !tn_dim_same(rows_of(&x->info), rows_of(&tn_node_output(node)->info));
    node = are_queries_stacked && masks != m->a.params.mask_count ? NULL : step_back(m, node, x);
  }
  if (!node || node->op != &tn_op_matmul)
    return fail(m, "its scores are not a product with a scale and up to three plain masks");
  m->first = node;
  turn_masks_round(&m->a);
  return true;
}

static bool is_head_size(tn_dim depth) {
  return tn_dim_known(depth) && depth.value > 0 && depth.value <= TN_DEEPEST_HEAD &&
         depth.value % ALIGNMENT == 0;
}

// Where heads share keys and values, a product may have the queries of several as its rows.
static bool read_operand(match *m, int input) {
  tn_attention *a = &m->a;
  const tn_node *product = input == TN_VALUES ? m->second : m->first;
  tn_value *x = tn_node_input(product, input != TN_QUERIES);
  const tn_info *result = &tn_node_output(product)->info;
  tn_dim queries = rows_of(&tn_node_output(m->softmax)->info), stacked = tn_dim_of(1);
  if (a->is_reshaped && (!tn_dim_divide_exactly(a->algebra, rows_of(result), queries, &stacked) ||
                         !tn_dim_known(stacked) || !stacked.value))
    return false;
  tn_dim tokens = input == TN_KEYS ? columns_of(&x->info) : rows_of(&x->info);
  bool is_split = input == TN_QUERIES && stacked.value > 1;
  if (!tn_attention_trace(a, input, x, is_split ? queries : tokens,
                          tn_node_output(m->second)->info.type))
    return false;
  tn_matrices *found = &a->params.inputs[input];
  int64_t span = found->span;
  if (!tn_attention_spread(a, input, &x->info, result)) return false;
  if (input != TN_QUERIES) found->span *= stacked.value, found->repeats *= stacked.value;
  return !is_split || found->span == span;
}

static bool read_operands(match *m) {
  tn_attention_params *p = &m->a.params;
  const tn_info *q = &tn_node_input(m->first, 0)->info, *k = &tn_node_input(m->first, 1)->info;
  const tn_info *v = &tn_node_input(m->second, 1)->info,
                *weights = &tn_node_output(m->softmax)->info;
  if (q->rank < 2 || k->rank < 2 || v->rank < 2 || !is_head_size(columns_of(q)) ||
      !tn_dim_same(columns_of(q), rows_of(k)) || !is_head_size(columns_of(v)))
    return fail(m, "its heads' size is not a multiple of 8 up to 128");
  p->depth = columns_of(q).value;
  p->value_depth = columns_of(v).value;
  if (!read_operand(m, TN_QUERIES) || !read_operand(m, TN_KEYS) || !read_operand(m, TN_VALUES) ||
      (m->a.may_differ && m->a.is_reshaped))
    return fail(m, "its queries, keys, values and masks are not proved to have the same heads");
  if (!(p->scale >= 0x1p-30 && p->scale <= 0x1p30))
    return fail(m, "its scale is not an ordinary one");
  // With a batch and heads on one axis, the result is best cut as the queries were.
  tn_dim heads =
      weights->rank > 3 ? weights->dims[weights->rank - 3] : tn_dim_unknown(m->a.algebra);
  const tn_matrices *queries = &p->inputs[TN_QUERIES];
  p->heads = tn_dim_known(heads) ? tn_max(heads.value, 1) : queries->sets_batch ? queries->span : 1;
  return true;
}

bool tn_node_may_end_attention(const tn_node *node) {
  return node->op == &tn_op_matmul && tn_node_input(node, 0)->info.rank > 1 &&
         find_softmax(&(match){.second = node});
}

tn_status tn_merge_attention(tn_rewriter *rw, tn_node *node) {
  const tn_info *result = &tn_node_output(node)->info;
  if (!tn_node_may_end_attention(node)) return NULL;
  match m = {.a = {&rw->graph->algebra, .params.scale = 1}, .second = node};
  m.softmax = find_softmax(&m);
  if (!tn_multiplies_on_tensor_cores(tn_merge_abilities(rw), result->type))
    fail(&m, "its type and precision have no tensor cores here");
  if (!m.obstacle && read_scores(&m) && read_operands(&m) && !m.obstacle) {
    tn_value *y = tn_emit_fused_attention(rw, &m.a.params, m.a.inputs);
    if (!y || (!m.a.is_reshaped && result->rank == 4 && tn_dim_known(result->dims[1]))) {
      tn_rewriter_replace(rw, y);
    } else if (tn_can_emit_shape(rw, result, y)) {
      tn_rewriter_replace(rw, tn_emit_reshaped(rw, y, result));
    } else {
      tn_node_remove_if_unused(rw->graph, y->producer);
      fail(&m, "the shape of its result does not follow from those of the inputs");
    }
  }
  if (m.obstacle)
    tn_log(TN_LOG_VERBOSE, "the attention of '%s' is not fused: %s", tn_node_label(m.softmax),
           m.obstacle);
  return NULL;
}
