// Totals of columns. They are doubles, as in the portable kernels, so none overflows or stops
// growing. The compiler vectorises these loops.
#include "backends/cpu/kernels/kernels.h"

SPECIALIZED void take_rows(tn_total_kind kind, const float *x, int64_t pitch, int64_t rows,
                           int64_t columns, const double *restrict centres,
                           double *restrict totals) {
  for (int64_t r = 0; r < rows; r++) {
    const float *row = x + r * pitch;
    for (int64_t c = 0; c < columns; c++) {
      double value = row[c];
      if (kind == TN_TOTAL_LARGEST)
        totals[c] = tn_larger(totals[c], value);
      else
        totals[c] += kind == TN_TOTAL_SUM ? value : (value - centres[c]) * (value - centres[c]);
    }
  }
}

void KERNEL(add_to_totals)(tn_totals *totals, const float *x, int64_t pitch, int64_t rows,
                           int64_t columns) {
  const double *centres = totals->centres;
  switch (totals->kind) {
    case TN_TOTAL_SUM:
      take_rows(TN_TOTAL_SUM, x, pitch, rows, columns, centres, totals->values);
      break;
    case TN_TOTAL_SQUARES:
      take_rows(TN_TOTAL_SQUARES, x, pitch, rows, columns, centres, totals->values);
      break;
    case TN_TOTAL_LARGEST:
      take_rows(TN_TOTAL_LARGEST, x, pitch, rows, columns, centres, totals->values);
      break;
  }
}
