// Layers that change the size of a picture: pools, and their opposites.
#include "formats/caffe/lower.h"

enum { MAX, AVE, STOCHASTIC };

static int read_method(tn_lowering *l) {
  static const char *const methods[] = {"MAX", "AVE", "STOCHASTIC", NULL};
  return tn_fields_enum(l->param, "pool", methods, MAX);
}

static tn_value *emit_area(tn_rewriter *rw, tn_value *sizes) {
  return TN_EMIT(rw, "ReduceProd", sizes);
}

// The attributes of ONNX's pools. A global pool has none.
typedef struct {
  int64_t kernel[2], strides[2], pads[4];
  bool is_global, rounds_up;
} window;

static tn_status read_window(tn_lowering *l, window *w) {
  static const char *const roundings[] = {"CEIL", "FLOOR", NULL};
  *w = (window){.strides = {1, 1}, .is_global = tn_fields_bool(l->param, "global_pooling", false)};
  w->rounds_up = tn_fields_enum(l->param, "round_mode", roundings, 0) == 0 &&
                 tn_fields_bool(l->param, "ceil_mode", true);
  tn_lower_sizes(l, "kernel", 1, 2, w->kernel);
  tn_lower_sizes(l, "stride", 1, 2, w->strides);
  tn_lower_sizes(l, "pad", 0, 2, w->pads);
  for (int i = 0; i < 2 && !w->is_global; i++) {
    if (!w->kernel[i]) return tn_error(TN_INVALID_FORMAT, "kernel_size is missing");
    if (w->pads[i] >= w->kernel[i])
      return tn_error(TN_INVALID_FORMAT, "pad must be less than kernel_size");
    w->pads[2 + i] = w->pads[i];
  }
  return NULL;
}

#define WINDOW(w)                                                               \
  TN_INTS("kernel_shape", (w)->kernel, 2), TN_INTS("strides", (w)->strides, 2), \
      TN_INTS("pads", (w)->pads, 4), TN_INT("ceil_mode", (w)->rounds_up)

static tn_value *emit_average(tn_rewriter *rw, const window *w, tn_value *x) {
  if (w->is_global) return TN_EMIT(rw, "GlobalAveragePool", x);
  return TN_EMIT_WITH(rw, "AveragePool", TN_ATTRIBUTES(WINDOW(w), TN_INT("count_include_pad", 1)),
                      x);
}

static tn_status pooling(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  window w;
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  TN_TRY(read_window(l, &w));
  int method = read_method(l);
  if (l->top_count > 1 && (method != MAX || w.is_global))
    return tn_error(TN_UNSUPPORTED, "only a MAX pool with a kernel_size has a second top");
  if (method == AVE) {
    *l->tops = emit_average(rw, &w, l->x);
  } else if (method == STOCHASTIC) {
    // At inference each element is weighted by itself. A window of zeros gives 0.
    tn_value *total = TN_EMIT(rw, "Add", emit_average(rw, &w, l->x), tn_lower_real(l, 0x1p-126));
    *l->tops = TN_EMIT(rw, "Div", emit_average(rw, &w, TN_EMIT(rw, "Mul", l->x, l->x)), total);
  } else if (w.is_global) {
    *l->tops = TN_EMIT(rw, "GlobalMaxPool", l->x);
  } else {
    tn_emit_many(rw, "MaxPool", TN_ATTRIBUTES(WINDOW(&w)), &l->x, 1, l->tops, l->top_count);
  }
  if (l->top_count == 1) return NULL;
  // Caffe counts positions within a plane, and ONNX within the tensor.
  tn_value *mask = TN_EMIT(rw, "Mod", l->tops[1], emit_area(rw, tn_emit_sizes(rw, l->x, 2, 4)));
  l->tops[1] = tn_emit_cast(rw, mask, TN_FLOAT32);
  return NULL;
}

