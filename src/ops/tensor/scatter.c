// Operators that copy a tensor with some elements replaced: ScatterElements (once Scatter),
// ScatterND and TensorScatter.
#include "ops/tensor/gather.h"
#include "ops/tensor/rules.h"
#include "ops/tensor/scatter.kernel.h"

// That an input has the type of the first, and the shape that its indices call for.
static tn_status check_updates(const tn_infer *in, int index, const tn_info *wanted) {
  const tn_info *updates = tn_infer_input(in, index);
  bool fits = updates->rank == wanted->rank;
  for (int axis = 0; fits && axis < wanted->rank; axis++)
    fits = !tn_dim_differ(updates->dims[axis], wanted->dims[axis]);
  if (fits) return tn_infer_check_type(in, index);
  return tn_error(TN_INVALID_FORMAT, "updates %s must have the shape %s",
                  tn_infer_phrase(in, index).text, tn_info_phrase(wanted).text);
}

// Every lane reads all `updates` that may fall on the axes from `first` up to `end`. So those get
// as many lanes as keep that reading within the cost of copying them.
static void share_out(tn_infer *in, int first, int end, tn_dim updates) {
  tn_scatter_params *p = in->params;
  if (!tn_info_is_concrete(in->out)) return;
  int64_t budget = tn_dim_product(in->algebra, in->out->dims + first, end - first).value /
                   tn_max(updates.value, 1);
  for (int axis = in->out->rank - 1; axis >= 0; axis--) {
    p->lanes[axis] = in->out->dims[axis].value;
    if (axis < first || axis >= end) continue;
    p->lanes[axis] = tn_max(tn_min(p->lanes[axis], budget), 1);
    budget /= p->lanes[axis];
  }
}

static void scatter_rows(const void *params, tn_shape *work) {
  const tn_scatter_params *p = params;
  memcpy(work->dims, p->lanes, (size_t)work->rank * sizeof *p->lanes);
}

static tn_status finish_scatter(tn_infer *in, const tn_info *updates) {
  static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
  tn_scatter_params *p = in->params;
  TN_TRY(tn_infer_choice(in, "reduction", reductions, &p->reduction));
  TN_TRY(check_updates(in, 2, updates));
  return p->reduction == TN_SCATTER_NONE ? tn_carry_moved(in, 1 | 1 << 2) : NULL;
}

static tn_status scatter_elements_infer(tn_infer *in) {
  const tn_info *indices = tn_infer_input(in, 1);
  tn_scatter_params *p = in->params;
  TN_TRY(tn_infer_picked_elements(in, &p->axis));
  share_out(in, p->axis, p->axis + 1, indices->dims[p->axis]);
  return finish_scatter(in, indices);
}

static tn_status scatter_nd_infer(tn_infer *in) {
  const tn_info *indices = tn_infer_input(in, 1);
  tn_scatter_params *p = in->params;
  tn_info slices;
  TN_TRY(tn_infer_picked_slices(in, 0, &slices));
  p->axis = (int)indices->dims[indices->rank - 1].value;
  share_out(in, 0, p->axis, tn_dim_product(in->algebra, indices->dims, indices->rank - 1));
  return finish_scatter(in, &slices);
}

#define SCATTERS(kernel)                                                        \
  .min_inputs = 3, .max_inputs = 3, .types = TN_ANY_TYPE, .rows = scatter_rows, \
  TN_PARAMS(tn_scatter_params), TN_PORTABLE(kernel, "tensor/scatter.kernel.h")

const tn_op tn_op_scatter = {
    .name = "Scatter",
    .since = 9,
    .attributes = "axis:i",
    .infer = scatter_elements_infer,
    SCATTERS(tn_scatter_elements_kernel),
};

const tn_op tn_op_scatter_elements = {
    .name = "ScatterElements",
    .since = 11,
    .attributes = "axis:i reduction:s",
    .infer = scatter_elements_infer,
    SCATTERS(tn_scatter_elements_kernel),
};

const tn_op tn_op_scatter_nd = {
    .name = "ScatterND",
    .since = 11,
    .attributes = "reduction:s",
    .infer = scatter_nd_infer,
    SCATTERS(tn_scatter_nd_kernel),
};

static tn_status tensor_scatter_infer(tn_infer *in) {
  static const char *const modes[] = {"linear", "circular", NULL};
  tn_tensor_scatter_params *p = in->params;
  tn_info wanted = *in->out;
  TN_TRY(tn_infer_choice(in, "mode", modes, &p->is_circular));
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", -2), wanted.rank, &p->axis));
  if (!p->axis) return tn_error(TN_INVALID_FORMAT, "its axis cannot be 0, which is the batch");
  TN_TRY(tn_infer_check_rank(in, 1, wanted.rank, wanted.rank));
  tn_dim length = tn_infer_input(in, 1)->dims[p->axis], room = wanted.dims[p->axis];
  if (tn_dim_differ(length, room) && length.value > room.value)
    return tn_error(TN_INVALID_FORMAT, "update %s is longer than cache %s on axis %d",
                    tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 0).text, p->axis);
  wanted.dims[p->axis] = length;
  TN_TRY(check_updates(in, 1, &wanted));
  return tn_infer_input(in, 2) ? tn_infer_check_per_batch(in, 2, 0) : NULL;
}

const tn_op tn_op_tensor_scatter = {
    .name = "TensorScatter",
    .since = 24,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_ANY_TYPE,
    .attributes = "axis:i mode:s",
    .infer = tensor_scatter_infer,
    TN_PARAMS(tn_tensor_scatter_params),
    TN_PORTABLE(tn_tensor_scatter_kernel, "tensor/scatter.kernel.h"),
};
