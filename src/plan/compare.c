#include "plan/compare.h"

#include "base/hash.h"

#define EACH_OFFSET(offset, rows)                                                            \
  for (int64_t row = 0; row < (rows).count; row++)                                           \
    for (int64_t offset = row * (rows).pitch; (offset) < row * (rows).pitch + (rows).length; \
         (offset)++)

double tn_distance(const tn_view *got, const tn_view *want, int64_t offset) {
  if (!tn_is_real(got->type))
    return tn_load_int(got, offset) == tn_load_int(want, offset) ? 0 : INFINITY;
  double a = tn_load_real(got, offset), b = tn_load_real(want, offset);
  if (a == b || (isnan(a) && isnan(b))) return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

double tn_relative_error(const tn_view *got, const tn_view *want, tn_rows rows, double least) {
  double count = (double)(rows.count * rows.length), wrong = 0, error_squares = 0, squares = 0;
  EACH_OFFSET(at, rows) {
    double error = tn_distance(got, want, at), value = tn_load_real(want, at);
    wrong += error > 0;
    error_squares += error * error;
    if (isfinite(value)) squares += value * value;
  }
  if (wrong == 0) return 0;
  if (!tn_is_real(got->type)) return wrong / count;
  return sqrt(error_squares / fmax(squares, count * least * least));
}

double tn_largest(const tn_view *view, tn_rows rows) {
  double largest = 0;
  EACH_OFFSET(at, rows) {
    double size = fabs(tn_load_real(view, at));
    if (isfinite(size) && size > largest) largest = size;
  }
  return largest;
}

bool tn_has_infinity(const tn_view *view, tn_rows rows) {
  EACH_OFFSET(at, rows) {
    if (isinf(tn_load_real(view, at))) return true;
  }
  return false;
}

uint64_t tn_hash_neighbours(const char *block, const tn_format *format, const tn_info *info,
                            int64_t offset) {
  tn_rows rows = tn_format_rows(format, info);
  size_t size = tn_type_size(format->type), pitch = (size_t)rows.pitch * size;
  size_t begin = (size_t)offset * size, end = begin + (size_t)rows.length * size;
  uint64_t hash = 0;
  for (int64_t row = 0; format->pitch && row < rows.count; row++, block += pitch)
    hash = tn_hash(tn_hash(hash, block, begin), block + end, pitch - end);
  return hash;
}
