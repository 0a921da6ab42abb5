// The internal operators that the norms of standardize.c are computed with.
#include "ops/nn/standardize.kernel.h"
#include "ops/reduce/row.h"

static tn_status row_deviation_infer(tn_infer *in) {
  tn_ints axes;
  TN_TRY(tn_infer_axes(in, "axes", -1, in->out->rank, &axes));
  *(tn_deviation_params *)in->params =
      (tn_deviation_params){tn_axes_of(&axes), tn_node_float(in->node, "epsilon", 0)};
  for (int i = 0; i < axes.count; i++) in->out->dims[axes.items[i].value] = tn_dim_of(1);
  return NULL;
}

const tn_op tn_op_row_deviation = {
    .name = "RowDeviation",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 2,
    .types = TN_FLOATS,
    .attributes = "axes:I epsilon:f",
    .infer = row_deviation_infer,
    TN_PARAMS(tn_deviation_params),
    TN_PORTABLE(tn_row_deviation_kernel, "nn/standardize.kernel.h"),
};

static tn_status standardize_infer(tn_infer *in) {
  int axis;
  TN_TRY(tn_infer_own_axis(in, -1, &axis));
  *(tn_standardize_params *)in->params = (tn_standardize_params){
      1u << axis, tn_node_float(in->node, "epsilon", 0), tn_node_int(in->node, "centres", 0) != 0};
  return NULL;
}

// A whole layer norm or RMS norm, which passes/merge/norm.c puts together again for a GPU.
const tn_op tn_op_standardize = {
    .name = "Standardize",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = "axis:i centres:i epsilon:f",
    .infer = standardize_infer,
    .rows = tn_whole_rows,
    TN_PARAMS(tn_standardize_params),
    TN_PORTABLE(tn_standardize_kernel, "nn/standardize.kernel.h"),
};

static tn_status group_moments_infer(tn_infer *in) {
  *(tn_moments_params *)in->params = (tn_moments_params){tn_node_int(in->node, "groups", 1),
                                                         tn_node_float(in->node, "epsilon", 0)};
  in->out->type = TN_FLOAT32;
  in->out->dims[1] = tn_dim_mul(in->algebra, in->out->dims[1], tn_dim_of(2));
  in->out->dims[2] = in->out->dims[3] = tn_dim_of(1);
  return NULL;
}

static void whole_groups(const void *params, tn_shape *work) {
  work->dims[1] = ((const tn_moments_params *)params)->groups;
}

// For each channel of an image of rank 4, the mean of its group. Then, for each, its deviation.
const tn_op tn_op_group_moments = {
    .name = "GroupMoments",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .attributes = "epsilon:f groups:i",
    .infer = group_moments_infer,
    .rows = whole_groups,
    TN_PARAMS(tn_moments_params),
    TN_PORTABLE(tn_group_moments_kernel, "nn/standardize.kernel.h"),
};
