// Makes lists and texts, or else ends the process.
#include "cli.h"

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) run_out_of_memory();
  return memory;
}

void *grow(void *items, size_t count, size_t size) {
  // The room is a power of two, since a list of pictures may reach a million.
  size_t had = count - 1;
  if (had & (had - 1)) return items;
  void *bigger = allocate(2 * had, size);
  if (items) memcpy(bigger, items, had * size);
  free(items);
  return bigger;
}

char *format_text_v(const char *format, va_list values) {
  char *text;
  if (vasprintf(&text, format, values) < 0) run_out_of_memory();
  return text;
}

char *format_text(const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *text = format_text_v(format, values);
  va_end(values);
  return text;
}

void append_text(char **text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *head = *text, *tail = format_text_v(format, values);
  va_end(values);
  *text = format_text("%s%s", head, tail);
  free(head);
  free(tail);
}

short_text shape_text(const tn_shape *shape) {
  short_text out = {"["};
  size_t at = 1;
  for (int axis = 0; axis < shape->rank; axis++)
    at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%s%" PRId64, axis ? "," : "",
                           shape->dims[axis]);
  out.text[at] = ']';
  return out;
}

short_text bytes_text(double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < COUNT(units); unit++) bytes /= 1024;
  short_text out;
  snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
  return out;
}
