// SSD's PriorBox and DetectionOutput. A box is (left, top, right, bottom), in parts of the picture.
#include <float.h>

#include "formats/caffe/lower.h"

enum { MOST_LISTED = 32, CORNERS = 4 };

static tn_value *emit_floats(tn_lowering *l, const float *values, const tn_shape *shape) {
  tn_value *constant = tn_lower_constant(l, shape);
  if (constant) memcpy(constant->tensor.data, values, constant->tensor.bytes);
  return constant;
}

// (x, y, x, y), to go with the corners of a box.
static tn_value *emit_pair(tn_lowering *l, float x, float y) {
  return emit_floats(l, (const float[]){x, y, x, y}, &(tn_shape){1, {CORNERS}});
}

// Those besides 1, without repeats. `ratios` has room for 2 * MOST_LISTED.
static int read_ratios(tn_lowering *l, float *ratios) {
  float listed[MOST_LISTED];
  int count = 0, listed_count = tn_fields_reals(l->param, "aspect_ratio", listed, MOST_LISTED);
  bool flips = tn_fields_bool(l->param, "flip", true);
  for (int i = 0; i < listed_count; i++) {
    bool is_new = fabsf(listed[i] - 1) >= 1e-6f;
    for (int j = 0; j < count; j++) is_new &= fabsf(listed[i] - ratios[j]) >= 1e-6f;
    if (is_new) ratios[count++] = listed[i];
    if (is_new && flips) ratios[count++] = 1 / listed[i];
  }
  return count;
}

static float *put_box(float *box, float width, float height) {
  memcpy(box, (const float[]){-width / 2, -height / 2, width / 2, height / 2},
         CORNERS * sizeof *box);
  return box + CORNERS;
}

// The boxes of one cell, in pixels from its centre.
static tn_status make_cell(tn_lowering *l, tn_value **out_boxes) {
  float least[MOST_LISTED], most[MOST_LISTED], ratios[2 * MOST_LISTED];
  int sizes = tn_fields_reals(l->param, "min_size", least, MOST_LISTED);
  int larger = tn_fields_reals(l->param, "max_size", most, MOST_LISTED);
  int ratio_count = read_ratios(l, ratios);
  if (!sizes || (larger && larger != sizes))
    return tn_error(TN_INVALID_FORMAT, "it needs min_size, and either no max_size or one for each");
  *out_boxes = tn_lower_constant(l, &(tn_shape){2, {sizes * (1 + ratio_count) + larger, CORNERS}});
  float *box = *out_boxes ? (*out_boxes)->tensor.data : NULL;
  for (int i = 0; box && i < sizes; i++) {
    box = put_box(box, least[i], least[i]);
    if (larger) box = put_box(box, sqrtf(least[i] * most[i]), sqrtf(least[i] * most[i]));
    for (int j = 0; j < ratio_count; j++)
      box = put_box(box, least[i] * sqrtf(ratios[j]), least[i] / sqrtf(ratios[j]));
  }
  return NULL;
}

// The sizes that the fields give, or NULL.
static tn_value *read_pair(tn_lowering *l, const char *both, const char *x, const char *y) {
  float size = tn_fields_real(l->param, both, 0);
  float width = tn_fields_real(l->param, x, size), height = tn_fields_real(l->param, y, size);
  return width != 0 && height != 0 ? emit_pair(l, width, height) : NULL;
}

static tn_value *emit_extent(tn_rewriter *rw, tn_value *image) {
  tn_value *sizes =
      TN_EMIT(rw, "Gather", TN_EMIT(rw, "Shape", image), TN_EMIT_INTS(rw, 3, 2, 3, 2));
  return tn_emit_cast(rw, sizes, TN_FLOAT32);
}

static tn_value *emit_size(tn_rewriter *rw, tn_value *x, int axis) {
  return TN_EMIT(rw, "Gather", TN_EMIT(rw, "Shape", x), tn_emit_scalar(rw, TN_INT64, axis));
}

