// EfficientNMS_TRT, the TensorRT plugin with which many exported detectors end. It gives each
// image's best detections over all classes, and zeros after them.
#include "ops/image/boxes.h"
#include "ops/image/shapes.h"

enum { BOXES, SCORES, ANCHORS };
enum { OUT_COUNTS, OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUTPUTS };

// An operand may have size 1 on an axis, to serve all along it.
static tn_dim one_or(tn_dim given, tn_dim wanted) { return tn_dim_is(given, 1) ? given : wanted; }

// `anchors` may be NULL.
static tn_status check_inputs(const tn_info *boxes, const tn_info *scores, const tn_info *anchors) {
  tn_type type = scores->type;
  tn_dim images = scores->dims[0], count = scores->dims[1], four = tn_dim_of(4);
  if (anchors)
    TN_TRY(
        TN_CHECK_OPERAND(anchors, "anchors", type, one_or(anchors->dims[0], images), count, four));
  if (boxes->rank != 4) return TN_CHECK_OPERAND(boxes, "boxes", type, images, count, four);
  return TN_CHECK_OPERAND(boxes, "boxes", type, images, count,
                          one_or(boxes->dims[2], scores->dims[2]), four);
}

static tn_status describe_outputs(const tn_node *node, const tn_info *scores,
                                  tn_info outputs[OUTPUTS]) {
  int64_t most;
  TN_TRY(tn_read_bounded(node, "max_output_boxes", 100, 1, INT32_MAX, &most));
  tn_dim images = scores->dims[0];
  outputs[OUT_COUNTS] = TN_INFO(TN_INT32, images, tn_dim_of(1));
  outputs[OUT_BOXES] = TN_INFO(scores->type, images, tn_dim_of(most), tn_dim_of(4));
  outputs[OUT_SCORES] = TN_INFO(scores->type, images, tn_dim_of(most));
  outputs[OUT_CLASSES] = TN_INFO(TN_INT32, images, tn_dim_of(most));
  return NULL;
}

static tn_status efficient_nms_infer(tn_infer *in) {
  static const char *const versions[] = {"1", NULL};
  int version;
  int64_t coding;
  tn_info outputs[OUTPUTS];
  const tn_info *scores = tn_infer_input(in, SCORES);
  TN_TRY(tn_infer_choice(in, "plugin_version", versions, &version));
  TN_TRY(tn_read_bounded(in->node, "box_coding", 0, 0, 1, &coding));
  TN_TRY(tn_infer_check_rank(in, SCORES, 3, 3));
  TN_TRY(check_inputs(tn_infer_input(in, BOXES), scores, tn_infer_input(in, ANCHORS)));
  TN_TRY(describe_outputs(in->node, scores, outputs));
  *in->out = outputs[0];
  for (int i = 1; i < OUTPUTS; i++) *tn_infer_output(in, i) = outputs[i];
  return NULL;
}

typedef struct {
  tn_box box;  // Ordered.
  int64_t label;
} detection;

typedef struct {
  const tn_tensor *boxes, *scores, *anchors;
  tn_tensor *outputs;
  bool is_centred, has_logits, is_class_agnostic;
  int64_t background;
  float iou_threshold, score_threshold;
  tn_queue queue;   // With room for the scores of one image.
  detection *kept;  // With room for its detections.
} suppression;

static void fill_queue(suppression *s, int64_t image) {
  const tn_tensor *scores = s->scores;
  int64_t classes = scores->shape.dims[2], count = scores->shape.dims[1] * classes;
  // Taking the threshold back through the sigmoid spares taking every score through it.
  float t = s->score_threshold;
  float least = !s->has_logits ? t : t <= 0 ? -INFINITY : logf(t / (1 - t));
  s->queue.count = 0;
  for (int64_t i = 0; i < count; i++) {
    float score = (float)tn_get_real(scores->type, scores->data, image * count + i);
    if (score >= least && i % classes != s->background)
      s->queue.items[s->queue.count++] = (tn_candidate){score, i};
  }
  tn_queue_build(&s->queue);
}

// With anchors, a box is a correction to its anchor.
static tn_box correct(const suppression *s, tn_box anchor, tn_box change) {
  if (!s->is_centred) {
    anchor = tn_box_ordered(anchor);
    change = tn_box_ordered(change);
    for (int i = 0; i < 4; i++) anchor.at[i] += change.at[i];
    return anchor;
  }
  for (int i = 0; i < 2; i++) {
    anchor.at[i] += change.at[i] * anchor.at[2 + i];
    anchor.at[2 + i] *= expf(change.at[2 + i]);
  }
  return anchor;
}

