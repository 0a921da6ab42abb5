// Operators that only rearrange axes: Reshape, Flatten, Squeeze, Unsqueeze and Transpose.
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/rules.h"

// The size that an entry of the shape gives its axis. One that is not known yet may still turn out
// to be a 0 that copies or a -1 that takes the rest, so it cannot always stand for the size itself.
static tn_dim asked_size(tn_infer *in, tn_dim entry, int axis) {
  const tn_info *x = tn_infer_input(in, 0);
  if (!tn_dim_known(entry) && !tn_dim_at_least(in->algebra, entry, tn_dim_of(0)))
    return tn_dim_unknown(in->algebra);
  bool can_copy = axis < x->rank && !tn_node_int(in->node, "allowzero", 0);
  return can_copy && !tn_dim_is(entry, -1) ? tn_dim_unless_zero(in->algebra, entry, x->dims[axis])
                                           : entry;
}

// The product of the output's axes but one.
static tn_dim product_without(tn_infer *in, int skipped) {
  tn_info others = *in->out;
  if (skipped >= 0) others.dims[skipped] = tn_dim_of(1);
  return tn_dim_product(in->algebra, others.dims, others.rank);
}

static tn_status refuse_shape(const tn_infer *in, const tn_ints *shape) {
  tn_info asked = {.rank = shape->count};
  memcpy(asked.dims, shape->items, sizeof asked.dims);
  return tn_error(TN_INVALID_FORMAT, "input %s cannot take the shape %s",
                  tn_infer_phrase(in, 0).text, tn_info_phrase(&asked).text);
}

static tn_status reshape_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_ints shape;
  TN_TRY(tn_infer_ints(in, NULL, 1, &shape));
  in->out->rank = shape.count;
  int rest = -1, doubtful = -1;
  for (int axis = 0; axis < shape.count; axis++) {
    tn_dim entry = shape.items[axis];
    if (tn_dim_is(entry, -1) && rest < 0)
      rest = axis;
    else if (tn_dim_known(entry) && entry.value < 0)
      return refuse_shape(in, &shape);
    if (tn_dim_is(entry, 0) && axis >= x->rank && !tn_node_int(in->node, "allowzero", 0))
      return refuse_shape(in, &shape);
    in->out->dims[axis] = asked_size(in, entry, axis);
    if (!tn_dim_known(entry) && !tn_dim_same(entry, in->out->dims[axis])) doubtful = axis;
  }
  // Whatever a lone doubtful entry turns out to be, its axis has to hold the rest.
  if (rest < 0 && tn_dim_at_least(in->algebra, product_without(in, doubtful), tn_dim_of(1)))
    rest = doubtful;
  tn_dim have = tn_dim_product(in->algebra, x->dims, x->rank), want = product_without(in, rest);
  if (rest < 0 ? tn_dim_differ(have, want)
               : tn_dim_is(want, 0) || (!have.term && !want.term && have.value % want.value))
    return refuse_shape(in, &shape);
  if (rest >= 0) in->out->dims[rest] = tn_dim_div(in->algebra, have, want);
  return tn_carry_moved(in, 1);
}

static tn_status flatten_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  int64_t wanted = tn_node_int(in->node, "axis", 1);
  int axis = x->rank;
  if (wanted != x->rank) TN_TRY(tn_infer_axis(wanted, x->rank, &axis));
  in->out->rank = 2;
  in->out->dims[0] = tn_dim_product(in->algebra, x->dims, axis);
  in->out->dims[1] = tn_dim_product(in->algebra, x->dims + axis, x->rank - axis);
  return tn_carry_moved(in, 1);
}

static bool lists(const tn_ints *axes, int axis) {
  for (int i = 0; i < axes->count; i++)
    if (axes->items[i].value == axis) return true;
  return false;
}

