// Finds where attention's queries, keys or values come from, however an exporter cut them into
// heads. It replays the reshapes, transposes and slices on the digits of the source's index.
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/slice.kernel.h"
#include "passes/merge/attention/attention.h"

enum { LONGEST_CHAIN = 16, MOST_DIGITS = 2 * TN_MAX_RANK, HIGHEST_RANK = 5, ALIGNMENT = 8 };
enum { REPEATS = -1 };  // In the place of a source's axis.

// Part of an index along `axis`. A step of it is `unit` elements along the source's axis `from`.
typedef struct {
  int axis, from;
  int64_t unit;
  tn_dim size;
} digit;

// A tensor in terms of its source. The digits go from the highest, and none has size 1.
typedef struct {
  tn_algebra *algebra;
  const tn_info *source;
  digit digits[MOST_DIGITS];
  int count;
  int64_t start;  // Along the source's last axis. No other is ever cut.
  double scale;
} view;

static bool push(view *v, digit d) {
  if (tn_dim_is(d.size, 1)) return true;
  if (v->count == MOST_DIGITS || tn_dim_is(d.size, 0)) return false;
  v->digits[v->count++] = d;
  return true;
}

static void sort_by_axis(view *v) {
  for (int i = 1; i < v->count; i++) {
    digit d = v->digits[i];
    int at = i;
    for (; at && v->digits[at - 1].axis > d.axis; at--) v->digits[at] = v->digits[at - 1];
    v->digits[at] = d;
  }
}

// Joins the digits that an earlier reshape cut apart.
static void coalesce(view *v) {
  int kept = 0;
  for (int i = 0; i < v->count; i++) {
    digit low = v->digits[i], *high = &v->digits[kept ? kept - 1 : 0];
    if (kept && high->from == low.from && tn_dim_known(low.size) && tn_dim_known(high->size) &&
        high->unit == low.unit * low.size.value)
      *high = (digit){0, low.from, low.unit, tn_dim_of(high->size.value * low.size.value)};
    else
      v->digits[kept++] = low;
  }
  v->count = kept;
}

static bool reshape(view *v, const tn_dim *dims, int rank) {
  coalesce(v);
  view old = *v;
  int next = v->count = 0;
  for (int axis = 0; axis < rank; axis++) {
    for (tn_dim left = dims[axis], rest; !tn_dim_is(left, 1);) {
      if (next == old.count) return false;
      digit *d = &old.digits[next], part = {axis, d->from, d->unit, d->size};
      if (tn_dim_divide_exactly(v->algebra, left, d->size, &left)) {
        next++;
      } else if (tn_dim_divide_exactly(v->algebra, d->size, left, &rest) && tn_dim_known(rest)) {
        part.unit *= rest.value, part.size = left;
        d->size = rest, left = tn_dim_of(1);
      } else {
        return false;
      }
      if (!push(v, part)) return false;
    }
  }
  return next == old.count;
}

static bool cut(view *v, int axis, int64_t start, tn_dim size) {
  view old = *v;
  int found = v->count = 0;
  for (digit *d = old.digits; d < old.digits + old.count; d++) {
    if (d->axis == axis) {
      if (found++ || d->from != v->source->rank - 1 || !tn_dim_known(size)) return false;
      v->start += start * d->unit;
      d->size = size;
    }
    if (!push(v, *d)) return false;
  }
  return found;
}

static bool slice(view *v, const tn_node *node) {
  const tn_slice_params *p = node->params;
  const tn_info *from = &tn_node_input(node, 0)->info, *to = &tn_node_output(node)->info;
  for (int axis = 0; axis < from->rank; axis++)
    if (p->steps[axis] != 1 || (!tn_dim_same(from->dims[axis], to->dims[axis]) &&
                                !cut(v, axis, p->starts[axis], to->dims[axis])))
      return false;
  return true;
}

static bool gather(view *v, const tn_node *node) {
  int axis = ((const tn_axis_params *)node->params)->axis;
  const tn_tensor *given = tn_node_input(node, 1)->info.constant;
  const tn_info *to = &tn_node_output(node)->info;
  int64_t index = tn_get_int(given->type, given->data, 0);
  int64_t size = tn_node_input(node, 0)->info.dims[axis].value;
  return index >= -size && index < size &&
         cut(v, axis, index < 0 ? index + size : index, tn_dim_of(1)) &&
         reshape(v, to->dims, to->rank);
}

static bool expand(view *v, const tn_node *node) {
  const tn_info *from = &tn_node_input(node, 0)->info, *to = &tn_node_output(node)->info;
  for (int axis = 0; axis < to->rank && from->rank == to->rank; axis++)
    if (!tn_dim_same(from->dims[axis], to->dims[axis]) &&
        !(tn_dim_is(from->dims[axis], 1) && push(v, (digit){axis, REPEATS, 0, to->dims[axis]})))
      return false;
  sort_by_axis(v);
  return from->rank == to->rank;
}