// 0, 1, 2 and so on along an axis of `x`, as a column of rank `rank`.
static tn_value *emit_positions(tn_rewriter *rw, tn_value *x, int axis, int rank) {
  tn_value *positions = TN_EMIT(rw, "Range", tn_emit_scalar(rw, TN_INT64, 0),
                                emit_size(rw, x, axis), tn_emit_scalar(rw, TN_INT64, 1));
  return tn_emit_cast(rw, tn_emit_column(rw, positions, rank), TN_FLOAT32);
}

static tn_value *clipped_if_asked(tn_lowering *l, tn_value *boxes) {
  if (!tn_fields_bool(l->param, "clip", false)) return boxes;
  return TN_EMIT(l->rw, "Clip", boxes, tn_lower_real(l, 0), tn_lower_real(l, 1));
}

// The bottoms are a feature map and the picture, of which only the sizes matter. The top is a row
// of boxes and a row of their variances.
static tn_status prior_box(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  tn_value *cell = NULL;
  float variances[CORNERS] = {0.1f};
  for (int i = 0; i < 2; i++) TN_TRY(tn_lower_check_rank(l, i, 4, 4));
  TN_TRY(make_cell(l, &cell));
  int count = tn_fields_reals(l->param, "variance", variances, CORNERS);
  if (count > 1 && count < CORNERS) return tn_error(TN_INVALID_FORMAT, "it needs 1 variance or 4");
  tn_value *picture = read_pair(l, "img_size", "img_w", "img_h");
  if (!picture) picture = emit_extent(rw, tn_lower_bottom(l, 1));
  tn_value *steps = read_pair(l, "step", "step_w", "step_h");
  if (!steps) steps = TN_EMIT(rw, "Div", picture, emit_extent(rw, l->x));

  tn_value *rows = TN_EMIT(rw, "Mul", emit_positions(rw, l->x, 2, 4), emit_pair(l, 0, 1));
  tn_value *columns = TN_EMIT(rw, "Mul", emit_positions(rw, l->x, 3, 3), emit_pair(l, 1, 0));
  tn_value *centres = tn_lower_affine(l, TN_EMIT(rw, "Add", rows, columns), 1,
                                      tn_fields_real(l->param, "offset", 0.5f));
  tn_value *boxes = TN_EMIT(rw, "Add", TN_EMIT(rw, "Mul", centres, steps), cell);
  boxes = clipped_if_asked(l, TN_EMIT(rw, "Div", boxes, picture));
  tn_value *spread = emit_floats(l, variances, &(tn_shape){1, {count > 1 ? CORNERS : 1}});
  spread = TN_EMIT(rw, "Expand", spread, TN_EMIT(rw, "Shape", boxes));
  *l->tops =
      TN_EMIT(rw, "Reshape", TN_EMIT_CONCAT(rw, 0, boxes, spread), TN_EMIT_INTS(rw, 1, 2, -1));
  return NULL;
}

// From offsets [images,priors,4] and priors [2,priors,4].
static tn_value *emit_decoded(tn_lowering *l, tn_value *offsets, tn_value *priors) {
  enum { CORNER = 1, CENTER_SIZE, CORNER_SIZE };
  static const char *const codes[] = {"", "CORNER", "CENTER_SIZE", "CORNER_SIZE", NULL};
  tn_rewriter *rw = l->rw;
  int code = tn_fields_enum(l->param, "code_type", codes, CORNER);
  tn_value *boxes = tn_lower_slice(l, priors, 0, 0, 1);
  if (!tn_fields_bool(l->param, "variance_encoded_in_target", false))
    offsets = TN_EMIT(rw, "Mul", offsets, tn_lower_slice(l, priors, 0, 1, 2));
  if (code == CORNER) return TN_EMIT(rw, "Add", boxes, offsets);
  tn_value *near = tn_lower_slice(l, boxes, 2, 0, 2),
           *far = tn_lower_slice(l, boxes, 2, 2, CORNERS);
  tn_value *sizes = TN_EMIT(rw, "Sub", far, near);
  if (code == CORNER_SIZE)
    return TN_EMIT(rw, "Add", boxes,
                   TN_EMIT(rw, "Mul", offsets, TN_EMIT_CONCAT(rw, 2, sizes, sizes)));
  tn_value *moves = tn_lower_affine(l, tn_lower_slice(l, offsets, 2, 0, 2), 1, 0.5);
  tn_value *centres = TN_EMIT(rw, "Add", near, TN_EMIT(rw, "Mul", moves, sizes));
  tn_value *growth = TN_EMIT(rw, "Exp", tn_lower_slice(l, offsets, 2, 2, CORNERS));
  tn_value *halves = tn_lower_affine(l, TN_EMIT(rw, "Mul", growth, sizes), 0.5, 0);
  return TN_EMIT_CONCAT(rw, 2, TN_EMIT(rw, "Sub", centres, halves),
                        TN_EMIT(rw, "Add", centres, halves));
}

