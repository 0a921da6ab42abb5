#include "npy.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "files.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof MAGIC - 1, LONGEST_HEADER = 1 << 16 };

// NumPy has no bfloat16; ml_dtypes saves its own as two raw bytes.
static const struct {
  tn_type type;
  const char *code;
} codes[] = {{TN_FLOAT32, "f4"}, {TN_FLOAT16, "f2"}, {TN_FLOAT64, "f8"}, {TN_INT8, "i1"},
             {TN_INT16, "i2"},   {TN_INT32, "i4"},   {TN_INT64, "i8"},   {TN_UINT8, "u1"},
             {TN_UINT16, "u2"},  {TN_UINT32, "u4"},  {TN_UINT64, "u8"},  {TN_BOOL, "b1"},
             {TN_BFLOAT16, "V2"}};

#define DAMAGED "its header is damaged"

static bool succeeded(tn_status status, reason *why) {
  bool is_good = !status || REFUSE(why, "%s", tn_status_message(status));
  tn_status_destroy(status);
  return is_good;
}

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\r\n"); }

// The header is a Python dictionary. NULL if it lacks the key.
static const char *value_of(const char *header, const char *key) {
  const char *at = strstr(header, key);
  at = at ? strchr(at, ':') : NULL;
  return at ? skip_spaces(at + 1) : NULL;
}

static bool parse_type(const char *at, tn_type *out_type, reason *why) {
  if ((*at == '\'' || *at == '"') && at[1] && strchr("<>|=", at[1])) {
    for (size_t i = 0; i < COUNT(codes); i++) {
      *out_type = codes[i].type;
      if (strncmp(at + 2, codes[i].code, 2) == 0 && at[4] == *at) return true;
    }
  }
  return REFUSE(why, "its elements (%.*s) are not plain numbers", (int)strcspn(at, ",}\n"), at);
}

static bool parse_shape(const char *at, tn_shape *shape, reason *why) {
  if (*at != '(') return REFUSE(why, DAMAGED);
  for (at = skip_spaces(at + 1); *at != ')';) {
    if (!isdigit((unsigned char)*at)) return REFUSE(why, DAMAGED);
    if (shape->rank == TN_MAX_RANK) return REFUSE(why, "it is over the limit of 16 axes");
    char *end;
    shape->dims[shape->rank++] = strtoll(at, &end, 10);
    at = skip_spaces(end + (*end == 'L'));
    at = skip_spaces(at + (*at == ','));
  }
  return true;
}

static bool read_header(FILE *file, char header[LONGEST_HEADER + 1], reason *why) {
  unsigned char start[MAGIC_BYTES + 2] = {0};
  size_t got = fread(start, 1, sizeof start, file);
  if (ferror(file)) return REFUSE(why, "%s", strerror(errno));
  if (memcmp(start, "PK", 2) == 0)
    return REFUSE(why, "it is a zip archive, such as .npz; save one array with numpy.save");
  if (got < sizeof start || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
    return REFUSE(why, "it is not a .npy file, nor JPEG or PNG; save an array with numpy.save");
  if (start[MAGIC_BYTES] < 1 || start[MAGIC_BYTES] > 3)
    return REFUSE(why, "only versions 1 to 3 of .npy are known");
  uint32_t length = 0;
  if (fread(&length, start[MAGIC_BYTES] == 1 ? 2 : 4, 1, file) != 1 || length > LONGEST_HEADER)
    return REFUSE(why, DAMAGED);
  if (fread(header, 1, length, file) != length) return REFUSE(why, "its header is cut short");
  header[length] = '\0';
  return true;
}

static void swap_bytes(char *data, size_t bytes, size_t size) {
  for (char *element = data; element < data + bytes; element += size)
    for (size_t i = 0; i < size / 2; i++) {
      char byte = element[i];
      element[i] = element[size - 1 - i];
      element[size - 1 - i] = byte;
    }
}

static bool read_elements(FILE *file, array *a, reason *why) {
  size_t bytes;
  struct stat info;
  if (!succeeded(tn_shape_bytes(&a->shape, a->type, &bytes), why)) return false;
  // The length is checked first where it is known, so a small file cannot ask for much memory.
  size_t there = fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode)
                     ? (size_t)(info.st_size - ftell(file))
                     : bytes;
  if (there == bytes) {
    if (!succeeded(tn_buffer_create(NULL, TN_PLACE_HOST, bytes, &a->buffer), why)) return false;
    there = fread(tn_buffer_data(a->buffer), 1, bytes, file);
  }
  if (there == bytes) return true;
  tn_buffer_destroy(a->buffer);
  return REFUSE(why, "%s %s needs %zu bytes, but %zu follow the header", tn_type_name(a->type),
                shape_text(&a->shape).text, bytes, there);
}

bool npy_parse(FILE *file, array *out_array, reason *why) {
  char header[LONGEST_HEADER + 1] = "";
  if (!read_header(file, header, why)) return false;
  const char *order = value_of(header, "fortran_order"), *type = value_of(header, "descr");
  const char *shape = value_of(header, "shape");
  if (!order || !type || !shape) return REFUSE(why, DAMAGED);
  array a = {0};
  if (!parse_type(type, &a.type, why) || !parse_shape(shape, &a.shape, why) ||
      !read_elements(file, &a, why))
    return false;
  if (type[1] == '>')
    swap_bytes(tn_buffer_data(a.buffer), tn_buffer_size(a.buffer), tn_type_size(a.type));
  int64_t stride = 1;
  for (int i = 0; i < a.shape.rank; i++) {
    int axis = *order == 'T' ? i : a.shape.rank - 1 - i;
    a.strides[axis] = stride;
    stride *= a.shape.dims[axis];
  }
  *out_array = a;
  return true;
}

array npy_read(const char *path) {
  array a;
  reason why;
  FILE *file = fopen(path, "rb");
  if (!file || !npy_parse(file, &a, &why))
    fail(EXIT_REFUSED, "cannot read '%s': %s", path, file ? why.text : strerror(errno));
  fclose(file);
  return a;
}

void npy_write(const char *path, const array *a) {
  size_t kind = 0;
  while (codes[kind].type != a->type) kind++;
  short_text sizes = shape_text(&a->shape);
  char header[512];
  int length = snprintf(header, sizeof header,
                        "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                        tn_type_size(a->type) > 1 ? '<' : '|', codes[kind].code,
                        (int)strlen(sizes.text) - 2, sizes.text + 1, a->shape.rank == 1 ? "," : "");
  // With the magic, the version, the length and a newline, it fills a multiple of 64 bytes.
  int padded = (length + MAGIC_BYTES + 5 + 63) / 64 * 64 - MAGIC_BYTES - 4;
  draft d = draft_start(path);
  fprintf(d.file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 0xff, padded >> 8, padded - 1, header);
  fwrite(tn_buffer_data(a->buffer), tn_type_size(a->type), array_count(a), d.file);
  draft_finish(&d);
}
