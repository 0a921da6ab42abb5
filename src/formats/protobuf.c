#include "formats/protobuf.h"

#include <string.h>

static bool take(tn_span *rest, uint64_t size, tn_span *out_bytes) {
  if (size > rest->size) return false;
  *out_bytes = (tn_span){rest->data, size};
  *rest = (tn_span){rest->data + size, rest->size - size};
  return true;
}

static bool take_number(tn_span *rest, tn_pb_wire wire, uint64_t *out_value) {
  tn_span bytes;
  *out_value = 0;
  if (wire == TN_PB_FIXED32 || wire == TN_PB_FIXED64) {
    if (!take(rest, wire == TN_PB_FIXED32 ? 4 : 8, &bytes)) return false;
    memcpy(out_value, bytes.data, bytes.size);
    return true;
  }
  for (int shift = 0; wire == TN_PB_VARINT && shift < 64 && take(rest, 1, &bytes); shift += 7) {
    *out_value |= (uint64_t)(bytes.data[0] & 0x7f) << shift;
    if (bytes.data[0] < 0x80) return true;
  }
  return false;
}

bool tn_pb_take(tn_span *rest, tn_pb_field *out) {
  tn_span after = *rest;
  uint64_t tag;
  if (!take_number(&after, TN_PB_VARINT, &tag) || tag < 8 || tag > UINT32_MAX) return false;
  *out = (tn_pb_field){.number = (int64_t)(tag >> 3), .wire = (tn_pb_wire)(tag & 7)};
  if (!take_number(&after, out->wire == TN_PB_BYTES ? TN_PB_VARINT : out->wire, &out->value))
    return false;
  if (out->wire == TN_PB_BYTES && !take(&after, out->value, &out->bytes)) return false;
  *rest = after;
  return true;
}

tn_status tn_pb_check(tn_span message, const char *what) {
  tn_span rest = message;
  for (tn_pb_field f; tn_pb_take(&rest, &f);) continue;
  if (!rest.size) return NULL;
  return tn_error(TN_INVALID_FORMAT, "%s is cut short or damaged, at byte %zu of its %zu", what,
                  message.size - rest.size, message.size);
}

int64_t tn_pb_int(tn_span message, int number, int64_t fallback) {
  for (tn_pb_field f; tn_pb_take(&message, &f);)
    if (f.number == number && f.wire == TN_PB_VARINT) fallback = (int64_t)f.value;
  return fallback;
}

bool tn_pb_next(tn_span *rest, int number, tn_span *out_bytes) {
  for (tn_pb_field f; tn_pb_take(rest, &f);) {
    if (f.number != number || f.wire != TN_PB_BYTES) continue;
    *out_bytes = f.bytes;
    return true;
  }
  return false;
}

tn_span tn_pb_bytes(tn_span message, int number) {
  tn_span last = {0};
  while (tn_pb_next(&message, number, &last)) continue;
  return last;
}

size_t tn_pb_count(tn_span message, int number) {
  size_t count = 0;
  TN_PB_EACH(item, message, number) count++;
  return count;
}

tn_status tn_pb_string(tn_span message, int number, tn_region *region, const char **out_text) {
  tn_span bytes = tn_pb_bytes(message, number);
  *out_text = "";
  if (!bytes.size) return NULL;
  TN_TRY(tn_region_copy_text(region, bytes.data, bytes.size, out_text));
  if (strlen(*out_text) == bytes.size) return NULL;
  return tn_error(TN_INVALID_FORMAT, "the text that starts '%s' holds a NUL byte", *out_text);
}

size_t tn_pb_numbers(tn_span message, int number, tn_pb_wire wire, void *out, size_t size,
                     size_t capacity) {
  size_t count = 0;
  for (tn_pb_field f; tn_pb_take(&message, &f);) {
    if (f.number != number) continue;
    // Whole models are stored as packed floats, which need no decoding.
    if (f.wire == TN_PB_BYTES && wire == TN_PB_FIXED32 && size == sizeof(float)) {
      size_t held = f.bytes.size / size, room = count < capacity ? capacity - count : 0;
      if (room)
        memcpy((char *)out + count * size, f.bytes.data, (held < room ? held : room) * size);
      count += held;
      continue;
    }
    for (bool single = f.wire == wire; single || take_number(&f.bytes, wire, &f.value); count++) {
      if (count < capacity) memcpy((char *)out + count * size, &f.value, size);
      single = false;
    }
  }
  return count;
}

static void put_varint(tn_text *message, uint64_t value) {
  uint8_t bytes[10];
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
  bytes[size++] = (uint8_t)value;
  tn_text_append(message, bytes, size);
}

static void put_tag(tn_text *message, int number, tn_pb_wire wire) {
  put_varint(message, (uint64_t)number << 3 | wire);
}

void tn_pb_put_int(tn_text *message, int number, int64_t value) {
  put_tag(message, number, TN_PB_VARINT);
  put_varint(message, (uint64_t)value);
}

void tn_pb_put_float(tn_text *message, int number, float value) {
  put_tag(message, number, TN_PB_FIXED32);
  tn_text_append(message, &value, sizeof value);
}

void tn_pb_put_bytes(tn_text *message, int number, tn_span bytes) {
  put_tag(message, number, TN_PB_BYTES);
  put_varint(message, bytes.size);
  tn_text_append(message, bytes.data, bytes.size);
}

void tn_pb_put_string(tn_text *message, int number, const char *text) {
  tn_pb_put_bytes(message, number, (tn_span){(const uint8_t *)text, strlen(text)});
}

void tn_pb_put_message(tn_text *message, int number, tn_text *child) {
  message->failed |= child->failed;
  tn_pb_put_bytes(message, number, tn_text_span(child));
  tn_text_clear(child);
}
