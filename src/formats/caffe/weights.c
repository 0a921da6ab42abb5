// The caffemodel: a binary NetParameter, of which only the layers' names and blobs matter.
#include "formats/caffe/net.h"
#include "formats/protobuf.h"
#include "formats/recognize.h"

// The field numbers of caffe.proto.
enum { NET_NAME = 1, NET_OLD_LAYER = 2, NET_LAYER = 100 };
enum { LAYER_NAME = 1, LAYER_BLOB = 7 };
enum { OLD_LAYER_OLDEST = 1, OLD_LAYER_NAME = 4, OLD_LAYER_BLOB = 6 };
enum { OLDEST_LAYER_NAME = 1, OLDEST_LAYER_BLOB = 50 };
enum { BLOB_FIRST_SIZE = 1, BLOB_FLOATS = 5, BLOB_SHAPE = 7, BLOB_DOUBLES = 8 };
enum { SHAPE_DIM = 1 };

// Before blobs had shapes, each had these axes.
static const char *const OLD_AXES[] = {"num", "channels", "height", "width"};

typedef struct {
  tn_span message;
  int blob_number;
  bool is_taken;
} stored_layer;

tn_phrase tn_caffe_weights_phrase(const tn_caffe_net *net) {
  tn_phrase phrase = {""};
  const char *path = net->options->weights_path;
  if (path)
    tn_phrase_add(&phrase, "'%.390s'", path);
  else
    tn_phrase_add(&phrase, "the caffemodel");
  return phrase;
}

// Where a network has its name, an ONNX model has a number.
bool tn_caffe_is_caffemodel(tn_span file) {
  if (tn_pb_int(file, NET_NAME, -1) >= 0) return false;
  tn_span old = tn_pb_bytes(file, NET_OLD_LAYER);
  return tn_pb_bytes(tn_pb_bytes(file, NET_LAYER), LAYER_NAME).data ||
         tn_pb_bytes(old, OLD_LAYER_NAME).data || tn_pb_bytes(old, OLD_LAYER_OLDEST).data;
}

static tn_status index_layer(tn_caffe_net *net, tn_span message, int name_number, int blob_number) {
  TN_TRY(tn_pb_check(message, "a layer"));
  if (!tn_pb_bytes(message, blob_number).data) return NULL;
  stored_layer *stored;
  TN_TRY(TN_REGION_ALLOC(&net->region, stored, 1));
  *stored = (stored_layer){message, blob_number};
  tn_span name = tn_pb_bytes(message, name_number);
  return tn_map_set(&net->stored, name.data, name.size, stored);
}

static tn_status index_layers(tn_caffe_net *net, tn_span model) {
  static const char HDF5[] = "\x89HDF";
  if (!tn_caffe_is_caffemodel(model)) {
    if (model.size >= strlen(HDF5) && memcmp(model.data, HDF5, strlen(HDF5)) == 0)
      return tn_error(TN_UNSUPPORTED,
                      "it is an HDF5 file; load it in Caffe and save it as a .caffemodel");
    TN_TRY(tn_recognize_foreign(model, "a caffemodel"));
    if (tn_pbtxt_recognize(model))
      return tn_error(TN_INVALID_FORMAT, "it is text, not a caffemodel");
  }
  TN_TRY(tn_pb_check(model, "the file"));
  TN_PB_EACH(layer, model, NET_LAYER) TN_TRY(index_layer(net, layer, LAYER_NAME, LAYER_BLOB));
  TN_PB_EACH(layer, model, NET_OLD_LAYER) {
    tn_span oldest = tn_pb_bytes(layer, OLD_LAYER_OLDEST);
    TN_TRY(oldest.data ? index_layer(net, oldest, OLDEST_LAYER_NAME, OLDEST_LAYER_BLOB)
                       : index_layer(net, layer, OLD_LAYER_NAME, OLD_LAYER_BLOB));
  }
  return NULL;
}

// As in Caffe, of several layers with one name the first gets the blobs.
static tn_status take_blobs(tn_caffe_net *net, tn_caffe_layer *layer) {
  stored_layer *stored = tn_map_get(&net->stored, layer->name, strlen(layer->name));
  if (stored && stored->is_taken) stored = NULL;
  size_t count = stored ? tn_pb_count(stored->message, stored->blob_number)
                        : tn_fields_count(layer->fields, "blobs");
  if (!count) return NULL;
  TN_TRY(TN_REGION_ALLOC(&net->region, layer->blobs, count));
  if (stored) {
    stored->is_taken = true;
    TN_PB_EACH(blob, stored->message, stored->blob_number)
      layer->blobs[layer->blob_count++].stored = blob;
  } else {
    TN_EACH_FIELD(blob, layer->fields, "blobs") layer->blobs[layer->blob_count++].written = blob;
  }
  return NULL;
}

// The old form has just the name.
static const char *shared_name(tn_fields layer, const tn_pbtxt_field *param) {
  if (param->kind == TN_PBTXT_STRING) return param->text;
  return tn_fields_string(tn_fields_as_message(layer, param), "name", "");
}