// One level of a pyramid: the picture is padded to a multiple of `bins`, and cut into that many.
static tn_value *emit_level(tn_lowering *l, int method, int64_t bins) {
  tn_rewriter *rw = l->rw;
  tn_value *sizes = tn_emit_sizes(rw, l->x, 2, 4), *count = TN_EMIT_INTS(rw, bins);
  tn_value *kernel =
      TN_EMIT(rw, "Div", TN_EMIT(rw, "Add", sizes, TN_EMIT_INTS(rw, bins - 1)), count);
  tn_value *spare = TN_EMIT(rw, "Sub", TN_EMIT(rw, "Mul", kernel, count), sizes);
  tn_value *after = TN_EMIT(rw, "Div", spare, TN_EMIT_INTS(rw, 2));
  tn_value *pads = TN_EMIT_CONCAT(rw, 0, TN_EMIT(rw, "Sub", spare, after), after);
  tn_value *padded = TN_EMIT(rw, "Pad", l->x, pads, tn_lower_real(l, method == MAX ? -INFINITY : 0),
                             TN_EMIT_INTS(rw, 2, 3));
  tn_value *shape =
      TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, 0, 0, bins), tn_lower_slice(l, kernel, 0, 0, 1), count,
                     tn_lower_slice(l, kernel, 0, 1, 2));
  tn_value *cells = TN_EMIT(rw, "Reshape", padded, shape);
  return TN_EMIT(
      rw, "Flatten",
      TN_EMIT(rw, method == MAX ? "ReduceMax" : "ReduceMean", cells, TN_EMIT_INTS(rw, 3, 5)));
}

