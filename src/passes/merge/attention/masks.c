// Takes a mask apart. Exporters build one for every query and key, most often from parts that are
// always true, that hide the future, or that are the same for all queries. Those cost next to
// nothing.
#include "passes/keep.h"
#include "passes/merge/attention/attention.h"

static tn_dim dim_from_end(const tn_info *x, int back) { return tn_info_aligned_dim(x, back, 0); }

// Whether broadcasting with it could give the scores another shape. Where both have a dynamic axis,
// it is taken not to, and a run in which it would is refused.
static bool widens(const tn_info *x, const tn_info *scores) {
  for (int back = 1; back <= x->rank; back++)
    if (!tn_dim_is(dim_from_end(x, back), 1) && tn_dim_is(dim_from_end(scores, back), 1))
      return true;
  return x->rank > scores->rank;
}

static tn_value *unexpanded(tn_value *mask, const tn_info *scores) {
  while (tn_value_producer_if(mask, &tn_op_expand) && !widens(&mask->info, scores))
    mask = tn_node_input(mask->producer, 0);
  return mask;
}

static bool note(tn_attention *a, tn_mask_kind kind, double number, tn_value *mask,
                 const tn_info *scores) {
  tn_attention_params *p = &a->params;
  if (p->mask_count == TN_MOST_MASKS) return false;
  int input = TN_FIRST_MASK + (int)p->mask_count;
  p->masks[p->mask_count++] = (tn_score_mask){kind, (float)(number * p->scale)};
  p->inputs[input] = (tn_matrices){.span = 1, .token_axis = -1, .repeats = 1};
  if (!(a->inputs[input] = mask)) return true;
  const tn_info *x = &mask->info;
  if (x->rank > 1) p->inputs[input].token_axis = x->rank - 2;
  if (x->rank > 2) p->inputs[input].axes = (1 << (x->rank - 2)) - 1;
  return !widens(x, scores) && x->rank <= TN_IMAGE_RANK && tn_attention_spread(a, input, x, scores);
}

// Whether a constant mask holds one number up to each query's own key, and another after that.
static bool is_two_sided(const tn_info *mask, const tn_info *scores, double *out_past,
                         double *out_future) {
  const tn_tensor *known = mask->constant;
  if (!known || !known->bytes || widens(mask, scores)) return false;
  for (int back = 1; back <= mask->rank; back++)
    if (!tn_dim_is(dim_from_end(mask, back), 1) && !tn_dim_known(dim_from_end(scores, back)))
      return false;
  int64_t count = tn_info_count(mask), keys = dim_from_end(mask, 1).value;
  int64_t queries = dim_from_end(mask, 2).value;
  *out_past = tn_get_real(known->type, known->data, 0);
  *out_future = tn_get_real(known->type, known->data, queries > 1 && keys > 1);
  for (int64_t i = 0; i < count; i++)
    if (tn_get_real(known->type, known->data, i) !=
        (i % keys > i / keys % queries ? *out_future : *out_past))
      return false;
  return true;
}

enum { KEY_POSITION = 1, QUERY_POSITION = 2 };

// Whether a value counts up from 0 along the scores' keys or queries, and along nothing else.
static bool is_position(const tn_value *value, int back, const tn_info *scores) {
  const tn_info *x = &value->info;
  for (int other = 1; other <= x->rank; other++)
    if (other != back && !tn_dim_is(dim_from_end(x, other), 1)) return false;
  while (value->producer && value->producer->op->kind == TN_OP_RESHAPES)
    value = tn_node_input(value->producer, 0);
  const tn_node *range = tn_value_producer_if(value, &tn_op_range);
  return range && x->rank <= scores->rank && tn_type_in(x->type, TN_INDICES) &&
         tn_dim_same(dim_from_end(x, back), dim_from_end(scores, back)) &&
         tn_single_number(tn_node_input(range, 0), value) == 0 &&
         tn_single_number(tn_node_input(range, 2), value) == 1;
}

// As is_two_sided, for a comparison of positions.
static bool compares_positions(const tn_node *node, const tn_info *scores, double *out_past,
                               double *out_future) {
  if (!node || !TN_OP_IS(node->op, &tn_op_less, &tn_op_less_or_equal, &tn_op_greater,
                         &tn_op_greater_or_equal))
    return false;
  // As `low <= high`, or the opposite of that.
  int swaps = TN_OP_IS(node->op, &tn_op_less, &tn_op_greater_or_equal);
  const tn_value *low = tn_node_input(node, swaps), *high = tn_node_input(node, !swaps);
  *out_past = TN_OP_IS(node->op, &tn_op_less_or_equal, &tn_op_greater_or_equal);
  bool is_causal = is_position(low, KEY_POSITION, scores);
  *out_future = is_causal ? !*out_past : *out_past;
  return is_position(high, QUERY_POSITION, scores) &&
         (is_causal || tn_single_number(low, high) <= 0);
}