// Strikes out all but the `most` best scores along the last axis, unless that is negative.
static tn_value *emit_best(tn_lowering *l, tn_value *scores, int64_t most) {
  tn_rewriter *rw = l->rw;
  if (most < 0 || !scores) return scores;
  int last = scores->info.rank - 1;
  tn_value *count =
      TN_EMIT(rw, "Min", tn_emit_sizes(rw, scores, last, last + 1), TN_EMIT_INTS(rw, most));
  tn_value *best[2],
      *none = TN_EMIT(rw, "Expand", tn_lower_real(l, -INFINITY), TN_EMIT(rw, "Shape", scores));
  tn_emit_many(rw, "TopK", NULL, (tn_value *[]){scores, count}, 2, best, 2);
  return TN_EMIT_WITH(rw, "ScatterElements", TN_ATTRIBUTES(TN_INT("axis", last)), none, best[1],
                      best[0]);
}

// Rows of (image, label, prior), in that order of images and labels, and then best first.
static tn_value *emit_selection(tn_lowering *l, tn_fields nms, tn_value *boxes, tn_value *scores) {
  tn_rewriter *rw = l->rw;
  tn_value *background =
      tn_lower_real(l, (double)tn_fields_int(l->param, "background_label_id", 0));
  tn_value *is_background = TN_EMIT(rw, "Equal", emit_positions(rw, scores, 1, 2), background);
  scores = TN_EMIT(rw, "Where", is_background, tn_lower_real(l, -INFINITY), scores);
  scores = emit_best(l, scores, tn_fields_int(nms, "top_k", -1));
  return TN_EMIT(rw, "NonMaxSuppression", boxes, scores, TN_EMIT_INTS(rw, INT32_MAX),
                 tn_lower_real(l, tn_fields_real(nms, "nms_threshold", 0.3f)),
                 tn_lower_real(l, tn_fields_real(l->param, "confidence_threshold", -FLT_MAX)));
}

