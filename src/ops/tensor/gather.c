// Operators that read where indices point: Gather, GatherElements and GatherND.
#include "ops/tensor/gather.h"

#include "ops/tensor/gather.kernel.h"
#include "ops/tensor/rules.h"

static void append_axes(tn_info *to, const tn_info *from, int first, int end) {
  for (int axis = first; axis < end; axis++) to->dims[to->rank++] = from->dims[axis];
}

static tn_status gather_infer(tn_infer *in) {
  const tn_info *data = tn_infer_input(in, 0), *indices = tn_infer_input(in, 1);
  tn_axis_params *p = in->params;
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), data->rank, &p->axis));
  TN_TRY(tn_infer_check_rank(in, 1, 0, TN_MAX_RANK + 1 - data->rank));
  TN_TRY(tn_infer_check_type_in(in, 1, TN_INDICES));
  in->out->rank = p->axis;
  append_axes(in->out, indices, 0, indices->rank);
  append_axes(in->out, data, p->axis + 1, data->rank);
  return tn_carry_moved(in, 1);
}

tn_status tn_infer_picked_elements(const tn_infer *in, int *out_axis) {
  const tn_info *data = tn_infer_input(in, 0), *indices = tn_infer_input(in, 1);
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), data->rank, out_axis));
  TN_TRY(tn_infer_check_rank(in, 1, data->rank, data->rank));
  for (int axis = 0; axis < data->rank; axis++) {
    tn_dim have = data->dims[axis], used = indices->dims[axis];
    if (axis != *out_axis && tn_dim_differ(have, used) && used.value > have.value)
      return tn_error(TN_INVALID_FORMAT, "indices %s are longer than input %s on axis %d",
                      tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 0).text, axis);
  }
  return tn_infer_check_type_in(in, 1, TN_INDICES);
}

static tn_status gather_elements_infer(tn_infer *in) {
  tn_axis_params *p = in->params;
  TN_TRY(tn_infer_picked_elements(in, &p->axis));
  memcpy(in->out->dims, tn_infer_input(in, 1)->dims, sizeof in->out->dims);
  return tn_carry_moved(in, 1);
}

tn_status tn_infer_picked_slices(const tn_infer *in, int batch_axes, tn_info *out_slices) {
  const tn_info *data = tn_infer_input(in, 0), *indices = tn_infer_input(in, 1);
  *out_slices = (tn_info){.type = data->type};
  TN_TRY(tn_infer_check_type_in(in, 1, TN_INDICES));
  TN_TRY(tn_infer_check_rank(in, 1, batch_axes + 1, TN_MAX_RANK));
  tn_dim length = indices->dims[indices->rank - 1];
  if (!tn_dim_known(length))
    return tn_error(TN_UNSUPPORTED, "the last axis of indices %s must not be dynamic",
                    tn_infer_phrase(in, 1).text);
  if (length.value > data->rank - batch_axes)
    return tn_error(TN_INVALID_FORMAT, "indices %s address more axes than input %s has",
                    tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 0).text);
  int first_whole = batch_axes + (int)length.value;
  TN_TRY(tn_infer_check_rank(in, 1, 1, TN_MAX_RANK + 1 - (data->rank - first_whole)));
  append_axes(out_slices, indices, 0, indices->rank - 1);
  append_axes(out_slices, data, first_whole, data->rank);
  return NULL;
}

static tn_status gather_nd_infer(tn_infer *in) {
  const tn_info *data = tn_infer_input(in, 0);
  tn_axis_params *p = in->params;
  int64_t batch_axes = tn_node_int(in->node, "batch_dims", 0);
  if (batch_axes < 0 || batch_axes >= data->rank)
    return tn_error(TN_INVALID_FORMAT, "batch_dims is %" PRId64 ", which input %s does not allow",
                    batch_axes, tn_infer_phrase(in, 0).text);
  p->axis = (int)batch_axes;
  TN_TRY(tn_infer_picked_slices(in, p->axis, in->out));
  for (int axis = 0; axis < p->axis; axis++)
    if (tn_dim_differ(data->dims[axis], in->out->dims[axis]))
      return tn_error(TN_INVALID_FORMAT, "input %s and indices %s differ on batch axis %d",
                      tn_infer_phrase(in, 0).text, tn_infer_phrase(in, 1).text, axis);
  return tn_carry_moved(in, 1);
}

#define GATHERS(kernel)                                                          \
  .min_inputs = 2, .max_inputs = 2, .types = TN_ANY_TYPE, .takes_program = true, \
  TN_PARAMS(tn_axis_params), TN_PORTABLE(kernel, "tensor/gather.kernel.h")

const tn_op tn_op_gather = {
    .name = "Gather",
    .attributes = "axis:i",
    .infer = gather_infer,
    GATHERS(tn_gather_kernel),
};

const tn_op tn_op_gather_elements = {
    .name = "GatherElements",
    .since = 11,
    .attributes = "axis:i",
    .infer = gather_elements_infer,
    GATHERS(tn_gather_elements_kernel),
};

const tn_op tn_op_gather_nd = {
    .name = "GatherND",
    .since = 11,
    .attributes = "batch_dims:i",
    .infer = gather_nd_infer,
    GATHERS(tn_gather_nd_kernel),
};
