// GridSample, and AffineGrid, which makes grids for it.
#include "ops/image/grid.kernel.h"
#include "ops/image/shapes.h"

static tn_status read_sampling(tn_infer *in) {
  // Opset 20 renamed the modes, and exporters mix the names up.
  static const char *const modes[] = {"linear", "nearest", "cubic", "bilinear", "bicubic", NULL};
  static const int filters[] = {TN_LINEAR, TN_NEAREST, TN_CUBIC, TN_LINEAR, TN_CUBIC};
  static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
  tn_grid_params *p = in->params;
  int mode;
  TN_TRY(tn_infer_choice(in, "mode", modes, &mode));
  TN_TRY(tn_infer_choice(in, "padding_mode", paddings, &p->outside));
  p->filter = filters[mode];
  p->aligns_corners = tn_node_int(in->node, "align_corners", 0) != 0;
  if (p->outside == TN_OUTSIDE_REFLECTED && p->aligns_corners)
    p->outside = TN_OUTSIDE_REFLECTED_AT_CORNERS;
  return NULL;
}

static tn_status grid_sample_infer(tn_infer *in) {
  const tn_info *grid = tn_infer_input(in, 1);
  int rank = in->out->rank;
  TN_TRY(read_sampling(in));
  TN_TRY(tn_check_image(in));
  TN_TRY(tn_infer_check_rank(in, 1, rank, rank));
  tn_info wanted = *grid;
  if (!tn_is_real(grid->type)) wanted.type = TN_FLOAT32;
  wanted.dims[0] = in->out->dims[0];
  wanted.dims[rank - 1] = tn_dim_of(rank - 2);
  for (int axis = 2; axis < rank; axis++) in->out->dims[axis] = grid->dims[axis - 1];
  return tn_infer_check_operand(grid, "grid", &wanted);
}

const tn_op tn_op_grid_sample = {
    .name = "GridSample",
    .since = 16,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "align_corners:i mode:s padding_mode:s",
    .takes_program = true,
    .infer = grid_sample_infer,
    TN_PARAMS(tn_grid_params),
    TN_PORTABLE(tn_grid_sample_kernel, "image/grid.kernel.h"),
};

static tn_status affine_grid_infer(tn_infer *in) {
  const tn_info *theta = tn_infer_input(in, 0);
  tn_ints size;
  TN_TRY(tn_infer_ints(in, NULL, 1, &size));
  int axes = size.count - 2;
  if (axes != 2 && axes != 3)
    return tn_error(TN_INVALID_FORMAT, "input %s must be the shape of a 2-D or 3-D image batch",
                    tn_infer_phrase(in, 1).text);
  TN_TRY(TN_CHECK_OPERAND(theta, "theta", theta->type, size.items[0], tn_dim_of(axes),
                          tn_dim_of(axes + 1)));
  ((tn_grid_params *)in->params)->aligns_corners = tn_node_int(in->node, "align_corners", 0) != 0;
  in->out->rank = size.count;
  for (int i = 0; i < axes; i++) in->out->dims[1 + i] = size.items[2 + i];
  in->out->dims[1 + axes] = tn_dim_of(axes);
  return NULL;
}

const tn_op tn_op_affine_grid = {
    .name = "AffineGrid",
    .since = 20,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_FLOATS,
    .attributes = "align_corners:i",
    .shape_inputs = 1 << 1,
    .takes_program = true,
    .infer = affine_grid_infer,
    TN_PARAMS(tn_grid_params),
    TN_PORTABLE(tn_affine_grid_kernel, "image/grid.kernel.h"),
};
