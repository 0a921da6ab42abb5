// Reads a TensorProto, wherever it keeps its elements.
#include <string.h>

#include "base/file.h"
#include "formats/onnx.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"

static tn_status wrong_size(const tn_tensor *tensor, uint64_t bytes) {
  return tn_error(TN_INVALID_FORMAT, "%s %s needs %zu bytes, but %" PRIu64 " are stored",
                  tn_type_name(tensor->type), tn_shape_phrase(&tensor->shape).text, tensor->bytes,
                  bytes);
}

typedef struct {
  const char *location;
  uint64_t offset, length;
} external;

static tn_status parse_count(const char *key, const char *text, uint64_t *out_count) {
  int64_t count = 0;
  for (const char *at = text; *at || at == text; at++)
    if (*at < '0' || *at > '9' || !tn_checked_mul(count, 10, &count) ||
        !tn_checked_add(count, *at - '0', &count))
      return tn_error(TN_INVALID_FORMAT, "the %s of its external data, '%s', is not a number", key,
                      text);
  *out_count = (uint64_t)count;
  return NULL;
}

static tn_status parse_external(tn_span message, tn_region *region, external *out) {
  TN_PB_EACH(entry, message, TENSOR_EXTERNAL) {
    const char *key, *value;
    TN_TRY(tn_pb_string(entry, ENTRY_KEY, region, &key));
    TN_TRY(tn_pb_string(entry, ENTRY_VALUE, region, &value));
    if (strcmp(key, "location") == 0) out->location = value;
    if (strcmp(key, "offset") == 0) TN_TRY(parse_count(key, value, &out->offset));
    if (strcmp(key, "length") == 0) TN_TRY(parse_count(key, value, &out->length));
  }
  return NULL;
}

static tn_status share_weights(const tn_onnx_options *options, uint64_t offset, tn_tensor *tensor) {
  size_t size = options->weights.size;
  if (offset > size || tensor->bytes > size - offset || offset % TN_BLOB_ALIGNMENT)
    return tn_error(TN_INVALID_FORMAT,
                    "%zu bytes at offset %" PRIu64 " do not fit the %zu of weights", tensor->bytes,
                    offset, size);
  tensor->blob = tn_blob_retain(options->owner);
  tensor->data = options->owner->data + (options->weights.data - options->owner->data) + offset;
  return NULL;
}

static tn_status read_beside(const char *model_path, const external *where, tn_tensor *tensor) {
  if (!model_path)
    return tn_error(TN_INVALID_ARGUMENT,
                    "it is stored in '%s'; build from the model's path, so that this can be found",
                    where->location);
  tn_text path = {0};
  tn_status status = tn_file_resolve_beside(model_path, where->location, &path);
  if (!status) {
    status = tn_file_read_part(path.data, where->offset, tensor->bytes, &tensor->blob);
    status = tn_status_annotate(status, "reading '%s'", path.data);
  }
  tn_text_clear(&path);
  if (!status) tensor->data = tensor->blob->data;
  return status;
}

static tn_status read_external(tn_span message, const tn_onnx_options *options, tn_tensor *tensor) {
  tn_region region = {0};
  external where = {.location = "", .length = tensor->bytes};
  tn_status status = parse_external(message, &region, &where);
  if (!status && where.length != tensor->bytes) status = wrong_size(tensor, where.length);
  if (!status)
    status = options->owner ? share_weights(options, where.offset, tensor)
                            : read_beside(options->path, &where, tensor);
  tn_region_clear(&region);
  return status;
}

// Sizes are compared before anything is allocated, so a small file cannot ask for a large tensor.
static tn_status read_inline(tn_span message, tn_tensor *tensor) {
  tn_type type = tensor->type;
  int number = type == TN_FLOAT32                       ? TENSOR_FLOATS
               : type == TN_FLOAT64                     ? TENSOR_DOUBLES
               : type == TN_INT64                       ? TENSOR_INT64S
               : type == TN_UINT32 || type == TN_UINT64 ? TENSOR_UINT64S
                                                        : TENSOR_INT32S;
  tn_pb_wire wire = type == TN_FLOAT32   ? TN_PB_FIXED32
                    : type == TN_FLOAT64 ? TN_PB_FIXED64
                                         : TN_PB_VARINT;
  tn_span raw = tn_pb_bytes(message, TENSOR_RAW);
  size_t size = tn_type_size(type);
  size_t bytes = raw.size ? raw.size : size * tn_pb_numbers(message, number, wire, NULL, size, 0);
  if (bytes != tensor->bytes) return wrong_size(tensor, bytes);
  TN_TRY(raw.size ? tn_blob_copy(raw, &tensor->blob) : tn_blob_create(bytes, &tensor->blob));
  tensor->data = tensor->blob->data;
  if (!raw.size) tn_pb_numbers(message, number, wire, tensor->data, size, bytes / size);
  return NULL;
}

tn_status tn_onnx_read_tensor(tn_span message, const tn_onnx_options *options,
                              tn_tensor *out_tensor) {
  *out_tensor =
      (tn_tensor){.type = (tn_type)tn_clamp(tn_pb_int(message, TENSOR_TYPE, 0), 0, INT32_MAX)};
  tn_shape *shape = &out_tensor->shape;
  TN_TRY(tn_pb_check(message, "a tensor"));
  size_t rank = tn_pb_numbers(message, TENSOR_DIMS, TN_PB_VARINT, shape->dims, 8, TN_MAX_RANK);
  if (rank > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "it has rank %zu, but the limit on rank is %d", rank,
                    TN_MAX_RANK);
  shape->rank = (int)rank;
  TN_TRY(tn_status_recode(tn_shape_size(shape, out_tensor->type, &out_tensor->bytes),
                          TN_INVALID_ARGUMENT, TN_INVALID_FORMAT));
  if (!tn_type_size(out_tensor->type)) return NULL;
  return tn_pb_int(message, TENSOR_IS_EXTERNAL, 0) ? read_external(message, options, out_tensor)
                                                   : read_inline(message, out_tensor);
}