static tn_status spp(tn_lowering *l) {
  enum { MOST_LEVELS = 16 };
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  int method = read_method(l);
  int64_t height = tn_fields_size(l->param, "pyramid_height", 1, 0);
  if (method == STOCHASTIC || height < 1 || height > MOST_LEVELS)
    return tn_error(TN_UNSUPPORTED, "it must pool by MAX or AVE, with a pyramid_height of 1 to %d",
                    MOST_LEVELS);
  tn_value *levels[MOST_LEVELS];
  for (int i = 0; i < height; i++) levels[i] = emit_level(l, method, (int64_t)1 << i);
  // A single level is not flattened.
  *l->tops = height == 1
                 ? tn_lower_widen(l, *levels, 4)
                 : tn_emit(l->rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", 1)), levels, (int)height);
  return NULL;
}

static tn_status roi_pooling(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  int64_t bins[] = {tn_fields_size(l->param, "pooled_h", 1, 0),
                    tn_fields_size(l->param, "pooled_w", 1, 0)};
  tn_value *rois = TN_EMIT(rw, "Reshape", tn_lower_bottom(l, 1), TN_EMIT_INTS(rw, -1, 5));
  *l->tops = TN_EMIT_WITH(
      rw, "MaxRoiPool",
      TN_ATTRIBUTES(TN_INTS("pooled_shape", bins, 2),
                    TN_FLOAT("spatial_scale", tn_fields_real(l->param, "spatial_scale", 1))),
      l->x, rois);
  return NULL;
}

// SegNet's Upsample puts each element back where a pool's mask says that it came from.
static tn_value *emit_unpool(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  int64_t scales[] = {2, 2}, sizes[2] = {0};
  tn_lower_sizes(l, "scale", 1, 2, scales);
  tn_lower_sizes(l, "upsample", 1, 2, sizes);
  tn_value *plane = tn_emit_ints(rw, sizes, 2);
  if (!sizes[0] || !sizes[1]) {
    plane = TN_EMIT(rw, "Mul", tn_emit_sizes(rw, l->x, 2, 4), tn_emit_ints(rw, scales, 2));
    plane = TN_EMIT(rw, "Sub", plane,
                    TN_EMIT_INTS(rw, tn_fields_bool(l->param, "pad_out_h", false),
                                 tn_fields_bool(l->param, "pad_out_w", false)));
  }
  // Positions do not survive float16, so the pool's own integers are better than its top.
  tn_value *mask = tn_lower_bottom(l, 1), *planes = tn_emit_sizes(rw, l->x, 0, 2);
  if (tn_value_producer_if(mask, &tn_op_cast)) mask = tn_node_input(mask->producer, 0);
  tn_value *rows = TN_EMIT_INTS(rw, 0, 0, -1);
  tn_value *zeros = TN_EMIT(rw, "Expand", tn_lower_real(l, 0),
                            TN_EMIT_CONCAT(rw, 0, planes, emit_area(rw, plane)));
  tn_value *filled = TN_EMIT_WITH(rw, "ScatterElements", TN_ATTRIBUTES(TN_INT("axis", 2)), zeros,
                                  TN_EMIT(rw, "Reshape", tn_emit_cast(rw, mask, TN_INT64), rows),
                                  TN_EMIT(rw, "Reshape", l->x, rows));
  return tn_emit_in_shape(rw, filled, TN_EMIT_CONCAT(rw, 0, planes, plane));
}

// With one bottom it is that of the YOLO forks, which repeats each element.
static tn_status upsample(tn_lowering *l) {
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  if (l->bottom_count > 1) {
    *l->tops = emit_unpool(l);
    return NULL;
  }
  tn_value *scales = tn_lower_constant(l, &(tn_shape){1, {4}});
  if (!scales) return NULL;
  float *each = scales->tensor.data, both = tn_fields_real(l->param, "scale", 2);
  each[0] = each[1] = 1;
  each[2] = tn_fields_real(l->param, "scale_h", both);
  each[3] = tn_fields_real(l->param, "scale_w", both);
  if (tn_fields_first(l->param, "upsample_h") || tn_fields_first(l->param, "upsample_w"))
    return tn_error(TN_UNSUPPORTED, "upsample_h and upsample_w need a mask as the second bottom");
  *l->tops = TN_EMIT_WITH(l->rw, "Resize",
                          TN_ATTRIBUTES(TN_STRING("coordinate_transformation_mode", "asymmetric"),
                                        TN_STRING("nearest_mode", "floor")),
                          l->x, NULL, scales);
  return NULL;
}

// The factors apply to the gaps between elements: 9 of them zoomed by 2 give 17.
static tn_value *emit_interp_sizes(tn_lowering *l, tn_value *x) {
  tn_rewriter *rw = l->rw;
  int64_t zoom = tn_fields_size(l->param, "zoom_factor", 1, 0);
  int64_t shrink = tn_fields_size(l->param, "shrink_factor", 1, 0);
  if (l->bottom_count > 1) return tn_emit_sizes(rw, tn_lower_bottom(l, 1), 2, 4);
  if (!zoom && !shrink)
    return TN_EMIT_INTS(rw, tn_fields_size(l->param, "height", 1, 0),
                        tn_fields_size(l->param, "width", 1, 0));
  tn_value *gaps = TN_EMIT(rw, "Sub", tn_emit_sizes(rw, x, 2, 4), TN_EMIT_INTS(rw, 1));
  if (shrink) gaps = TN_EMIT(rw, "Div", gaps, TN_EMIT_INTS(rw, shrink));
  if (zoom) gaps = TN_EMIT(rw, "Mul", gaps, TN_EMIT_INTS(rw, zoom));
  return TN_EMIT(rw, "Add", gaps, TN_EMIT_INTS(rw, 1));
}

static tn_status interp(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  int64_t before = tn_fields_int(l->param, "pad_beg", 0),
          after = tn_fields_int(l->param, "pad_end", 0);
  if (before > 0 || after > 0)
    return tn_error(TN_INVALID_FORMAT, "pad_beg and pad_end crop, so they must not be positive");
  tn_value *x = l->x;
  for (int axis = 2; axis < 4 && (before || after); axis++)
    x = tn_lower_slice(l, x, axis, -before, after ? after : INT64_MAX);
  tn_value *sizes = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 0, 2), emit_interp_sizes(l, x));
  *l->tops =
      TN_EMIT_WITH(rw, "Resize",
                   TN_ATTRIBUTES(TN_STRING("mode", "linear"),
                                 TN_STRING("coordinate_transformation_mode", "align_corners")),
                   x, NULL, NULL, sizes);
  if (*l->tops && tn_info_count(&(*l->tops)->info) == 0 && tn_info_count(&l->x->info))
    return tn_error(TN_INVALID_FORMAT, "it needs height and width, zoom_factor or shrink_factor");
  return NULL;
}

const tn_caffe_type tn_caffe_samplings[] = {
    {"Interp", interp, "interp_param", "height width zoom_factor shrink_factor pad_beg pad_end",
     .most_bottoms = 2},
    {"Pooling", pooling, "pooling_param",
     "pool kernel_size kernel_h kernel_w stride stride_h stride_w pad pad_h pad_w global_pooling "
     "round_mode ceil_mode",
     .most_tops = 2},
    {"ROIPooling", roi_pooling, "roi_pooling_param", "pooled_h pooled_w spatial_scale",
     .least_bottoms = 2},
    {"SPP", spp, "spp_param", "pyramid_height pool"},
    {"Upsample", upsample, "upsample_param",
     "scale scale_h scale_w pad_out_h pad_out_w upsample_h upsample_w", .most_bottoms = 2},
    {0},
};
