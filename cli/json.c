#include "json.h"

// The library escapes only quotes, backslashes, control characters and U+FFFD.
static const char *parse_string(char **cursor) {
  char *start = *cursor + 1, *from = start, *to = start;
  while (*from != '"') {
    if (from[0] != '\\' || from[1] != 'u') {
      from += *from == '\\';
      *to++ = *from++;
      continue;
    }
    long code = strtol((char[]){from[2], from[3], from[4], from[5], '\0'}, NULL, 16);
    from += 6;
    if (code < 0x80)
      *to++ = (char)code;
    else
      to += snprintf(to, 4, "\xef\xbf\xbd");
  }
  *cursor = from + 1;
  *to = '\0';
  return start;
}

static json *parse_value(char **cursor) {  // NOLINT(misc-no-recursion): a few levels deep.
  json *value = allocate(1, sizeof *value);
  char opening = **cursor;
  if (opening == '"') {
    value->text = parse_string(cursor);
  } else if (opening == '{' || opening == '[') {
    ++*cursor;
    for (json **link = &value->first; **cursor != '}' && **cursor != ']'; link = &(*link)->next) {
      const char *key = opening == '{' ? parse_string(cursor) : NULL;
      *cursor += strspn(*cursor, ": ");
      *link = parse_value(cursor);
      (*link)->key = key;
      *cursor += strspn(*cursor, ", ");
    }
    ++*cursor;
  } else {
    value->number = opening == 't' ? 1 : strtoll(*cursor, NULL, 10);
    value->real = strtod(*cursor, NULL);
    value->is_null = opening == 'n';
    *cursor += strcspn(*cursor, ",]}");
  }
  return value;
}

static void json_destroy(json *value) {  // NOLINT(misc-no-recursion): a few levels deep.
  for (json *next; value; value = next) {
    next = value->next;
    json_destroy(value->first);
    free(value);
  }
}

report report_of(tn_buffer *text) {
  char *cursor = tn_buffer_data(text);
  return (report){text, parse_value(&cursor)};
}

report describe_engine(const tn_engine *engine) {
  tn_buffer *text;
  check(tn_engine_describe(engine, &text));
  return report_of(text);
}

void report_clear(report *r) {
  json_destroy(r->root);
  tn_buffer_destroy(r->text);
}

const json *json_get(const json *object, const char *key) {
  static const json absent;
  JSON_EACH(member, object) {
    if (strcmp(member->key, key) == 0) return member;
  }
  return &absent;
}

size_t json_count(const json *array) {
  size_t count = 0;
  JSON_EACH(item, array) count++;
  return count;
}

tn_shape json_shape(const json *array) {
  tn_shape shape = {0};
  JSON_EACH(size, array) shape.dims[shape.rank++] = size->number;
  return shape;
}

void json_print_string(FILE *to, const char *text) {
  fputc('"', to);
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    fprintf(to, *at < 0x20 || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
  fputc('"', to);
}
