// Einsum. Operands are joined from left to right, by MatMul where a label is summed over and by Mul
// where none is.
#include "ops/nn/common.h"
#include "ops/nn/einsum.kernel.h"
#include "ops/nn/equation.h"

static tn_status axis_diagonal_infer(tn_infer *in) {
  tn_diagonal_params *p = in->params;
  tn_info *out = in->out;
  p->kept = (int)tn_node_int(in->node, "kept", 0);
  p->dropped = (int)tn_node_int(in->node, "dropped", 0);
  if (tn_dim_differ(out->dims[p->kept], out->dims[p->dropped]))
    return tn_error(TN_INVALID_FORMAT, "axes %d and %d of %s have one label, so they need one size",
                    p->kept, p->dropped, tn_infer_phrase(in, 0).text);
  out->rank--;
  for (int axis = p->dropped; axis < out->rank; axis++) out->dims[axis] = out->dims[axis + 1];
  return NULL;
}

const tn_op tn_op_axis_diagonal = {
    .name = "AxisDiagonal",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_NUMBERS,
    .attributes = "kept:i dropped:i",
    .infer = axis_diagonal_infer,
    TN_PARAMS(tn_diagonal_params),
    TN_PORTABLE(tn_axis_diagonal_kernel, "nn/einsum.kernel.h"),
};

// ---- Terms ----

// -1 if there is none.
static int axis_of(const tn_term *term, char label) {
  const char *found = strchr(term->labels, label);
  return found ? (int)(found - term->labels) : -1;
}

// The labels of `term` that are in `other`, or that are not.
static tn_term filtered(tn_term term, tn_term other, bool are_in) {
  tn_term result = {""};
  char *next = result.labels;
  for (const char *label = term.labels; *label; label++)
    if ((axis_of(&other, *label) >= 0) == are_in) *next++ = *label;
  return result;
}

static tn_term both(tn_term a, tn_term b) { return filtered(a, b, true); }
static tn_term without(tn_term a, tn_term b) { return filtered(a, b, false); }

static tn_term joined(tn_term a, tn_term b) {
  memcpy(a.labels + tn_term_rank(&a), b.labels, (size_t)tn_term_rank(&b) + 1);
  return a;
}

// The labels of `term` that neither a later operand nor the output has.
static tn_term finished(tn_term term, const int *later_uses) {
  tn_term result = {""};
  char *next = result.labels;
  for (const char *label = term.labels; *label; label++)
    if (!later_uses[(int)*label]) *next++ = *label;
  return result;
}

// ---- One operand ----

typedef struct {
  tn_value *value;
  tn_term term;
} operand;

// Leaves each label on one axis.
static operand take_diagonals(tn_rewriter *rw, operand x) {
  for (int axis = tn_term_rank(&x.term) - 1; axis > 0; axis--) {
    char *label = &x.term.labels[axis];
    int first = axis_of(&x.term, *label);
    if (first == axis) continue;
    x.value = TN_EMIT_WITH(rw, "AxisDiagonal",
                           TN_ATTRIBUTES(TN_INT("kept", first), TN_INT("dropped", axis)), x.value);
    memmove(label, label + 1, strlen(label));
  }
  return x;
}

// Where the labels are in `term`. Returns how many there are.
static int find_axes(const tn_term *term, tn_term labels, int64_t axes[TN_MAX_RANK]) {
  int count = tn_term_rank(&labels);
  for (int i = 0; i < count; i++) axes[i] = axis_of(term, labels.labels[i]);
  return count;
}

static operand sum_over(tn_rewriter *rw, operand x, tn_term labels) {
  int64_t axes[TN_MAX_RANK];
  int count = find_axes(&x.term, labels, axes);
  if (!count) return x;
  return (operand){TN_EMIT_WITH(rw, "ReduceSum", TN_ATTRIBUTES(TN_INT("keepdims", 0)), x.value,
                                tn_emit_ints(rw, axes, count)),
                   without(x.term, labels)};
}

// With its axes in the order of `layout`, and one of size 1 for each label there that it lacks.
static tn_value *arranged(tn_rewriter *rw, operand x, tn_term layout) {
  int64_t axes[TN_MAX_RANK];
  tn_term order = both(layout, x.term);
  find_axes(&x.term, order, axes);
  if (strcmp(order.labels, x.term.labels) != 0) x.value = tn_emit_transpose(rw, x.value, axes);
  int lacking = find_axes(&layout, without(layout, x.term), axes);
  return lacking ? TN_EMIT(rw, "Unsqueeze", x.value, tn_emit_ints(rw, axes, lacking)) : x.value;
}

// ---- Two operands ----

// An operand of a product, as [batch..., free..., summed...].
typedef struct {
  tn_value *value;
  int batch_end, free_end, rank;
} factor;

static factor as_factor(tn_rewriter *rw, operand x, tn_term batch, tn_term summed) {
  tn_term kept = joined(batch, without(without(x.term, batch), summed));
  return (factor){arranged(rw, x, joined(kept, summed)), tn_term_rank(&batch), tn_term_rank(&kept),
                  tn_term_rank(&x.term)};
}