static tn_mask_kind opposite(tn_mask_kind kind) {
  return kind == TN_MASK_HIDES_ZERO ? TN_MASK_HIDES_NONZERO : TN_MASK_HIDES_ZERO;
}

static bool hides(tn_mask_kind kind, double element) {
  return (element == 0) == (kind == TN_MASK_HIDES_ZERO);
}

static bool keeps_truth(const tn_node *node) {
  if (!node || node->op != &tn_op_cast) return false;
  tn_type from = tn_node_input(node, 0)->info.type;
  return from == TN_BOOL || (tn_node_output(node)->info.type == TN_BOOL && !tn_is_real(from));
}

// It hides where `truths` is zero, or where it is not.
typedef struct {
  tn_mask_kind kind;
  tn_value *truths;
} condition;

static condition plainest(condition c, const tn_info *scores) {
  for (;; c.truths = tn_node_input(c.truths->producer, 0)) {
    c.truths = unexpanded(c.truths, scores);
    if (tn_value_producer_if(c.truths, &tn_op_logical_not))
      c.kind = opposite(c.kind);
    else if (!keeps_truth(c.truths->producer))
      return c;
  }
}

static bool note_condition(tn_attention *a, condition c, double fill, const tn_info *scores) {
  double past, future;
  if ((is_two_sided(&c.truths->info, scores, &past, &future) ||
       compares_positions(c.truths->producer, scores, &past, &future)) &&
      !hides(c.kind, past))
    return !hides(c.kind, future) || note(a, TN_MASK_HIDES_FUTURE, fill, NULL, scores);
  return note(a, c.kind, fill, c.truths, scores);
}

// Each part of "and" that shows, or of "or" that hides, becomes a mask of its own.
static bool note_parts(tn_attention *a, condition whole, double fill, const tn_info *scores) {
  enum { MOST_PARTS = 16 };
  condition parts[MOST_PARTS] = {whole};
  for (int n = 0, count = 1; n < count; n++) {
    condition c = plainest(parts[n], scores);
    const tn_node *either = tn_value_producer_if(
        c.truths, c.kind == TN_MASK_HIDES_ZERO ? &tn_op_logical_and : &tn_op_logical_or);
    if (either ? count + 2 > MOST_PARTS : !note_condition(a, c, fill, scores)) return false;
    for (int i = 0; either && i < 2; i++)
      parts[count++] = (condition){c.kind, tn_node_input(either, i)};
  }
  return true;
}

bool tn_attention_hide(tn_attention *a, tn_mask_kind kind, tn_value *truths, double fill,
                       const tn_info *scores) {
  if (!truths) return note(a, kind, fill, NULL, scores);
  tn_attention before = *a;
  condition whole = plainest((condition){kind, truths}, scores);
  if (note_parts(a, whole, fill, scores)) return true;
  *a = before;
  return note_condition(a, whole, fill, scores);
}

bool tn_attention_add(tn_attention *a, tn_value *addend, const tn_info *scores,
                      bool is_first_mask) {
  // To add this much is to replace a score in float32, unless a mask has already made it as low.
  double swallows = is_first_mask ? -1e30 : -INFINITY;
  addend = unexpanded(addend, scores);
  const tn_node *choice = tn_value_producer_if(addend, &tn_op_if_nonzero);
  for (int side = 1; choice && side <= 2; side++) {
    double fill = tn_single_number(tn_node_input(choice, 3 - side), addend);
    if (tn_single_number(tn_node_input(choice, side), addend) == 0 && fill <= swallows &&
        addend->info.rank <= scores->rank)
      return tn_attention_hide(a, side == 1 ? TN_MASK_HIDES_ZERO : TN_MASK_HIDES_NONZERO,
                               tn_node_input(choice, 0), fill, scores);
  }
  double past, future;
  if (is_two_sided(&addend->info, scores, &past, &future) && past == 0 &&
      (future == 0 || future <= swallows))
    return future == 0 || note(a, TN_MASK_HIDES_FUTURE, future, NULL, scores);
  return note(a, TN_MASK_ADDS, 1, addend, scores);
}