static void transpose(view *v, const int *target) {
  for (int i = 0; i < v->count; i++) v->digits[i].axis = target[v->digits[i].axis];
  sort_by_axis(v);
}

static bool replay(view *v, const tn_node *node) {
  const tn_info *to = &tn_node_output(node)->info;
  double factor;
  if (node->op->kind == TN_OP_RESHAPES) return reshape(v, to->dims, to->rank);
  if (node->op == &tn_op_gather) return gather(v, node);
  if (node->op == &tn_op_expand) return expand(v, node);
  if (tn_node_is_slice(node)) return slice(v, node);
  if (node->op->kind == TN_OP_TRANSPOSES)
    transpose(v, ((const tn_transpose_params *)node->params)->target);
  else if (tn_match_factor(node, &factor))
    v->scale *= factor;
  return true;
}

// What a node rearranges, converts or scales. NULL if it does anything else.
static tn_value *rearranged_by(const tn_node *node, bool may_scale) {
  double factor;
  if (!node || node->keeps) return NULL;
  tn_value *x = tn_node_input(node, 0);
  if (node->op == &tn_op_gather) {
    const tn_info *index = &tn_node_input(node, 1)->info;
    return index->constant && !index->rank ? x : NULL;
  }
  if (node->op->kind == TN_OP_RESHAPES || node->op->kind == TN_OP_TRANSPOSES ||
      node->op == &tn_op_expand || tn_node_is_slice(node) || tn_node_converts_reals(node))
    return x;
  return may_scale ? tn_match_factor(node, &factor) : NULL;
}

static bool is_whole_axis(const view *v, const digit *d) {
  return d->from != REPEATS && d->from < v->source->rank - 1 &&
         tn_dim_same(d->size, v->source->dims[d->from]);
}

// For a view of [matrices, tokens, depth].
static bool locate(const view *v, tn_matrices *m) {
  const digit *d = v->digits, *end = d + v->count;
  int last = v->source->rank - 1;
  *m = (tn_matrices){.span = 1, .token_axis = -1, .start = v->start, .repeats = 1};
  for (; d < end && !d->axis && is_whole_axis(v, d) && !(m->axes >> d->from); d++)
    m->axes |= 1 << d->from;
  if (d < end && !d->axis && d->from == last) m->step = d->unit, m->span = d++->size.value;
  if (d < end && !d->axis && d->from == REPEATS && tn_dim_known(d->size))
    m->span *= m->repeats = d++->size.value;
  if (d < end && d->axis == 1 && is_whole_axis(v, d)) m->token_axis = d++->from;
  return __builtin_popcountll((uint64_t)m->axes) <= HIGHEST_RANK - 2 && d + 1 == end &&
         d->axis == 2 && d->from == last && d->unit == 1 && m->start % ALIGNMENT == 0 &&
         m->step % ALIGNMENT == 0;
}

// `chain` leads from `x` back to the source, which is its entry at `length`.
static bool view_from(view *v, tn_value *const *chain, int length, bool is_turned, tn_dim tokens) {
  const tn_info *x = &chain[0]->info, *source = v->source = &chain[length]->info;
  if (!source->rank || source->rank > HIGHEST_RANK || !tn_dim_known(source->dims[source->rank - 1]))
    return false;
  for (int axis = 0; axis < source->rank; axis++)
    if (!push(v, (digit){axis, axis, 1, source->dims[axis]})) return false;
  while (length--)
    if (!replay(v, chain[length]->producer)) return false;
  int rank = x->rank, target[TN_MAX_RANK] = {0};
  for (int axis = 0; axis < rank; axis++) target[axis] = axis;
  if (is_turned) target[rank - 2] = rank - 1, target[rank - 1] = rank - 2;
  transpose(v, target);
  tn_dim dims[] = {x->dims[target[rank - 2]], tokens, x->dims[target[rank - 1]]};
  if (!tn_dim_divide_exactly(v->algebra, dims[0], tokens, dims)) return false;
  dims[0] = tn_dim_mul(v->algebra, dims[0], tn_dim_product(v->algebra, x->dims, rank - 2));
  return reshape(v, dims, 3);
}

bool tn_attention_trace(tn_attention *a, int input, tn_value *x, tn_dim tokens, tn_type type) {
  tn_value *chain[LONGEST_CHAIN + 1] = {x};
  int length = 0;
  while (length < LONGEST_CHAIN &&
         (chain[length + 1] = rearranged_by(chain[length]->producer, input != TN_VALUES)))
    length++;
  for (; length >= 0; length--) {
    view v = {a->algebra, .scale = 1};
    if (chain[length]->info.type != type ||
        !view_from(&v, chain, length, input == TN_KEYS, tokens) ||
        !locate(&v, &a->params.inputs[input]))
      continue;
    a->inputs[input] = chain[length];
    a->params.scale *= v.scale;
    return true;
  }
  return false;
}
