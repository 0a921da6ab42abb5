// Resize, and Upsample, which is its older form.
#include "ops/emit.h"
#include "ops/image/resize_filter.kernel.h"
#include "ops/infer.h"

enum { ROI = 1, SCALES, SIZES };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

static bool is_legacy(const tn_node *node) {
  return node->op == &tn_op_upsample || node->op == &tn_op_resize_10;
}

static tn_status read_modes(tn_infer *in) {
  static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", NULL};
  static const char *const coordinates[] = {
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
  static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                          "ceil", NULL};
  tn_resize_params *p = in->params;
  TN_TRY(tn_infer_choice(in, "mode", modes, &p->mode));
  TN_TRY(tn_infer_choice(in, "coordinate_transformation_mode", coordinates, &p->coordinates));
  TN_TRY(tn_infer_choice(in, "nearest_mode", roundings, &p->rounding));
  if (p->mode > TN_CUBIC) p->mode = TN_LINEAR;
  if (p->mode != TN_NEAREST && in->out->type == TN_BOOL)
    return tn_error(TN_UNSUPPORTED, "input %s is bool, which only the mode 'nearest' can resize",
                    tn_infer_phrase(in, 0).text);
  p->antialiases = p->mode != TN_NEAREST && tn_node_int(in->node, "antialias", 0);
  p->excludes_outside = tn_node_int(in->node, "exclude_outside", 0) != 0;
  p->cubic_a = tn_node_float(in->node, "cubic_coeff_a", -0.75f);
  p->extrapolated = tn_node_float(in->node, "extrapolation_value", 0);
  if (is_legacy(in->node)) {
    p->coordinates = TN_ASYMMETRIC;
    p->rounding = TN_ROUND_LEGACY;
  }
  return NULL;
}

static tn_status forget_sizes(tn_infer *in, const tn_ints *axes) {
  for (int i = 0; i < axes->count; i++)
    in->out->dims[axes->items[i].value] = tn_dim_unknown(in->algebra);
  return NULL;
}

// The output's size is rounded down, after `rounding` is added to it.
static tn_status scale_axis(tn_infer *in, int64_t axis, float scale, float rounding) {
  tn_dim *dim = &in->out->dims[axis];
  float size = tn_dim_known(*dim) ? (float)dim->value * scale + rounding : scale;
  if (!(scale > 0 && scale < 0x1p56f && size < 0x1p56f))
    return tn_error(TN_INVALID_FORMAT, "the scale %g for axis %" PRId64 " is out of range",
                    (double)scale, axis);
  if (scale == floorf(scale))
    *dim = tn_dim_mul(in->algebra, *dim, tn_dim_of((int64_t)scale));
  else
    *dim = tn_dim_known(*dim) ? tn_dim_of((int64_t)size) : tn_dim_unknown(in->algebra);
  ((tn_resize_params *)in->params)->scales[axis] = scale == 1 ? 0 : scale;
  return NULL;
}

static tn_status infer_from_scales(tn_infer *in, const tn_ints *axes) {
  const tn_attribute *listed = tn_node_attribute(in->node, "scales");
  const tn_info *scales = tn_infer_input(in, is_legacy(in->node) ? 1 : SCALES);
  int64_t count = listed ? (int64_t)listed->count : scales ? tn_info_count(scales) : 0;
  if ((count >= 0 && count != axes->count) || (!listed && (!scales || scales->type != TN_FLOAT32)))
    return tn_error(TN_INVALID_FORMAT, "input %s needs %d float32 scales, or as many sizes",
                    tn_infer_phrase(in, 0).text, axes->count);
  if (!listed && !scales->constant) return forget_sizes(in, axes);
  const float *values = listed ? listed->floats : scales->constant->data;
  for (int i = 0; i < axes->count; i++) TN_TRY(scale_axis(in, axes->items[i].value, values[i], 0));
  return NULL;
}

static tn_status stretch_axis(tn_infer *in, int64_t axis, tn_dim to) {
  tn_dim from = in->out->dims[axis];
  in->out->dims[axis] = to;
  if (!tn_dim_known(from) || !tn_dim_known(to) || from.value == to.value) return NULL;
  if (!from.value)
    return tn_error(TN_INVALID_FORMAT,
                    "axis %" PRId64 " of input %s is empty, so it cannot be stretched", axis,
                    tn_infer_phrase(in, 0).text);
  ((tn_resize_params *)in->params)->scales[axis] = (float)to.value / (float)from.value;
  return NULL;
}

// Scales all the axes alike, so that the output just fits in `sizes`, or just covers them.
static tn_status keep_aspect(tn_infer *in, int policy, const tn_ints *sizes, const tn_ints *axes) {
  float scale = NAN;  // Which fminf and fmaxf pass over.
  for (int i = 0; i < axes->count; i++) {
    tn_dim from = in->out->dims[axes->items[i].value], to = sizes->items[i];
    if (!tn_dim_known(from) || !tn_dim_known(to)) return forget_sizes(in, axes);
    float own = (float)to.value / (float)from.value;
    scale = policy == NOT_LARGER ? fminf(scale, own) : fmaxf(scale, own);
  }
  for (int i = 0; i < axes->count; i++) TN_TRY(scale_axis(in, axes->items[i].value, scale, 0.5f));
  return NULL;
}

