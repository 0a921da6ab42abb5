// Strips of a matrix product, summed in registers.
#include "backends/cpu/kernels/kernels.h"

typedef vector block[TN_STRIP_ROWS][PANEL_VECTORS];

SPECIALIZED void add_stretch(block sums, const tn_stretch *stretch, int64_t offset,
                             const float *panel, int rows, int64_t vectors) {
  const float *from[TN_STRIP_ROWS], *weights = panel + stretch->first * vectors * LANES;
  UNROLL for (int r = 0; r < rows; r++) from[r] = stretch->rows[r] + offset;
  const int64_t depth = stretch->depth;
  int64_t i = 0;
  do {
    UNROLL for (int r = 0; r < rows; r++) {
      UNROLL for (int64_t v = 0; v < vectors; v++) {
        sums[r][v] += from[r][i] * load(weights + v * LANES);
      }
    }
    weights += vectors * LANES;
  } while (++i < depth);
}

INLINE void fetch_ahead(const float *panel, int64_t first, int64_t count) {
  enum { LINE = 16, SECOND_LEVEL = 2 };
  // As a number, since it may lie past the last panel.
  uintptr_t address = (uintptr_t)panel + (uintptr_t)first * sizeof(float);
  for (int64_t i = 0; i < count; i += LINE)
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)(address + (uintptr_t)i * sizeof(float)), 0, SECOND_LEVEL);
}

// The last of the vectors has `last` lanes.
SPECIALIZED void multiply_block(const tn_strips *s, int64_t strip, int64_t column, int rows,
                                int64_t vectors, int64_t last) {
  const float *panel = s->panels + column * s->depth;
  const float *start = s->start + strip * rows * s->start_pitch + column;
  fetch_ahead(panel, s->ahead + strip * s->share, s->share);
  block sums;
  UNROLL for (int r = 0; r < rows; r++) {
    UNROLL for (int64_t v = 0; v < vectors; v++) {
      sums[r][v] =
          load_some(start + r * s->start_pitch + v * LANES, v + 1 < vectors ? LANES : last);
    }
  }
  for (int i = 0; i < s->stretch_count; i++)
    add_stretch(sums, &s->stretches[i], strip * s->advance, panel, rows, vectors);
  const tn_sink sink = tn_sink_from(s->sink, strip * rows, column);
  UNROLL for (int r = 0; r < rows; r++) {
    UNROLL for (int64_t v = 0; v < vectors; v++) {
      sink_vector(&sink, r, v * LANES, sums[r][v], v + 1 < vectors ? LANES : last);
    }
  }
}

SPECIALIZED void multiply_whole_panels(const tn_strips *s, int rows) {
  for (int64_t strip = 0; strip < s->count; strip++)
    for (int64_t column = 0; column + PANEL_WIDTH <= s->columns; column += PANEL_WIDTH)
      multiply_block(s, strip, column, rows, PANEL_VECTORS, LANES);
}

SPECIALIZED void multiply_last_panel(const tn_strips *s, int rows) {
  int64_t left = s->columns % PANEL_WIDTH;
  UNROLL for (int64_t vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
    int64_t last = left - (vectors - 1) * LANES;
    for (int64_t strip = 0; last > 0 && last <= LANES && strip < s->count; strip++)
      multiply_block(s, strip, s->columns - left, rows, vectors, last);
  }
}

// Each is a function of its own, so that the compiler gives it all the registers.
#define HEIGHTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE(rows)                                                               \
  static void whole_##rows(const tn_strips *s) { multiply_whole_panels(s, rows); } \
  static void last_##rows(const tn_strips *s) { multiply_last_panel(s, rows); }
HEIGHTS(DEFINE)

void KERNEL(multiply)(const tn_strips *strips) {
#define ROW(rows) {whole_##rows, last_##rows},
  static const struct {
    void (*whole)(const tn_strips *s), (*last)(const tn_strips *s);
  } kernels[TN_STRIP_ROWS] = {HEIGHTS(ROW)};
  if (strips->columns >= PANEL_WIDTH) kernels[strips->rows - 1].whole(strips);
  if (strips->columns % PANEL_WIDTH) kernels[strips->rows - 1].last(strips);
}