// A summed axis of size 1 broadcasts like any other, which MatMul would not do for it.
static tn_value *as_deep_as(tn_rewriter *rw, const factor *x, const factor *other) {
  bool is_as_deep = true;
  for (int i = 1; !rw->failure && i <= x->rank - x->free_end; i++)
    is_as_deep &=
        tn_dim_same(x->value->info.dims[x->rank - i], other->value->info.dims[other->rank - i]);
  if (is_as_deep) return x->value;
  tn_value *depths = tn_emit_sizes(rw, other->value, other->free_end, other->rank);
  return TN_EMIT(rw, "Expand", x->value, depths);
}

// To [batch..., rows, depth].
static tn_value *as_matrices(tn_rewriter *rw, const factor *x, const factor *other) {
  tn_value *value = as_deep_as(rw, x, other);
  if (x->free_end == x->batch_end + 1 && x->rank == x->free_end + 1) return value;
  tn_value *rows = TN_EMIT(rw, "ReduceProd", tn_emit_sizes(rw, value, x->batch_end, x->free_end));
  tn_value *depth = TN_EMIT(rw, "ReduceProd", tn_emit_sizes(rw, value, x->free_end, x->rank));
  return tn_emit_in_shape(
      rw, value, TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, value, 0, x->batch_end), rows, depth));
}

// Gives [batch..., the left's free axes..., the right's...].
static tn_value *contract(tn_rewriter *rw, factor left, factor right) {
  int batch_rank = left.batch_end;
  int64_t flip[TN_MAX_RANK];
  for (int axis = 0; axis < batch_rank; axis++) flip[axis] = axis;
  flip[batch_rank] = batch_rank + 1;
  flip[batch_rank + 1] = batch_rank;
  tn_value *a = as_matrices(rw, &left, &right);
  tn_value *b = tn_emit_transpose(rw, as_matrices(rw, &right, &left), flip);
  tn_value *product = TN_EMIT(rw, "MatMul", a, b);
  if (left.free_end == batch_rank + 1 && right.free_end == batch_rank + 1) return product;
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, product, 0, batch_rank),
                                   tn_emit_sizes(rw, left.value, batch_rank, left.free_end),
                                   tn_emit_sizes(rw, right.value, batch_rank, right.free_end));
  return tn_emit_in_shape(rw, product, shape);
}

// Replaces `a` with its product with `b`, summed over the labels that end here.
static tn_status absorb(tn_rewriter *rw, operand *a, operand b, const int *later_uses) {
  *a = sum_over(rw, *a, finished(without(a->term, b.term), later_uses));
  b = sum_over(rw, b, finished(without(b.term, a->term), later_uses));
  tn_term shared = both(a->term, b.term), summed = finished(shared, later_uses);
  tn_term batch = without(shared, summed);
  tn_term left = *summed.labels ? joined(batch, without(a->term, shared)) : a->term;
  tn_term result = joined(left, without(b.term, shared));
  if (tn_term_rank(&result) > TN_MAX_RANK ||
      (*summed.labels && tn_term_rank(&batch) + 2 > TN_MAX_RANK))
    return tn_error(TN_UNSUPPORTED, "a partial product exceeds the limit on rank, %d", TN_MAX_RANK);
  if (*summed.labels) {
    factor first = as_factor(rw, *a, batch, summed);
    a->value = contract(rw, first, as_factor(rw, b, batch, summed));
  } else {
    tn_value *first = arranged(rw, *a, result);
    a->value = TN_EMIT(rw, "Mul", first, arranged(rw, b, result));
  }
  a->term = result;
  return NULL;
}

static tn_status emit_equation(tn_rewriter *rw, const tn_node *node, tn_term *terms,
                               tn_value **out_result) {
  TN_TRY(tn_equation_parse(node, terms));
  int later_uses[TN_LABELS] = {0};
  for (int i = 1; i <= node->input_count; i++) tn_term_count(&terms[i], 1, later_uses);
  operand all = take_diagonals(rw, (operand){tn_node_input(node, 0), terms[0]});
  for (int i = 1; i < node->input_count; i++) {
    tn_term_count(&terms[i], -1, later_uses);
    operand next = take_diagonals(rw, (operand){tn_node_input(node, i), terms[i]});
    TN_TRY(absorb(rw, &all, next, later_uses));
  }
  all = sum_over(rw, all, finished(all.term, later_uses));
  *out_result = arranged(rw, all, terms[node->input_count]);
  return NULL;
}

static tn_status einsum_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_term *terms;
  TN_TRY(TN_ALLOC(terms, (size_t)node->input_count + 1));
  tn_status status = emit_equation(rw, node, terms, results);
  tn_free(terms);
  return status;
}

const tn_op tn_op_einsum = {
    .name = "Einsum",
    .since = 12,
    .min_inputs = 1,
    .max_inputs = TN_VARIADIC,
    .types = TN_NUMBERS,
    .attributes = "equation:s",
    .expand = einsum_expand,
};
