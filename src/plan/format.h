// How a tensor lies in memory. A format does not depend on the sizes of dynamic axes, so kernels
// can be compiled for it before any are known.
#pragma once

#include "ops/call.h"

// A padded row's length is a multiple of this many elements, so rows start on 16-byte boundaries.
enum { TN_ROW_ALIGNMENT = 8 };

typedef struct {
  tn_type type;            // May be another real type than the graph's.
  int order[TN_MAX_RANK];  // The axes, from the outermost to the innermost.
  // Whether the innermost axis is followed by padding. Padding may be overwritten and may hold
  // anything, so it must never reach a result.
  bool padded;
  // If not 0, rows are this far apart, and what lies between them belongs to other tensors. Both
  // this and their length are then multiples of TN_ROW_ALIGNMENT.
  int64_t pitch;
} tn_format;

static inline bool tn_dim_is_aligned(tn_dim length) {
  return tn_dim_known(length) && length.value % TN_ROW_ALIGNMENT == 0;
}

// float32 in place of the reals of 16 bits.
static inline tn_type tn_type_widened(tn_type type) {
  return tn_register_for(type) == TN_AS_FLOAT ? TN_FLOAT32 : type;
}

tn_format tn_format_row_major(tn_type type, int rank);
// Row-major, but with `axis` innermost, and with aligned rows if `align`.
tn_format tn_format_with_innermost(tn_type type, const tn_info *info, int axis, bool align);
// Asks for aligned rows, which needs no padding if their length is a known multiple.
void tn_format_align(tn_format *format, const tn_info *info);

// Whether the elements lie in this order of axes. Axes of size 1 may be anywhere.
bool tn_format_follows(const tn_format *format, const tn_info *info, const int *order);
// Whether they do, and also every row along the last of those axes is aligned.
bool tn_format_has_aligned_rows(const tn_format *format, const tn_info *info, const int *order);
// Whether they lie as a caller's do: row-major, and without gaps.
bool tn_format_is_dense(const tn_format *format, const tn_info *info);

// In elements. Padding or other tensors fill the rest of each `pitch`.
typedef struct {
  int64_t count, length, pitch;
} tn_rows;

// For a concrete shape.
tn_rows tn_format_rows(const tn_format *format, const tn_info *info);
tn_view tn_format_view(const tn_format *format, const tn_info *info, void *data);
// With all that lies between its rows.
size_t tn_format_bytes(const tn_format *format, const tn_info *info);
// "float16, axes 0 2 3 1, padded" or "float16, axes 0 2 3 1, pitch 96"
tn_phrase tn_format_phrase(const tn_format *format, int rank);
