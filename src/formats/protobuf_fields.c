// Typed values from the tree of a message in text.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "formats/protobuf_text.h"

bool tn_pbtxt_is_int(const tn_pbtxt_field *field, int64_t *out_value) {
  char *end;
  errno = 0;
  *out_value = strtoll(field->text, &end, 0);
  return field->kind == TN_PBTXT_WORD && !*end && !errno;
}

bool tn_pbtxt_is_real(const tn_pbtxt_field *field, float *out_value) {
  const char *end;
  *out_value = tn_system_parse_float(field->text, &end);
  return field->kind == TN_PBTXT_WORD && end != field->text && !end[*end == 'f' || *end == 'F'];
}

bool tn_pbtxt_is_bool(const tn_pbtxt_field *field, bool *out_value) {
  static const char *const words[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
  for (size_t i = 0; i < TN_COUNT(words) && field->kind == TN_PBTXT_WORD; i++) {
    *out_value = i % 2;
    if (strcmp(field->text, words[i]) == 0) return true;
  }
  return false;
}

const tn_pbtxt_field *tn_pbtxt_find(const tn_pbtxt_field *field, const char *name) {
  while (field && strcmp(field->name, name) != 0) field = field->next;
  return field;
}

const tn_pbtxt_field *tn_fields_first(tn_fields fields, const char *name) {
  return fields.message ? tn_pbtxt_find(fields.message->first, name) : NULL;
}

size_t tn_fields_count(tn_fields fields, const char *name) {
  size_t count = 0;
  TN_EACH_FIELD(field, fields, name) count++;
  return count;
}

static void refuse_value(tn_fields fields, const tn_pbtxt_field *field, const char *wanted) {
  if (*fields.failure) return;
  const char *quote = field->kind == TN_PBTXT_STRING ? "\"" : "";
  *fields.failure =
      TN_PBTXT_ERROR(field, "'%s' must be %s, not %s%.100s%s", field->name, wanted, quote,
                     field->kind == TN_PBTXT_MESSAGE ? "a message" : field->text, quote);
}

// A field that is not repeated. Saying the same thing twice does no harm.
static const tn_pbtxt_field *single(tn_fields fields, const char *name) {
  const tn_pbtxt_field *first = tn_fields_first(fields, name);
  TN_EACH_FIELD(field, fields, name) {
    bool agrees = field->kind != TN_PBTXT_MESSAGE && strcmp(field->text, first->text) == 0;
    if (field != first && !agrees && !*fields.failure)
      *fields.failure =
          TN_PBTXT_ERROR(field, "'%s' was already given, at line %zu", name, first->line);
  }
  return first;
}

tn_fields tn_fields_as_message(tn_fields fields, const tn_pbtxt_field *field) {
  if (field && field->kind != TN_PBTXT_MESSAGE) refuse_value(fields, field, "a message in braces");
  return (tn_fields){field, fields.failure};
}

const char *tn_fields_as_string(tn_fields fields, const tn_pbtxt_field *field) {
  if (field->kind != TN_PBTXT_STRING) refuse_value(fields, field, "a string in quotes");
  return field->text;
}

int64_t tn_fields_as_int(tn_fields fields, const tn_pbtxt_field *field, int64_t least) {
  int64_t value;
  if (tn_pbtxt_is_int(field, &value) && value >= least && value <= INT32_MAX) return value;
  tn_phrase wanted = {""};
  tn_phrase_add(&wanted, "an integer from %" PRId64 " to %d", least, INT32_MAX);
  refuse_value(fields, field, wanted.text);
  return tn_max(least, 0);
}

float tn_fields_as_real(tn_fields fields, const tn_pbtxt_field *field) {
  float value;
  if (!tn_pbtxt_is_real(field, &value)) refuse_value(fields, field, "a number");
  return value;
}

tn_fields tn_fields_message(tn_fields fields, const char *name) {
  return tn_fields_as_message(fields, single(fields, name));
}

const char *tn_fields_string(tn_fields fields, const char *name, const char *fallback) {
  const tn_pbtxt_field *field = single(fields, name);
  return field ? tn_fields_as_string(fields, field) : fallback;
}

int64_t tn_fields_size(tn_fields fields, const char *name, int64_t least, int64_t fallback) {
  const tn_pbtxt_field *field = single(fields, name);
  return field ? tn_fields_as_int(fields, field, least) : fallback;
}

int64_t tn_fields_int(tn_fields fields, const char *name, int64_t fallback) {
  return tn_fields_size(fields, name, INT32_MIN, fallback);
}

float tn_fields_real(tn_fields fields, const char *name, float fallback) {
  const tn_pbtxt_field *field = single(fields, name);
  return field ? tn_fields_as_real(fields, field) : fallback;
}

bool tn_fields_bool(tn_fields fields, const char *name, bool fallback) {
  const tn_pbtxt_field *field = single(fields, name);
  if (field && !tn_pbtxt_is_bool(field, &fallback)) refuse_value(fields, field, "true or false");
  return fallback;
}

int tn_fields_enum(tn_fields fields, const char *name, const char *const *names, int fallback) {
  const tn_pbtxt_field *field = single(fields, name);
  if (!field) return fallback;
  int64_t number;
  if (!tn_pbtxt_is_int(field, &number)) number = -1;
  tn_phrase wanted = {"one of"};
  for (int i = 0, listed = 0; names[i]; i++) {
    if (!*names[i]) continue;
    if (i == number || strcmp(field->text, names[i]) == 0) return i;
    tn_phrase_add(&wanted, "%s %s", listed++ ? "," : "", names[i]);
  }
  refuse_value(fields, field, wanted.text);
  return fallback;
}

static bool has_room(tn_fields fields, const tn_pbtxt_field *field, int count, int capacity) {
  if (count == capacity && !*fields.failure)
    *fields.failure =
        TN_PBTXT_ERROR(field, "the limit on values of '%s' is %d here", field->name, capacity);
  return count < capacity;
}

int tn_fields_ints(tn_fields fields, const char *name, int64_t least, int64_t *out, int capacity) {
  int count = 0;
  TN_EACH_FIELD(field, fields, name) {
    if (has_room(fields, field, count, capacity))
      out[count++] = tn_fields_as_int(fields, field, least);
  }
  return count;
}

int tn_fields_reals(tn_fields fields, const char *name, float *out, int capacity) {
  int count = 0;
  TN_EACH_FIELD(field, fields, name) {
    if (has_room(fields, field, count, capacity)) out[count++] = tn_fields_as_real(fields, field);
  }
  return count;
}
