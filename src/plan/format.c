#include "plan/format.h"

tn_format tn_format_row_major(tn_type type, int rank) {
  tn_format format = {.type = type};
  for (int axis = 0; axis < rank; axis++) format.order[axis] = axis;
  return format;
}

void tn_format_align(tn_format *format, const tn_info *info) {
  format->padded = info->rank && !tn_dim_is_aligned(info->dims[format->order[info->rank - 1]]);
}

tn_format tn_format_with_innermost(tn_type type, const tn_info *info, int axis, bool align) {
  tn_format format = {.type = type};
  for (int i = 0; i < info->rank; i++)
    format.order[i] = i == info->rank - 1 ? axis : i + (i >= axis);
  if (align) tn_format_align(&format, info);
  return format;
}

static bool has_gaps(const tn_format *format) { return format->padded || format->pitch; }

bool tn_format_follows(const tn_format *format, const tn_info *info, const int *order) {
  int rank = info->rank;
  if (has_gaps(format) && format->order[rank - 1] != order[rank - 1]) return false;
  for (int i = 0, j = 0;; i++, j++) {
    while (i < rank && tn_dim_is(info->dims[format->order[i]], 1)) i++;
    while (j < rank && tn_dim_is(info->dims[order[j]], 1)) j++;
    if (i == rank || j == rank) return true;
    if (format->order[i] != order[j]) return false;
  }
}

bool tn_format_has_aligned_rows(const tn_format *format, const tn_info *info, const int *order) {
  return info->rank && tn_format_follows(format, info, order) &&
         (format->padded || tn_dim_is_aligned(info->dims[order[info->rank - 1]]));
}

bool tn_format_is_dense(const tn_format *format, const tn_info *info) {
  tn_format row_major = tn_format_row_major(format->type, info->rank);
  return !has_gaps(format) && tn_format_follows(format, info, row_major.order);
}

// The distance between rows, in elements.
static int64_t pitch_of(const tn_format *format, int64_t row_length) {
  if (format->pitch) return format->pitch;
  return format->padded ? tn_round_up(row_length, TN_ROW_ALIGNMENT) : row_length;
}

tn_view tn_format_view(const tn_format *format, const tn_info *info, void *data) {
  tn_shape shape = tn_info_shape(info);
  tn_view view = tn_view_dense(format->type, &shape, data);
  int64_t stride = 1;
  for (int i = info->rank - 1; i >= 0; i--) {
    int64_t size = tn_max(shape.dims[format->order[i]], 1);
    view.strides[format->order[i]] = stride;
    stride *= i == info->rank - 1 ? pitch_of(format, size) : size;
  }
  return view;
}

tn_rows tn_format_rows(const tn_format *format, const tn_info *info) {
  int64_t length = info->rank ? info->dims[format->order[info->rank - 1]].value : 1;
  return (tn_rows){length ? tn_info_count(info) / length : 0, length, pitch_of(format, length)};
}

size_t tn_format_bytes(const tn_format *format, const tn_info *info) {
  tn_rows rows = tn_format_rows(format, info);
  return (size_t)(rows.count * rows.pitch) * tn_type_size(format->type);
}

tn_phrase tn_format_phrase(const tn_format *format, int rank) {
  tn_phrase phrase = {""};
  tn_phrase_add(&phrase, "%s%s", tn_type_name(format->type), rank ? ", axes" : "");
  for (int i = 0; i < rank; i++) tn_phrase_add(&phrase, " %d", format->order[i]);
  if (format->padded) tn_phrase_add(&phrase, ", padded");
  if (format->pitch) tn_phrase_add(&phrase, ", pitch %" PRId64, format->pitch);
  return phrase;
}
