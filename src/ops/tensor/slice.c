// Operators that cut out evenly spaced elements: Slice and Split.
#include "ops/emit.h"
#include "ops/tensor/rules.h"
#include "ops/tensor/slice.kernel.h"

static tn_dim bounded(tn_dim x) {
  return tn_dim_known(x) ? tn_dim_of(tn_clamp(x.value, -TN_LONGEST_AXIS, TN_LONGEST_AXIS)) : x;
}

// Where a start or an end lies, held between `least` and `most`.
static tn_dim locate(tn_algebra *algebra, tn_dim index, tn_dim size, int64_t least, tn_dim most) {
  index = bounded(index);
  if (tn_dim_is(index, TN_LONGEST_AXIS)) return most;
  if (tn_dim_is(index, -TN_LONGEST_AXIS))
    index = tn_dim_of(least);
  else if (tn_dim_known(index) && index.value < 0)
    index = tn_dim_max(algebra, tn_dim_add(algebra, index, size), tn_dim_of(least));
  else if (!tn_dim_at_least(algebra, index, tn_dim_of(0)))
    return tn_dim_unknown(algebra);
  return tn_dim_min(algebra, index, most);
}

static tn_status slice_axis(tn_infer *in, int axis, tn_dim start, tn_dim end, tn_dim step) {
  tn_slice_params *p = in->params;
  tn_algebra *algebra = in->algebra;
  tn_dim size = in->out->dims[axis], *length = &in->out->dims[axis];
  if (tn_dim_is(step, 0)) return tn_error(TN_INVALID_FORMAT, "the step on axis %d is 0", axis);
  if (tn_dim_is(size, 0)) return NULL;
  if (!tn_dim_known(step)) {
    *length = tn_dim_unknown(algebra);
    return NULL;
  }
  // Backwards, the range runs from at most the last element to just before the first.
  int64_t back = step.value < 0, stride = bounded(step).value * (back ? -1 : 1);
  tn_dim most = tn_dim_sub(algebra, size, tn_dim_of(back));
  tn_dim from = back && tn_dim_is(start, -1) ? most : locate(algebra, start, size, 0, most);
  tn_dim to = locate(algebra, end, size, -back, most);
  *length = tn_dim_steps(algebra, back ? to : from, back ? from : to, stride);
  // The last few, in a form that shows how they broadcast.
  if (step.value == 1 && tn_dim_known(start) && start.value < 0 && tn_dim_same(to, size))
    *length = tn_dim_min(algebra, size, tn_dim_of(-bounded(start).value));
  p->starts[axis] = from.value;
  p->steps[axis] = bounded(step).value;
  return NULL;
}

static void take_everything(tn_slice_params *p) {
  for (int axis = 0; axis < TN_MAX_RANK; axis++) p->steps[axis] = 1;
}

static tn_status slice_infer(tn_infer *in) {
  int rank = in->out->rank;
  tn_ints starts, ends, axes, steps;
  TN_TRY(tn_infer_ints(in, "starts", 1, &starts));
  TN_TRY(tn_infer_ints(in, "ends", 2, &ends));
  TN_TRY(tn_infer_axes(in, "axes", 3, rank, &axes));
  TN_TRY(tn_infer_ints(in, NULL, 4, &steps));
  if (!starts.given || starts.count > rank || ends.count != starts.count ||
      (axes.given && axes.count != starts.count) || (steps.given && steps.count != starts.count))
    return tn_error(TN_INVALID_FORMAT,
                    "starts, ends, axes and steps must have one length, of at most the rank of %s",
                    tn_infer_phrase(in, 0).text);
  if (!tn_ints_are_known(&axes)) {
    tn_infer_unknown(in, rank);
    return NULL;
  }
  take_everything(in->params);
  for (int i = 0; i < starts.count; i++)
    TN_TRY(slice_axis(in, axes.given ? (int)axes.items[i].value : i, starts.items[i], ends.items[i],
                      steps.given ? steps.items[i] : tn_dim_of(1)));
  return tn_carry_moved(in, 1);
}

#define SLICES                                                             \
  .types = TN_ANY_TYPE, .takes_program = true, TN_PARAMS(tn_slice_params), \
  TN_PORTABLE(tn_slice_kernel, "tensor/slice.kernel.h")

const tn_op tn_op_slice_1 = {
    .name = "Slice",
    .min_inputs = 1,
    .max_inputs = 1,
    .attributes = "starts:I ends:I axes:I",
    .infer = slice_infer,
    SLICES,
};

const tn_op tn_op_slice = {
    .name = "Slice",
    .since = 10,
    .min_inputs = 3,
    .max_inputs = 5,
    .shape_inputs = 0xf << 1,
    .infer = slice_infer,
    SLICES,
};

typedef struct {
  int64_t index, count;
  tn_dim start, length;
} part;