// A layer that has no blobs of its own takes those that earlier layers gave the same names.
static tn_status share_blobs(tn_caffe_net *net, tn_caffe_layer *layer, tn_map *named) {
  bool borrows = !layer->blob_count;
  size_t index = 0;
  TN_EACH_FIELD(param, layer->fields, "param") {
    const char *name = shared_name(layer->fields, param);
    tn_caffe_blob *owned = tn_map_get(named, name, strlen(name));
    if (borrows && !owned) break;
    if (borrows && !index)
      TN_TRY(TN_REGION_ALLOC(&net->region, layer->blobs, tn_fields_count(layer->fields, "param")));
    if (borrows)
      layer->blobs[layer->blob_count++] = *owned;
    else if (*name && index < layer->blob_count)
      TN_TRY(tn_map_set(named, name, strlen(name), &layer->blobs[index]));
    index++;
  }
  return NULL;
}

tn_status tn_caffe_find_blobs(tn_caffe_net *net) {
  tn_status status = net->options->weights.data ? index_layers(net, net->options->weights) : NULL;
  if (status) return tn_failure_annotate(status, "reading %s", tn_caffe_weights_phrase(net).text);
  tn_map named = {0};
  for (size_t i = 0; i < net->layers.count && !status; i++) {
    status = take_blobs(net, &net->layers.items[i]);
    if (!status) status = share_blobs(net, &net->layers.items[i], &named);
  }
  tn_map_clear(&named);
  return status;
}

// Nothing is allocated for a shape that the file does not fill.
static tn_status create_filled(const tn_shape *shape, size_t count, tn_tensor *out_tensor) {
  size_t bytes;
  TN_TRY(tn_status_recode(tn_shape_size(shape, TN_FLOAT32, &bytes), TN_INVALID_ARGUMENT,
                          TN_INVALID_FORMAT));
  if (bytes / sizeof(float) != count)
    return tn_error(TN_INVALID_FORMAT, "its shape is %s, but it holds %zu numbers",
                    tn_shape_phrase(shape).text, count);
  return tn_tensor_create(TN_FLOAT32, shape, out_tensor);
}

static tn_status decode_shape(tn_span blob, tn_shape *shape) {
  tn_span listed = tn_pb_bytes(blob, BLOB_SHAPE);
  bool is_old = tn_pb_int(blob, BLOB_FIRST_SIZE, -1) >= 0;
  size_t rank = is_old ? TN_COUNT(OLD_AXES)
                       : tn_pb_numbers(listed, SHAPE_DIM, TN_PB_VARINT, shape->dims,
                                       sizeof *shape->dims, TN_MAX_RANK);
  if (rank > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "it has rank %zu, but the limit on rank is %d", rank,
                    TN_MAX_RANK);
  shape->rank = (int)rank;
  for (int axis = 0; is_old && axis < shape->rank; axis++)
    shape->dims[axis] = tn_pb_int(blob, BLOB_FIRST_SIZE + axis, 0);
  return NULL;
}

static tn_status decode_doubles(tn_span blob, size_t count, float *out) {
  double *wide;
  TN_TRY(TN_ALLOC(wide, count));
  tn_pb_numbers(blob, BLOB_DOUBLES, TN_PB_FIXED64, wide, sizeof *wide, count);
  for (size_t i = 0; i < count; i++) out[i] = (float)wide[i];
  tn_free(wide);
  return NULL;
}

static tn_status decode_stored(tn_span blob, tn_tensor *tensor) {
  tn_shape shape = {0};
  TN_TRY(tn_pb_check(blob, "it"));
  TN_TRY(decode_shape(blob, &shape));
  size_t doubles = tn_pb_numbers(blob, BLOB_DOUBLES, TN_PB_FIXED64, NULL, 0, 0);
  size_t count =
      doubles ? doubles : tn_pb_numbers(blob, BLOB_FLOATS, TN_PB_FIXED32, NULL, sizeof(float), 0);
  TN_TRY(create_filled(&shape, count, tensor));
  if (doubles) return decode_doubles(blob, count, tensor->data);
  tn_pb_numbers(blob, BLOB_FLOATS, TN_PB_FIXED32, tensor->data, sizeof(float), count);
  return NULL;
}

static tn_status decode_written(tn_fields blob, tn_tensor *tensor) {
  tn_shape shape = {0};
  shape.rank = tn_fields_ints(tn_fields_message(blob, "shape"), "dim", 0, shape.dims, TN_MAX_RANK);
  if (tn_fields_first(blob, OLD_AXES[0]))
    for (shape.rank = 0; shape.rank < (int)TN_COUNT(OLD_AXES); shape.rank++)
      shape.dims[shape.rank] = tn_fields_size(blob, OLD_AXES[shape.rank], 0, 0);
  TN_TRY(create_filled(&shape, tn_fields_count(blob, "data"), tensor));
  float *out = tensor->data;
  TN_EACH_FIELD(number, blob, "data") *out++ = tn_fields_as_real(blob, number);
  return NULL;
}

tn_status tn_caffe_decode_blob(tn_caffe_net *net, const tn_caffe_layer *layer, size_t index) {
  tn_caffe_blob *blob = &layer->blobs[index];
  if (blob->tensor.blob) return NULL;
  tn_status status =
      blob->written
          ? decode_written(tn_fields_as_message(layer->fields, blob->written), &blob->tensor)
          : decode_stored(blob->stored, &blob->tensor);
  return tn_status_annotate(status, "blob %zu in %s", index,
                            blob->written ? "the prototxt" : tn_caffe_weights_phrase(net).text);
}
