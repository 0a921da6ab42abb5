#include "plan/views.h"

#include "ops/tensor/index.kernel.h"
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/slice.kernel.h"
#include "passes/keep.h"

tn_format tn_format_transposed(tn_format format, const tn_node *node, bool backwards) {
  const int *target = ((const tn_transpose_params *)node->params)->target;
  int rank = tn_node_output(node)->info.rank, source[TN_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) source[target[axis]] = axis;
  for (int i = 0; i < rank; i++) format.order[i] = (backwards ? source : target)[format.order[i]];
  return format;
}

bool tn_format_keeps_rows(const tn_format *a, const tn_info *a_info, const tn_format *b,
                          const tn_info *b_info) {
  return a_info->rank && b_info->rank &&
         tn_dim_same(a_info->dims[a->order[a_info->rank - 1]],
                     b_info->dims[b->order[b_info->rank - 1]]);
}

// The axes that a reshape changes. Those before and after them only change their numbers.
typedef struct {
  int first, from_end, to_end;
} change;

static change change_between(const tn_info *from, const tn_info *to) {
  change c = {0, from->rank, to->rank};
  while (c.first < c.from_end && c.first < c.to_end &&
         tn_dim_same(from->dims[c.first], to->dims[c.first]))
    c.first++;
  while (c.first < c.from_end && c.first < c.to_end &&
         tn_dim_same(from->dims[c.from_end - 1], to->dims[c.to_end - 1]))
    c.from_end--, c.to_end--;
  return c;
}

// Where in `order` the changed axes begin, or -1 if they are apart or out of order. Axes of size 1
// may be anywhere, so if there are no others they go just outside the rows.
static int place_of_change(const int *order, const tn_info *from, change c) {
  int place = from->rank - 1, last = -1;
  bool has_ended = false;
  for (int i = 0; i < from->rank; i++) {
    int axis = order[i];
    if (tn_dim_is(from->dims[axis], 1)) continue;
    if (axis < c.first || axis >= c.from_end) {
      has_ended = last >= 0;
      continue;
    }
    if (has_ended || axis < last) return -1;
    if (last < 0) place = i;
    last = axis;
  }
  return place;
}

bool tn_format_reshaped(const tn_format *format, const tn_info *from, const tn_info *to,
                        tn_format *out_format) {
  *out_format = tn_format_row_major(format->type, to->rank);
  if (tn_format_is_dense(format, from)) return true;
  change c = change_between(from, to);
  int place = place_of_change(format->order, from, c), count = 0;
  if (place < 0) return false;
  for (int i = 0; i < from->rank; i++) {
    int axis = format->order[i];
    for (int changed = c.first; i == place && changed < c.to_end; changed++)
      out_format->order[count++] = changed;
    if (axis < c.first) out_format->order[count++] = axis;
    if (axis >= c.from_end) out_format->order[count++] = axis - c.from_end + c.to_end;
  }
  out_format->padded = format->padded;
  return !format->padded || tn_format_keeps_rows(format, from, out_format, to);
}

static bool is_aligned(tn_dim size) { return tn_dim_is_aligned(size) && size.value; }

static bool cut_of_concat(const tn_node *node, tn_cut *cut) {
  *cut = (tn_cut){((const tn_axis_params *)node->params)->axis};
  for (int i = 0; i < node->input_count; i++)
    if (!is_aligned(tn_node_input(node, i)->info.dims[cut->axis])) return false;
  // A part that cannot be placed is copied, and only these types have a fast kernel for that.
  return tn_type_in(tn_node_output(node)->info.type, 1 << TN_FLOAT32 | 1 << TN_FLOAT16);
}

static bool cut_of_slice(const tn_node *node, tn_cut *cut) {
  const tn_slice_params *p = node->params;
  const tn_info *whole = &tn_node_input(node, 0)->info, *part = &tn_node_output(node)->info;
  for (int i = 1; i < tn_node_own_inputs(node); i++)
    if (tn_node_input(node, i) && !tn_node_input(node, i)->info.constant) return false;
  int cuts = 0;
  for (int axis = 0; axis < whole->rank; axis++) {
    if (p->steps[axis] != 1) return false;
    if (tn_dim_same(whole->dims[axis], part->dims[axis])) continue;
    *cut = (tn_cut){axis, p->starts[axis]};
    cuts++;
  }
  return cuts == 1 && is_aligned(whole->dims[cut->axis]) && is_aligned(part->dims[cut->axis]) &&
         cut->start % TN_ROW_ALIGNMENT == 0;
}

bool tn_cut_of_node(const tn_node *node, tn_cut *out_cut) {
  if (node->program) return false;
  if (node->op == &tn_op_concat) return cut_of_concat(node, out_cut);
  return TN_OP_IS(node->op, &tn_op_slice, &tn_op_slice_1, &tn_op_split_part) &&
         cut_of_slice(node, out_cut);
}

bool tn_node_cuts_rows(const tn_node *node, const tn_format *format) {
  tn_cut cut;
  return tn_cut_of_node(node, &cut) &&
         cut.axis == format->order[tn_node_output(node)->info.rank - 1];
}
