// RoiAlign and MaxRoiPool, which pool each region of interest into a grid of bins.
#include "ops/image/roi.kernel.h"
#include "ops/image/shapes.h"

// Gives the output a row for each region, whose description has `columns` numbers.
static tn_status infer_regions(tn_infer *in, int64_t columns, int64_t height, int64_t width) {
  const tn_info *rois = tn_infer_input(in, 1);
  TN_TRY(tn_infer_check_rank(in, 0, 4, 4));
  TN_TRY(tn_infer_check_rank(in, 1, 2, 2));
  TN_TRY(TN_CHECK_OPERAND(rois, "rois", in->out->type, rois->dims[0], tn_dim_of(columns)));
  if (height < 1 || width < 1)
    return tn_error(TN_INVALID_FORMAT,
                    "a region cannot be pooled into %" PRId64 "x%" PRId64 " bins", height, width);
  ((tn_roi_params *)in->params)->scale = tn_node_float(in->node, "spatial_scale", 1);
  *in->out =
      TN_INFO(rois->type, rois->dims[0], in->out->dims[1], tn_dim_of(height), tn_dim_of(width));
  return NULL;
}

static tn_status roi_align_infer(tn_infer *in) {
  enum { MOST_SAMPLES = 256 };
  static const char *const modes[] = {"avg", "max", NULL};
  static const char *const coordinates[] = {"half_pixel", "output_half_pixel", NULL};
  tn_roi_params *p = in->params;
  int is_unshifted;
  TN_TRY(tn_infer_choice(in, "mode", modes, &p->takes_max));
  TN_TRY(tn_infer_choice(in, "coordinate_transformation_mode", coordinates, &is_unshifted));
  p->is_half_pixel = in->node->op == &tn_op_roi_align && !is_unshifted;
  // PyTorch writes -1 where ONNX has 0.
  TN_TRY(tn_read_bounded(in->node, "sampling_ratio", 0, -1, MOST_SAMPLES, &p->samples));
  p->samples = tn_max(p->samples, 0);
  TN_TRY(infer_regions(in, 4, tn_node_int(in->node, "output_height", 1),
                       tn_node_int(in->node, "output_width", 1)));
  return TN_CHECK_OPERAND(tn_infer_input(in, 2), "batch_indices", TN_INT64, in->out->dims[0]);
}

#define ROI_ALIGN(more_attributes)                                                              \
  .name = "RoiAlign", .min_inputs = 3, .max_inputs = 3, .types = TN_FLOATS,                     \
  .attributes =                                                                                 \
      "mode:s output_height:i output_width:i sampling_ratio:i spatial_scale:f" more_attributes, \
  .takes_program = true, .infer = roi_align_infer, TN_PARAMS(tn_roi_params),                    \
  TN_PORTABLE(tn_roi_align_kernel, "image/roi.kernel.h")

const tn_op tn_op_roi_align_10 = {.since = 10, ROI_ALIGN("")};
const tn_op tn_op_roi_align = {.since = 16, ROI_ALIGN(" coordinate_transformation_mode:s")};

static tn_status max_roi_pool_infer(tn_infer *in) {
  const tn_attribute *bins = tn_node_attribute(in->node, "pooled_shape");
  if (!bins || bins->count != 2)
    return tn_error(TN_INVALID_FORMAT, "pooled_shape must give a height and a width");
  return infer_regions(in, 5, bins->ints[0], bins->ints[1]);
}

const tn_op tn_op_max_roi_pool = {
    .name = "MaxRoiPool",
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_FLOATS,
    .attributes = "pooled_shape:I spatial_scale:f",
    .takes_program = true,
    .infer = max_roi_pool_infer,
    TN_PARAMS(tn_roi_params),
    TN_PORTABLE(tn_max_roi_pool_kernel, "image/roi.kernel.h"),
};
