// Handing a layer its weights: from the files, or else from a filler that leaves nothing to chance.
#include "base/log.h"
#include "formats/caffe/lower.h"

enum { MOST_MADE_ELEMENTS = 1 << 26, MOST_BLOBS = 6 };

static tn_status create_made(tn_caffe_net *net, const tn_shape *shape, tn_tensor *out_tensor) {
  tn_info info = tn_info_of_shape(TN_FLOAT32, shape);
  int64_t count = tn_info_count(&info);
  if (count < 0 || count > MOST_MADE_ELEMENTS - net->made_elements)
    return tn_error(TN_UNSUPPORTED,
                    "it needs a constant %s, but the limit on those that no file holds is %d "
                    "elements in all",
                    tn_info_phrase(&info).text, MOST_MADE_ELEMENTS);
  net->made_elements += count;
  return tn_tensor_create(TN_FLOAT32, shape, out_tensor);
}

tn_value *tn_lower_constant(tn_lowering *l, const tn_shape *shape) {
  tn_tensor tensor = {0};
  if (!l->rw->failure) l->rw->failure = create_made(l->net, shape, &tensor);
  return tn_rewriter_constant(l->rw, tensor);
}

static tn_status refuse_absent(const tn_lowering *l) {
  const tn_map *stored = &l->net->stored;
  if (l->layer->blob_count && !l->layer->is_filled)
    return tn_error(TN_INVALID_FORMAT, "it needs more blobs than the %zu that it has in %s",
                    l->layer->blob_count, tn_caffe_weights_phrase(l->net).text);
  if (!l->net->options->weights.data)
    return tn_error(TN_INVALID_ARGUMENT,
                    "it has weights, so the network's .caffemodel must be given too (--weights)");
  tn_nearest nearest = {.wanted = l->layer->name};
  for (size_t i = 0; i < stored->entries.count; i++)
    tn_nearest_offer(&nearest, stored->entries.items[i].key);
  tn_phrase hint = {""};
  if (nearest.best) tn_phrase_add(&hint, " (the nearest that has some is '%.300s')", nearest.best);
  return tn_error(TN_INVALID_FORMAT,
                  "%s has no weights for a layer of this name%s; it may belong to another network",
                  tn_caffe_weights_phrase(l->net).text, hint.text);
}

static float tent(int64_t at, int64_t size) {
  double radius = ceil((double)size / 2);
  return (float)(1 - fabs((double)at - (double)(size - 1) / 2) / radius);
}

// Caffe fills any layer that the caffemodel lacks, which hides a wrong file. Here the first blob's
// filler must be one that makes a working layer.
static tn_status add_filled(tn_lowering *l, const char *field, const tn_info *wanted) {
  tn_caffe_layer *layer = l->layer;
  tn_fields filler = field ? tn_fields_message(l->param, field) : (tn_fields){0, l->param.failure};
  const char *type = tn_fields_string(filler, "type", "constant");
  float value = tn_fields_real(filler, "value", 0);
  bool is_bilinear = strcmp(type, "bilinear") == 0 && wanted->rank == 4;
  bool is_constant = strcmp(type, "constant") == 0 && (value != 0 || l->blobs_taken);
  if ((layer->blob_count && !layer->is_filled) || !(is_bilinear || is_constant))
    return refuse_absent(l);
  if (!layer->is_filled) {
    TN_TRY(TN_REGION_ALLOC(&l->net->region, layer->blobs, MOST_BLOBS));
    tn_log(TN_LOG_WARNING, "layer '%s' has no stored weights, so its %s filler is used",
           layer->name, type);
  }
  layer->is_filled = true;
  assert(layer->blob_count < MOST_BLOBS);
  tn_tensor *tensor = &layer->blobs[layer->blob_count++].tensor;
  tn_shape shape = tn_info_shape(wanted);
  TN_TRY(create_made(l->net, &shape, tensor));
  float *elements = tensor->data;
  int64_t height = shape.dims[2], width = shape.dims[3];
  for (int64_t i = 0, count = tn_shape_count(&shape); i < count; i++)
    elements[i] = is_bilinear ? tent(i / width % height, height) * tent(i % width, width) : value;
  return NULL;
}

// Gives the sizes that are not known those that the blob has. False unless the two shapes are the
// same without their axes of size 1, with which old files pad theirs.
static bool fit_shape(const tn_shape *stored, const tn_info *wanted, tn_shape *out_shape) {
  *out_shape = tn_info_shape(wanted);
  int from = stored->rank;
  for (int axis = wanted->rank; axis--;) {
    int64_t *size = &out_shape->dims[axis];
    if (*size == TN_DYNAMIC) *size = from ? stored->dims[from - 1] : 1;
    while (*size != 1 && from && stored->dims[from - 1] == 1) from--;
    if (from && stored->dims[from - 1] == *size)
      from--;
    else if (*size != 1)
      return false;
  }
  while (from && stored->dims[from - 1] == 1) from--;
  return !from;
}

static tn_status take_next(tn_lowering *l, const char *filler, const tn_info *wanted,
                           tn_tensor *out_tensor) {
  if (l->blobs_taken == l->layer->blob_count) TN_TRY(add_filled(l, filler, wanted));
  TN_TRY(tn_caffe_decode_blob(l->net, l->layer, l->blobs_taken));
  tn_tensor *stored = &l->layer->blobs[l->blobs_taken].tensor;
  tn_shape shape;
  if (!fit_shape(&stored->shape, wanted, &shape)) {
    tn_phrase bottom = {""};
    if (l->x) tn_phrase_add(&bottom, " for a bottom %s", tn_info_phrase(&l->x->info).text);
    return tn_error(TN_INVALID_FORMAT, "blob %zu in %s has the shape %s, but the layer needs %s%s",
                    l->blobs_taken, tn_caffe_weights_phrase(l->net).text,
                    tn_shape_phrase(&stored->shape).text, tn_info_phrase(wanted).text, bottom.text);
  }
  stored->shape = shape;  // For when the layer is lowered again, and fewer sizes are known.
  *out_tensor = tn_tensor_share(stored);
  return NULL;
}

tn_value *tn_lower_blob(tn_lowering *l, const char *filler, const tn_info *shape) {
  tn_tensor tensor = {0};
  if (!l->rw->failure) l->rw->failure = take_next(l, filler, shape, &tensor);
  l->blobs_taken++;
  return tn_rewriter_constant(l->rw, tensor);
}

tn_status tn_lower_check_blobs(const tn_lowering *l) {
  if (l->blobs_taken >= l->layer->blob_count) return NULL;
  return tn_error(TN_INVALID_FORMAT, "it has %zu blobs in %s, but the prototxt gives it %zu",
                  l->layer->blob_count, tn_caffe_weights_phrase(l->net).text, l->blobs_taken);
}
