// Multiplies pixels by weights that are packed as panels. The pixels are read where they lie, with
// no im2col copy.
#pragma once

#include "backends/cpu/tactics/tiles.h"
#include "plan/product.h"

// The floats of a matrix as panels.
static inline int64_t tn_panels_size(const tn_isa *isa, int64_t depth, int64_t columns) {
  return depth * tn_round_up(columns, isa->lanes);
}

// The one that starts at `column`, as rows.
static inline tn_reals tn_panel_at(const tn_isa *isa, float *panels, int64_t depth, int64_t columns,
                                   int64_t column) {
  return tn_reals_of_rows(panels + column * depth,
                          tn_min(isa->panel_width, tn_round_up(columns - column, isa->lanes)));
}

// Of the next strip. The last two share their rows evenly, since few cannot hide a sum's latency.
static inline int tn_strip_height(int64_t left) {
  return (int)(left > TN_STRIP_ROWS ? tn_min((left + 1) / 2, TN_STRIP_ROWS) : left);
}

// Halves the tiles of a product with so many sections, until the pool's threads have enough.
void tn_tiling_refine(tn_tiling *tiling, const tn_isa *isa, const tn_pool *pool, int64_t sections,
                      int64_t depth);

typedef struct {
  const tn_isa *isa;
  const float *x;
  int64_t pitch, channels;
  tn_sweep vertical, horizontal;
  const float *panels;  // They have a row for each tap and channel.
  const float *biases;  // Optional.
  bool is_streamed;     // The panels are too large to be in the cache already.
} tn_multiplication;

// For a product whose nth row reads the nth row of `x` alone.
void tn_multiplication_of_rows(tn_multiplication *m, int64_t rows);
// Cuts `sections` such products into enough tiles for the pool's threads. Sets `is_streamed`.
tn_tiling tn_multiplication_tiling(tn_multiplication *m, const tn_pool *pool, int64_t sections,
                                   int64_t rows, int64_t columns);
// For a tile of such a tiling.
void tn_multiply_tile(const tn_multiplication *m, tn_tile tile, const tn_sink *sink);

// The time of a product, in multiply-adds, with that of fetching its panels from memory.
static inline double tn_multiplication_cost(double rows, int64_t depth, int64_t columns) {
  enum { ROWS_PER_FETCH = 10 };
  return (rows + ROWS_PER_FETCH) * (double)depth * (double)columns;
}
