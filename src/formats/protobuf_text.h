// Protobuf's text format, read without a schema into a tree whose fields know where they stood.
#pragma once

#include "base/memory.h"
#include "base/text.h"

enum { TN_PBTXT_MAX_DEPTH = 64 };

// A word is a number or a name without quotes.
typedef enum { TN_PBTXT_MESSAGE, TN_PBTXT_STRING, TN_PBTXT_WORD } tn_pbtxt_kind;

// Each item of a list in brackets is a field of its own.
typedef struct tn_pbtxt_field {
  const char *name;
  tn_pbtxt_kind kind;
  const char *text;  // Empty for a message.
  const struct tn_pbtxt_field *first, *next;
  size_t line, column;
} tn_pbtxt_field;

// Whether the bytes start as the text of a message does.
bool tn_pbtxt_recognize(tn_span text);
// The tree lies in `region`, and keeps nothing of `text`.
tn_status tn_pbtxt_parse(tn_span text, tn_region *region, const tn_pbtxt_field **out_root);

// Puts "line 3, column 7: " before a failure's message.
TN_FAILS tn_status tn_pbtxt_locate(const tn_pbtxt_field *field, tn_status failure);
#define TN_PBTXT_ERROR(field, ...) tn_pbtxt_locate(field, tn_error(TN_INVALID_FORMAT, __VA_ARGS__))

// ---- Values (protobuf_fields.c) ----

// Each is false unless the field holds one.
bool tn_pbtxt_is_int(const tn_pbtxt_field *field, int64_t *out_value);
bool tn_pbtxt_is_real(const tn_pbtxt_field *field, float *out_value);
bool tn_pbtxt_is_bool(const tn_pbtxt_field *field, bool *out_value);

// A message to read values from. A field that is absent gives the fallback. So does one that is
// wrong, and the first such is put in `*failure`, so check once, at the end.
typedef struct {
  const tn_pbtxt_field *message;  // NULL is an empty one.
  tn_status *failure;
} tn_fields;

// The first with that name, from `field` on.
const tn_pbtxt_field *tn_pbtxt_find(const tn_pbtxt_field *field, const char *name);
const tn_pbtxt_field *tn_fields_first(tn_fields fields, const char *name);
size_t tn_fields_count(tn_fields fields, const char *name);

#define TN_EACH_FIELD(field, fields, name)                                 \
  for (const tn_pbtxt_field *field = tn_fields_first(fields, name); field; \
       field = tn_pbtxt_find(field->next, name))

// Of one field, such as an occurrence of a repeated one.
tn_fields tn_fields_as_message(tn_fields fields, const tn_pbtxt_field *field);
const char *tn_fields_as_string(tn_fields fields, const tn_pbtxt_field *field);
int64_t tn_fields_as_int(tn_fields fields, const tn_pbtxt_field *field, int64_t least);
float tn_fields_as_real(tn_fields fields, const tn_pbtxt_field *field);

tn_fields tn_fields_message(tn_fields fields, const char *name);
const char *tn_fields_string(tn_fields fields, const char *name, const char *fallback);
// Integers have 32 bits, so that a product of two cannot overflow.
int64_t tn_fields_int(tn_fields fields, const char *name, int64_t fallback);
// An integer of at least `least`.
int64_t tn_fields_size(tn_fields fields, const char *name, int64_t least, int64_t fallback);
float tn_fields_real(tn_fields fields, const char *name, float fallback);
bool tn_fields_bool(tn_fields fields, const char *name, bool fallback);
// `names` is indexed by the enum's numbers, has "" for those not in use, and ends with NULL.
int tn_fields_enum(tn_fields fields, const char *name, const char *const *names, int fallback);

// Each gives how many there are. More than `capacity` are a failure.
int tn_fields_ints(tn_fields fields, const char *name, int64_t least, int64_t *out, int capacity);
int tn_fields_reals(tn_fields fields, const char *name, float *out, int capacity);
