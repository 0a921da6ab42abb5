#include "formats/recognize.h"

#include <string.h>

static bool has_at(tn_span bytes, size_t offset, const char *magic) {
  size_t length = strlen(magic);
  return offset <= bytes.size && length <= bytes.size - offset &&
         memcmp(bytes.data + offset, magic, length) == 0;
}

// Bare, or after a length and that many bytes of JSON, as Ultralytics writes it.
static bool is_tensorrt_plan(tn_span bytes) {
  uint32_t header = 0;
  if (has_at(bytes, 4, "{")) memcpy(&header, bytes.data, sizeof header);
  size_t after = 4 + (size_t)header;
  return has_at(bytes, 0, "ptrt") || has_at(bytes, 0, "ftrt") || has_at(bytes, after, "ptrt") ||
         has_at(bytes, after, "ftrt");
}

static bool is_markup(tn_span bytes) {
  size_t at = has_at(bytes, 0, "\xef\xbb\xbf") ? 3 : 0;
  while (at < bytes.size && bytes.data[at] && strchr(" \t\r\n", bytes.data[at])) at++;
  return has_at(bytes, at, "<");
}

// Of protocols 2 to 5.
static bool is_pickle(tn_span bytes) {
  return bytes.size > 1 && bytes.data[0] == 0x80 && bytes.data[1] >= 2 && bytes.data[1] <= 5;
}

static tn_status refuse(const char *kind, const char *wanted, const char *remedy) {
  return tn_error(TN_INVALID_FORMAT, "it is %s, not %s; %s", kind, wanted, remedy);
}

tn_status tn_recognize_foreign(tn_span bytes, const char *wanted) {
  static const struct {
    size_t offset;
    const char *magic, *kind, *remedy;
  } kinds[] = {
      {0, TN_ENGINE_MAGIC, "a Tenon engine", "load it instead of building from it"},
      {0, "version https://git-lfs", "a Git LFS pointer",
       "fetch the real file with 'git lfs pull'"},
      {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint",
       "unpack it, or export it with torch.onnx.export"},
      {0, "\x1f\x8b", "compressed with gzip", "unpack it first"},
      {0, "\x89HDF", "an HDF5 (Keras) file", "convert it with tf2onnx"},
      {4, "TFL3", "a TFLite model", "convert it with tf2onnx"},
      {0, "\x93NUMPY", "a NumPy array", "give it as an input instead"},
  };
  if (!bytes.size) return tn_error(TN_INVALID_FORMAT, "it is empty, not %s", wanted);
  if (is_tensorrt_plan(bytes))
    return refuse("a TensorRT plan", wanted, "build an engine from the original model");
  for (size_t i = 0; i < TN_COUNT(kinds); i++)
    if (has_at(bytes, kinds[i].offset, kinds[i].magic))
      return refuse(kinds[i].kind, wanted, kinds[i].remedy);
  if (is_markup(bytes))
    return refuse("an HTML or XML page", wanted,
                  "download the file itself, not the page that shows it");
  if (is_pickle(bytes))
    return refuse("a Python pickle or a PyTorch checkpoint", wanted,
                  "export it with torch.onnx.export");
  return NULL;
}