static tn_box corners_of(const suppression *s, int64_t image, int64_t index, int64_t label) {
  const tn_shape *shape = &s->boxes->shape;
  int64_t n = image * shape->dims[1] + index;
  bool is_per_class = shape->rank == 4 && shape->dims[2] > 1;
  tn_box box = tn_box_load(s->boxes, is_per_class ? n * shape->dims[2] + label : n);
  if (s->anchors)
    box = correct(s, tn_box_load(s->anchors, s->anchors->shape.dims[0] > 1 ? n : index), box);
  return s->is_centred ? tn_box_from_centre(box) : box;
}

static bool is_suppressed(const suppression *s, int64_t kept, const detection *found) {
  for (const detection *other = s->kept; other < s->kept + kept; other++)
    if ((s->is_class_agnostic || other->label == found->label) &&
        tn_box_overlap(&other->box, &found->box) >= s->iou_threshold)
      return true;
  return false;
}

static void put(const suppression *s, int output, int64_t at, double value) {
  tn_put_real(s->outputs[output].type, s->outputs[output].data, at, value);
}

static void detect(suppression *s, int64_t image) {
  int64_t classes = s->scores->shape.dims[2], most = s->outputs[OUT_SCORES].shape.dims[1], kept = 0;
  fill_queue(s, image);
  while (s->queue.count && kept < most) {
    tn_candidate best = tn_queue_take(&s->queue);
    int64_t label = best.index % classes, row = image * most + kept;
    tn_box box = corners_of(s, image, best.index / classes, label);
    detection found = {tn_box_ordered(box), label};
    if (is_suppressed(s, kept, &found)) continue;
    s->kept[kept++] = found;
    for (int i = 0; i < 4; i++) put(s, OUT_BOXES, 4 * row + i, box.at[i]);
    put(s, OUT_SCORES, row, s->has_logits ? 1 / (1 + expf(-best.score)) : best.score);
    put(s, OUT_CLASSES, row, (double)label);
  }
  put(s, OUT_COUNTS, image, (double)kept);
}

static tn_status detect_all(suppression *s) {
  const int64_t *dims = s->scores->shape.dims;
  if (!s->scores->bytes) return NULL;
  TN_TRY(TN_ALLOC(s->queue.items, (size_t)(dims[1] * dims[2])));
  TN_TRY(TN_ALLOC(s->kept, (size_t)s->outputs[OUT_SCORES].shape.dims[1]));
  for (int64_t image = 0; image < dims[0]; image++) detect(s, image);
  return NULL;
}

static tn_status create_outputs(const tn_node *node, const tn_tensor *const *inputs,
                                tn_tensor *outputs) {
  tn_info given[ANCHORS + 1], made[OUTPUTS];
  for (int i = 0; i <= ANCHORS; i++)
    if (i < ANCHORS || inputs[i]) given[i] = tn_info_of_tensor(inputs[i]);
  TN_TRY(check_inputs(&given[BOXES], &given[SCORES], inputs[ANCHORS] ? &given[ANCHORS] : NULL));
  TN_TRY(describe_outputs(node, &given[SCORES], made));
  for (int i = 0; i < OUTPUTS; i++) {
    tn_shape shape = tn_info_shape(&made[i]);
    TN_TRY(tn_tensor_create(made[i].type, &shape, &outputs[i]));
  }
  return NULL;
}

static tn_status efficient_nms_host(const tn_node *node, const tn_tensor *const *inputs,
                                    tn_tensor *outputs) {
  TN_TRY(tn_status_recode(create_outputs(node, inputs, outputs), TN_INVALID_FORMAT,
                          TN_INVALID_ARGUMENT));
  suppression s = {.boxes = inputs[BOXES],
                   .scores = inputs[SCORES],
                   .anchors = inputs[ANCHORS],
                   .outputs = outputs,
                   .is_centred = tn_node_int(node, "box_coding", 0),
                   .has_logits = tn_node_int(node, "score_activation", 0),
                   .is_class_agnostic = tn_node_int(node, "class_agnostic", 0),
                   .background = tn_node_int(node, "background_class", -1),
                   .iou_threshold = tn_node_float(node, "iou_threshold", 0.5f),
                   .score_threshold = tn_node_float(node, "score_threshold", 0.5f)};
  tn_status status = detect_all(&s);
  tn_free(s.queue.items);
  tn_free(s.kept);
  return status;
}

const tn_op tn_op_efficient_nms = {
    .name = "EfficientNMS_TRT",
    .is_in_any_domain = true,
    .min_inputs = 2,
    .max_inputs = 3,
    .max_outputs = OUTPUTS,
    .types = TN_FLOATS,
    .attributes =
        "background_class:i box_coding:i class_agnostic:i iou_threshold:f max_output_boxes:i "
        "plugin_namespace:s plugin_version:s score_activation:i score_threshold:f",
    .infer = efficient_nms_infer,
    .host = efficient_nms_host,
};
