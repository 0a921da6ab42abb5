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
      to = stpcpy(to, "\xef\xbf\xbd");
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

json *json_parse(char *text) { return parse_value(&text); }

void json_destroy(json *value) {  // NOLINT(misc-no-recursion): a few levels deep.
  for (json *next; value; value = next) {
    next = value->next;
    json_destroy(value->first);
    free(value);
  }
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

short_text operators_text(const json *step) {
  short_text out = {""};
  JSON_EACH(name, json_get(step, "operators")) {
    size_t used = strlen(out.text);
    snprintf(out.text + used, sizeof out.text - used, "%s%s", used ? "+" : "", name->text);
  }
  return out;
}