// Keeps each image's best rows. If there are none at all, Caffe gives a row of -1 for each image.
static tn_value *emit_kept(tn_lowering *l, tn_value *rows) {
  static const float BLANK[] = {0, -1, -1, -1, -1, -1, -1}, FIRST[7] = {1};
  tn_rewriter *rw = l->rw;
  tn_value *images = emit_positions(rw, l->x, 0, 2), *struck = tn_lower_real(l, -INFINITY);
  tn_value *columns = TN_EMIT(rw, "Transpose", rows);
  tn_value *is_own = TN_EMIT(rw, "Equal", images, tn_lower_slice(l, columns, 0, 0, 1));
  tn_value *scores = TN_EMIT(rw, "Where", is_own, tn_lower_slice(l, columns, 0, 2, 3), struck);
  scores = emit_best(l, scores, tn_fields_int(l->param, "keep_top_k", -1));
  scores = TN_EMIT_WITH(rw, "ReduceMax", TN_ATTRIBUTES(TN_INT("keepdims", 0)), scores,
                        TN_EMIT_INTS(rw, 0));

  tn_shape row = {1, {TN_COUNT(BLANK)}};
  tn_value *blanks = TN_EMIT(rw, "Add", TN_EMIT(rw, "Mul", images, emit_floats(l, FIRST, &row)),
                             emit_floats(l, BLANK, &row));
  tn_value *is_empty = TN_EMIT(rw, "Equal", tn_emit_sizes(rw, rows, 0, 1), TN_EMIT_INTS(rw, 0));
  tn_value *is_kept =
      TN_EMIT_CONCAT(rw, 0, TN_EMIT(rw, "Greater", scores, struck),
                     TN_EMIT(rw, "Expand", is_empty, tn_emit_sizes(rw, l->x, 0, 1)));
  return TN_EMIT_WITH(rw, "Compress", TN_ATTRIBUTES(TN_INT("axis", 0)),
                      TN_EMIT_CONCAT(rw, 0, rows, blanks), is_kept);
}

// The top is [1,1,detections,7], with rows of the image, the label, the score and the box.
static tn_status detection_output(tn_lowering *l) {
  static const int64_t BY_LABEL[] = {0, 2, 1};
  tn_rewriter *rw = l->rw;
  tn_fields nms = tn_fields_message(l->param, "nms_param");
  int64_t labels = tn_fields_size(l->param, "num_classes", 1, 0);
  if (!labels) return tn_error(TN_INVALID_FORMAT, "num_classes is missing");
  if (!tn_fields_bool(l->param, "share_location", true) || tn_fields_real(nms, "eta", 1) != 1)
    return tn_error(TN_UNSUPPORTED, "share_location must be true, and eta must be 1");
  tn_value *offsets = TN_EMIT(rw, "Reshape", l->x, TN_EMIT_INTS(rw, 0, -1, CORNERS));
  tn_value *count = tn_emit_sizes(rw, offsets, 1, 2);
  tn_value *priors =
      TN_EMIT(rw, "Reshape", tn_lower_bottom(l, 2),
              TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, 2), count, TN_EMIT_INTS(rw, CORNERS)));
  tn_value *scores =
      TN_EMIT(rw, "Reshape", tn_lower_bottom(l, 1),
              TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, 0), count, TN_EMIT_INTS(rw, labels)));
  scores = tn_emit_transpose(rw, scores, BY_LABEL);
  tn_value *boxes = clipped_if_asked(l, emit_decoded(l, offsets, priors));
  tn_value *chosen = emit_selection(l, nms, boxes, scores);
  tn_value *places =
      TN_EMIT_WITH(rw, "Gather", TN_ATTRIBUTES(TN_INT("axis", 1)), chosen, TN_EMIT_INTS(rw, 0, 2));
  tn_value *rows =
      TN_EMIT_CONCAT(rw, 1, tn_emit_cast(rw, tn_lower_slice(l, chosen, 1, 0, 2), TN_FLOAT32),
                     tn_lower_widen(l, TN_EMIT(rw, "GatherND", scores, chosen), 2),
                     TN_EMIT(rw, "GatherND", boxes, places));
  *l->tops = TN_EMIT(rw, "Unsqueeze", emit_kept(l, rows), TN_EMIT_INTS(rw, 0, 1));
  return NULL;
}

const tn_caffe_type tn_caffe_detections[] = {
    // A fourth bottom is the picture, to draw on.
    {"DetectionOutput", detection_output, "detection_output_param",
     "num_classes share_location background_label_id nms_param code_type "
     "variance_encoded_in_target keep_top_k confidence_threshold clip save_output_param visualize "
     "visualize_threshold save_file",
     .least_bottoms = 3, .most_bottoms = 4},
    {"PriorBox", prior_box, "prior_box_param",
     "min_size max_size aspect_ratio flip clip variance img_size img_h img_w step step_h step_w "
     "offset",
     .least_bottoms = 2},
    {0},
};
