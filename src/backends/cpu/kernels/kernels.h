// The build compiles this folder once for each instruction set, with ISA set to its name. So each
// kernel's symbol holds that name.
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/vector.h"

#define PASTE(first, second) first##second
#define JOIN(first, second) PASTE(first, second)
#define KERNEL(name) JOIN(tn_##name##_, ISA)

// A strip's sums take three quarters of the registers.
enum { PANEL_VECTORS = REGISTERS / 8, PANEL_WIDTH = PANEL_VECTORS * LANES };

void KERNEL(copy)(tn_cells to, tn_cells from, int64_t rows, int64_t columns);
void KERNEL(pack_rows)(const float *from, int64_t pitch, int64_t depth, int64_t count,
                       float *panels);
void KERNEL(multiply)(const tn_strips *strips);
void KERNEL(spread_patch)(const float *const *pixels, int64_t channels, float *points,
                          int64_t step);
void KERNEL(gather_patch)(const float *points, int64_t step, int64_t channels, const float *biases,
                          const tn_sink *sink, const int64_t *rows);
void KERNEL(slide)(const tn_windows *windows);
tn_line_kernel KERNEL(find_line_kernel)(int64_t taps, int64_t stride);
tn_vector_function KERNEL(find_function)(const tn_op *op);
void KERNEL(map_row)(const tn_row_function *function, const float *x, float *out);
void KERNEL(add_to_totals)(tn_totals *totals, const float *x, int64_t pitch, int64_t rows,
                           int64_t columns);
void KERNEL(blend)(const float *image, tn_between y, const tn_between *xs, int64_t count,
                   int64_t channels, const tn_sink *sink);

// Stores the first `count` lanes.
INLINE void sink_vector(const tn_sink *sink, int64_t row, int64_t column, vector v, int64_t count) {
  if (sink->residual) v += load_some(sink->residual + row * sink->residual_pitch + column, count);
  v = at_most(at_least(v, splat(sink->least)), splat(sink->most));
  store_some(sink->data + row * sink->pitch + column, v, count);
}