static tn_status infer_size(tn_infer *in, const tn_ints *axes) {
  static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
  int policy;
  tn_ints sizes;
  TN_TRY(tn_infer_choice(in, "keep_aspect_ratio_policy", policies, &policy));
  const tn_info *given = tn_infer_input(in, SIZES);
  if (given && tn_info_count(given) < 0) return forget_sizes(in, axes);
  TN_TRY(tn_infer_ints(in, NULL, SIZES, &sizes));
  if (!sizes.count) return infer_from_scales(in, axes);
  if (sizes.count != axes->count)
    return tn_error(TN_INVALID_FORMAT, "input %s needs %d sizes, but has %d",
                    tn_infer_phrase(in, 0).text, axes->count, sizes.count);
  if (policy != STRETCH) return keep_aspect(in, policy, &sizes, axes);
  for (int i = 0; i < axes->count; i++)
    TN_TRY(stretch_axis(in, axes->items[i].value, sizes.items[i]));
  return NULL;
}

// The region is known only to the kernel, so any listed axis may move, even if it keeps its size.
static tn_status infer_crop(tn_infer *in, const tn_ints *axes) {
  tn_resize_params *p = in->params;
  const tn_info *roi = tn_infer_input(in, ROI);
  if (!roi) return tn_error(TN_INVALID_FORMAT, "tf_crop_and_resize needs the input roi");
  for (int i = 0; i < axes->count; i++) {
    int64_t axis = axes->items[i].value;
    p->entries[axis] = (uint8_t)i;
    if (p->scales[axis] == 0) p->scales[axis] = 1;
  }
  return TN_CHECK_OPERAND(roi, "roi", tn_is_real(roi->type) ? roi->type : TN_FLOAT32,
                          tn_dim_of(2 * (int64_t)axes->count));
}

static tn_status resize_infer(tn_infer *in) {
  enum { MOST_INTERPOLATED_AXES = 5 };
  const tn_resize_params *p = in->params;
  tn_ints axes;
  TN_TRY(read_modes(in));
  TN_TRY(tn_infer_axes(in, "axes", -1, in->out->rank, &axes));
  for (; !axes.given && axes.count < in->out->rank; axes.count++)
    axes.items[axes.count] = tn_dim_of(axes.count);
  TN_TRY(infer_size(in, &axes));
  if (p->coordinates == TN_CROP_AND_RESIZE) TN_TRY(infer_crop(in, &axes));
  int resized = 0;
  for (int axis = 0; axis < in->out->rank; axis++) resized += p->scales[axis] != 0;
  if (p->mode != TN_NEAREST && resized > MOST_INTERPOLATED_AXES)
    return tn_error(TN_UNSUPPORTED, "it interpolates along %d axes, but the limit is %d", resized,
                    MOST_INTERPOLATED_AXES);
  return NULL;
}

// Rounds, and saturates where a cubic filter overshoots.
static tn_value *emit_nearest_integer(tn_rewriter *rw, tn_value *x, tn_type type) {
  bool is_signed = tn_type_in(type, TN_SIGNED);
  double end = ldexp(1, 8 * (int)tn_type_size(type) - is_signed);
  tn_value *least = tn_emit_scalar_like(rw, x, is_signed ? -end : 0);
  tn_value *most = tn_emit_scalar_like(rw, x, floor(nextafter(end, 0)));
  return tn_emit_cast(rw, TN_EMIT(rw, "Clip", TN_EMIT(rw, "Round", x), least, most), type);
}

static tn_status resize_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  const tn_resize_params *p = node->params;
  tn_value *inputs[SIZES + 1];
  for (int i = 0; i <= SIZES; i++) inputs[i] = tn_node_input(node, i);
  tn_type type = inputs[0]->info.type;
  if (p->mode != TN_NEAREST && !tn_is_real(type)) {
    inputs[0] = tn_emit_cast(rw, inputs[0], tn_type_size(type) <= 2 ? TN_FLOAT32 : TN_FLOAT64);
    results[0] = emit_nearest_integer(rw, tn_emit_like(rw, node, NULL, inputs, SIZES + 1), type);
  } else if (p->antialiases || p->coordinates == TN_CROP_AND_RESIZE) {
    if (p->coordinates != TN_CROP_AND_RESIZE) inputs[ROI] = NULL;
    results[0] = tn_emit_like(rw, node, &tn_op_resize_filter, inputs, SIZES + 1);
  }
  return NULL;
}

#define ANY_RESIZE                                                                     \
  .min_inputs = 1, .types = TN_ANY_TYPE, .takes_program = true, .infer = resize_infer, \
  TN_PARAMS(tn_resize_params)
#define RESIZE \
  ANY_RESIZE, TN_PORTABLE(tn_resize_kernel, "image/resize.kernel.h"), .expand = resize_expand

const tn_op tn_op_upsample = {
    .name = "Upsample",
    .max_inputs = 2,
    .attributes = "mode:s scales:F",
    .shape_inputs = 1 << 1,
    RESIZE,
};

const tn_op tn_op_resize_10 = {
    .name = "Resize",
    .since = 10,
    .max_inputs = 2,
    .attributes = "mode:s",
    .shape_inputs = 1 << 1,
    RESIZE,
};

static const char ATTRIBUTES[] =
    "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i "
    "extrapolation_value:f keep_aspect_ratio_policy:s mode:s nearest_mode:s";

const tn_op tn_op_resize = {
    .name = "Resize",
    .since = 11,
    .max_inputs = 4,
    .attributes = ATTRIBUTES,
    .shape_inputs = 1 << ROI | 1 << SCALES | 1 << SIZES,
    RESIZE,
};

const tn_op tn_op_resize_filter = {
    .name = "ResizeFilter",
    .is_internal = true,
    .max_inputs = 4,
    .attributes = ATTRIBUTES,
    .shape_inputs = 1 << SCALES | 1 << SIZES,
    ANY_RESIZE,
    TN_PORTABLE(tn_resize_filter_kernel, "image/resize_filter.kernel.h"),
};
