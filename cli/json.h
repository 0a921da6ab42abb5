// Reads the JSON that the library writes, which is known to be well formed.
#pragma once

#include "cli.h"

typedef struct json {
  const char *key;   // In an object.
  const char *text;  // Of a string; NULL for anything else.
  int64_t number;    // 1 for true.
  double real;
  bool is_null;
  struct json *first, *next;  // The members of an object or an array.
} json;

// One of the library's reports, with the text that it points into.
typedef struct {
  tn_buffer *text;
  json *root;
} report;

// Takes over `text`, whose strings it unescapes in place.
report report_of(tn_buffer *text);
report describe_engine(const tn_engine *engine);
void report_clear(report *r);

// An empty value if there is no such member.
const json *json_get(const json *object, const char *key);
size_t json_count(const json *array);
tn_shape json_shape(const json *array);

#define JSON_EACH(item, container) \
  for (const json *item = (container)->first; item; item = item->next)

// Writes a string, with its quotes. Bytes from 0x80 up must already be UTF-8.
void json_print_string(FILE *to, const char *text);