static tn_status listed_part(tn_infer *in, tn_dim size, part *wanted) {
  tn_long_list lengths;
  TN_TRY(tn_infer_long_list(in, "split", 1, &lengths));
  if (lengths.count >= 0 && lengths.count != wanted->count)
    return tn_error(TN_INVALID_FORMAT,
                    "it has %" PRId64 " outputs, but %" PRId64 " lengths for them", wanted->count,
                    lengths.count);
  wanted->length = tn_long_list_item(in, &lengths, wanted->index);
  bool is_summed = tn_node_int(in->node, "total", -1) >= 0;
  tn_dim total = tn_dim_of(is_summed ? tn_node_int(in->node, "total", 0) : 0);
  if (is_summed) wanted->start = tn_dim_of(tn_node_int(in->node, "start", 0));
  for (int64_t i = 0; i < wanted->count && !is_summed; i++) {
    tn_dim length = tn_long_list_item(in, &lengths, i);
    if (!tn_dim_known(length)) return NULL;
    if (length.value < 0)
      return tn_error(TN_INVALID_FORMAT, "output %" PRId64 " would have length %" PRId64, i,
                      length.value);
    if (i == wanted->index) wanted->start = total;
    total = tn_dim_add(in->algebra, total, length);
  }
  if (!tn_dim_differ(total, size)) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "the lengths add up to %" PRId64 ", but input %s has %" PRId64 " on that axis",
                  total.value, tn_infer_phrase(in, 0).text, size.value);
}

static tn_status equal_part(tn_infer *in, tn_dim size, part *wanted) {
  bool is_exact = !tn_node_int(in->node, "last_may_be_shorter", 0);
  tn_dim length = is_exact ? tn_dim_div(in->algebra, size, tn_dim_of(wanted->count))
                           : tn_dim_steps(in->algebra, tn_dim_of(0), size, wanted->count);
  tn_dim last =
      tn_dim_sub(in->algebra, size, tn_dim_mul(in->algebra, length, tn_dim_of(wanted->count - 1)));
  if (tn_dim_known(size) && (is_exact ? last.value != length.value : last.value < 0))
    return tn_error(TN_INVALID_FORMAT,
                    "input %s has %" PRId64 " on that axis, which does not split into %" PRId64,
                    tn_infer_phrase(in, 0).text, size.value, wanted->count);
  wanted->start = tn_dim_mul(in->algebra, length, tn_dim_of(wanted->index));
  wanted->length = is_exact || wanted->index < wanted->count - 1 ? length : last;
  return NULL;
}

static tn_status split_part_infer(tn_infer *in) {
  tn_slice_params *p = in->params;
  int axis;
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), in->out->rank, &axis));
  part wanted = {tn_node_int(in->node, "index", 0), tn_node_int(in->node, "count", 1)};
  tn_dim size = in->out->dims[axis];
  TN_TRY(tn_infer_input(in, 1) ? listed_part(in, size, &wanted) : equal_part(in, size, &wanted));
  take_everything(p);
  p->starts[axis] = wanted.start.value;
  in->out->dims[axis] = wanted.length;
  return tn_carry_moved(in, 1);
}

// One output of a Split. A plain Slice would clamp lengths that do not add up, not refuse them.
const tn_op tn_op_split_part = {
    .name = "SplitPart",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 2,
    .attributes = "axis:i index:i count:i last_may_be_shorter:i start:i total:i",
    .shape_inputs = 1 << 1,
    .infer = split_part_infer,
    SLICES,
};

// Of constant lengths that are valid, or else -1. Each part would otherwise add them all up.
static int64_t sum_of(const tn_value *lengths, int64_t count) {
  const tn_tensor *list = lengths ? lengths->info.constant : NULL;
  if (!list || !tn_type_in(list->type, TN_INDICES) || tn_shape_count(&list->shape) != count)
    return -1;
  int64_t total = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t length = tn_get_int(list->type, list->data, i);
    if (length < 0 || !tn_checked_add(total, length, &total)) return -1;
  }
  return total;
}

static tn_status split_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  int64_t count = tn_node_int(node, "num_outputs", node->output_count);
  if (count != node->output_count)
    return tn_error(TN_INVALID_FORMAT, "it has %d outputs, but num_outputs is %" PRId64,
                    node->output_count, count);
  const tn_attribute *listed = tn_node_attribute(node, "split");
  tn_value *lengths = listed && listed->count ? tn_emit_ints(rw, listed->ints, (int)listed->count)
                                              : tn_node_input(node, 1);
  if (lengths && tn_info_count(&lengths->info) == 0) lengths = NULL;
  int64_t total = sum_of(lengths, count), start = 0;
  for (int i = 0; i < count; i++) {
    results[i] = TN_EMIT_WITH(
        rw, tn_op_split_part.name,
        TN_ATTRIBUTES(TN_INT("axis", tn_node_int(node, "axis", 0)), TN_INT("index", i),
                      TN_INT("count", count), TN_INT("start", start), TN_INT("total", total),
                      TN_INT("last_may_be_shorter", tn_node_int(node, "num_outputs", 0))),
        tn_node_input(node, 0), lengths);
    if (lengths && total >= 0) start += tn_get_int(lengths->info.type, lengths->tensor.data, i);
  }
  return NULL;
}

const tn_op tn_op_split = {
    .name = "Split",
    .min_inputs = 1,
    .max_inputs = 2,
    .max_outputs = TN_VARIADIC,
    .types = TN_ANY_TYPE,
    .attributes = "axis:i split:I num_outputs:i",
    .expand = split_expand,
};
