// NonMaxSuppression.
#include "ops/image/boxes.h"
#include "ops/image/shapes.h"

enum { BOXES, SCORES, MOST, IOU_THRESHOLD, SCORE_THRESHOLD };

static tn_status check_boxes(const tn_info *boxes, const tn_info *scores) {
  return TN_CHECK_OPERAND(boxes, "boxes", scores->type, scores->dims[0], scores->dims[2],
                          tn_dim_of(4));
}

static tn_status check_setting(const tn_infer *in, int index, unsigned types, const char *kind) {
  const tn_info *info = tn_infer_input(in, index);
  if (!info || (tn_type_in(info->type, types) && tn_info_count(info) <= 1)) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s must be one %s", tn_infer_phrase(in, index).text,
                  kind);
}

static tn_status nms_infer(tn_infer *in) {
  int64_t coding;
  TN_TRY(tn_read_bounded(in->node, "center_point_box", 0, 0, 1, &coding));
  TN_TRY(tn_infer_check_rank(in, SCORES, 3, 3));
  TN_TRY(check_boxes(tn_infer_input(in, BOXES), tn_infer_input(in, SCORES)));
  TN_TRY(check_setting(in, MOST, TN_INDICES, "integer"));
  TN_TRY(check_setting(in, IOU_THRESHOLD, TN_FLOATS, "real number"));
  TN_TRY(check_setting(in, SCORE_THRESHOLD, TN_FLOATS, "real number"));
  *in->out = (tn_info){TN_INT64, 2, {tn_dim_unknown(in->algebra), tn_dim_of(3)}};
  return NULL;
}

typedef struct {
  int64_t image, label, box;
} selection;

typedef struct {
  const tn_tensor *boxes, *scores;
  bool is_centred, has_score_threshold;
  double most;  // For each class of each image.
  float iou_threshold, score_threshold;
  // Both have room for the boxes of one image.
  tn_queue queue;
  tn_box *kept;
  TN_LIST(selection) selected;
} suppression;

static void fill_queue(suppression *s, int64_t image, int64_t label) {
  const tn_tensor *scores = s->scores;
  int64_t count = scores->shape.dims[2], first = (image * scores->shape.dims[1] + label) * count;
  s->queue.count = 0;
  for (int64_t i = 0; i < count; i++) {
    float score = (float)tn_get_real(scores->type, scores->data, first + i);
    if (s->has_score_threshold ? score > s->score_threshold : !isnan(score))
      s->queue.items[s->queue.count++] = (tn_candidate){score, i};
  }
  tn_queue_build(&s->queue);
}

static bool is_suppressed(const suppression *s, int64_t kept, const tn_box *box) {
  for (int64_t i = 0; i < kept; i++)
    if (tn_box_overlap(&s->kept[i], box) > s->iou_threshold) return true;
  return false;
}

static tn_status select_class(suppression *s, int64_t image, int64_t label) {
  fill_queue(s, image, label);
  for (int64_t kept = 0; s->queue.count && (double)kept < s->most;) {
    int64_t index = tn_queue_take(&s->queue).index;
    tn_box box = tn_box_load(s->boxes, image * s->boxes->shape.dims[1] + index);
    box = s->is_centred ? tn_box_from_centre(box) : tn_box_ordered(box);
    if (is_suppressed(s, kept, &box)) continue;
    s->kept[kept++] = box;
    TN_TRY(TN_PUSH(s->selected, (selection){image, label, index}));
  }
  return NULL;
}

static tn_status select_all(suppression *s, tn_tensor *out_indices) {
  const int64_t *dims = s->scores->shape.dims;
  if (s->scores->bytes) {
    TN_TRY(TN_ALLOC(s->queue.items, (size_t)dims[2]));
    TN_TRY(TN_ALLOC(s->kept, (size_t)dims[2]));
    for (int64_t image = 0; image < dims[0]; image++)
      for (int64_t label = 0; label < dims[1]; label++) TN_TRY(select_class(s, image, label));
  }
  TN_TRY(tn_tensor_create(TN_INT64, &(tn_shape){2, {(int64_t)s->selected.count, 3}}, out_indices));
  if (s->selected.count) memcpy(out_indices->data, s->selected.items, out_indices->bytes);
  return NULL;
}

// Exporters leave a setting out by giving an empty tensor, too.
static bool is_given(const tn_tensor *setting) { return setting && setting->bytes; }

static double value_of(const tn_tensor *setting) {
  return is_given(setting) ? tn_get_real(setting->type, setting->data, 0) : 0;
}

static tn_status nms_host(const tn_node *node, const tn_tensor *const *inputs, tn_tensor *outputs) {
  tn_info boxes = tn_info_of_tensor(inputs[BOXES]), scores = tn_info_of_tensor(inputs[SCORES]);
  TN_TRY(tn_status_recode(check_boxes(&boxes, &scores), TN_INVALID_FORMAT, TN_INVALID_ARGUMENT));
  suppression s = {.boxes = inputs[BOXES],
                   .scores = inputs[SCORES],
                   .is_centred = tn_node_int(node, "center_point_box", 0),
                   .has_score_threshold = is_given(inputs[SCORE_THRESHOLD]),
                   .most = value_of(inputs[MOST]),
                   .iou_threshold = (float)value_of(inputs[IOU_THRESHOLD]),
                   .score_threshold = (float)value_of(inputs[SCORE_THRESHOLD])};
  if (!(s.iou_threshold >= 0 && s.iou_threshold <= 1))
    return tn_error(TN_INVALID_ARGUMENT, "iou_threshold is %g, which is not from 0 to 1",
                    (double)s.iou_threshold);
  tn_status status = select_all(&s, outputs);
  tn_free(s.queue.items);
  tn_free(s.kept);
  tn_free(s.selected.items);
  return status;
}

const tn_op tn_op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .since = 10,
    .min_inputs = 2,
    .max_inputs = 5,
    .types = TN_FLOATS,
    .attributes = "center_point_box:i",
    .infer = nms_infer,
    .host = nms_host,
};