static tn_status squeeze_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_ints axes;
  TN_TRY(tn_infer_axes(in, "axes", 1, x->rank, &axes));
  if (!tn_ints_are_known(&axes)) {
    tn_infer_unknown(in, x->rank - axes.count);
    return NULL;
  }
  in->out->rank = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    if (!(axes.count ? lists(&axes, axis) : tn_dim_is(x->dims[axis], 1)))
      in->out->dims[in->out->rank++] = x->dims[axis];
    else if (tn_dim_differ(x->dims[axis], tn_dim_of(1)))
      return tn_error(TN_INVALID_FORMAT, "axis %d of input %s must have size 1", axis,
                      tn_infer_phrase(in, 0).text);
  }
  // Without a list, the graph took it that no dynamic axis has size 1.
  if (in->infos && in->out->rank != tn_node_output(in->node)->info.rank)
    return tn_error(TN_INVALID_ARGUMENT,
                    "a dynamic axis of input %s has size 1, which would change the output's rank; "
                    "list the axes to remove, or fix that axis's size in the model",
                    tn_infer_phrase(in, 0).text);
  return tn_carry_moved(in, 1);
}

static tn_status unsqueeze_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_ints axes;
  TN_TRY(tn_infer_ints(in, "axes", 1, &axes));
  if (!axes.given) return tn_error(TN_INVALID_FORMAT, "its axes are missing");
  int rank = x->rank + axes.count;
  if (rank > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "its output has rank %d, but the limit on rank is %d", rank,
                    TN_MAX_RANK);
  TN_TRY(tn_infer_axes(in, "axes", 1, rank, &axes));
  if (!tn_ints_are_known(&axes)) {
    tn_infer_unknown(in, rank);
    return NULL;
  }
  in->out->rank = rank;
  for (int axis = 0, next = 0; axis < rank; axis++)
    in->out->dims[axis] = lists(&axes, axis) ? tn_dim_of(1) : x->dims[next++];
  return tn_carry_moved(in, 1);
}

static tn_status transpose_infer(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_transpose_params *p = in->params;
  tn_ints perm;
  TN_TRY(tn_infer_axes(in, "perm", -1, x->rank, &perm));
  if (perm.given) TN_TRY(tn_infer_check_rank(in, 0, perm.count, perm.count));
  for (int axis = 0; axis < x->rank; axis++) {
    int source = perm.given ? (int)perm.items[axis].value : x->rank - 1 - axis;
    in->out->dims[axis] = x->dims[source];
    p->target[source] = axis;
  }
  return tn_carry_moved(in, 1);
}

#define RESHAPES                                \
  .types = TN_ANY_TYPE, .kind = TN_OP_RESHAPES, \
  TN_PORTABLE(tn_reshape_kernel, "tensor/reshape.kernel.h")

const tn_op tn_op_reshape = {
    .name = "Reshape",
    .min_inputs = 2,
    .max_inputs = 2,
    .attributes = "allowzero:i",
    .shape_inputs = 1 << 1,
    .infer = reshape_infer,
    RESHAPES,
};

const tn_op tn_op_flatten = {
    .name = "Flatten",
    .min_inputs = 1,
    .max_inputs = 1,
    .attributes = "axis:i",
    .infer = flatten_infer,
    RESHAPES,
};

const tn_op tn_op_squeeze = {
    .name = "Squeeze",
    .min_inputs = 1,
    .max_inputs = 2,
    .attributes = "axes:I",
    .shape_inputs = 1 << 1,
    .infer = squeeze_infer,
    RESHAPES,
};

const tn_op tn_op_unsqueeze = {
    .name = "Unsqueeze",
    .min_inputs = 1,
    .max_inputs = 2,
    .attributes = "axes:I",
    .shape_inputs = 1 << 1,
    .infer = unsqueeze_infer,
    RESHAPES,
};

const tn_op tn_op_transpose = {
    .name = "Transpose",
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .attributes = "perm:I",
    .kind = TN_OP_TRANSPOSES,
    .infer = transpose_infer,
    TN_PARAMS(tn_transpose_params),
    TN_PORTABLE(tn_transpose_kernel, "tensor/reshape.kernel.h"),
};
