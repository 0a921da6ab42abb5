// Tensors of any layout and any real type of at most 32 bits, seen as matrices.
#pragma once

#include "backends/cpu/tactics/tactics.h"

// As tn_cells, of any such type.
typedef struct {
  char *data;
  tn_type type;
  int64_t pitch, step;
} tn_reals;

static inline tn_reals tn_reals_of_rows(float *data, int64_t pitch) {
  return (tn_reals){(char *)data, TN_FLOAT32, pitch, 1};
}

// The same arrangement, starting that many elements further on.
static inline tn_reals tn_reals_after(tn_reals reals, int64_t offset) {
  reals.data += offset * (reals.type == TN_FLOAT32 ? 4 : 2);
  return reals;
}

void tn_reals_copy(const tn_isa *isa, tn_reals to, tn_reals from, int64_t rows, int64_t columns);
// Dense reals as float32: their own memory, or else a copy in `spare`.
const float *tn_floats_of(const tn_isa *isa, void *data, tn_type type, int64_t count, float *spare);

typedef struct {
  int64_t row, column, rows, columns;
} tn_tile;

// Its columns are evenly spaced, and its rows are counted along several axes.
typedef struct {
  tn_reals first;  // With the pitch of the innermost of those.
  int64_t rows, columns;
  int rank;  // At least 1.
  int64_t sizes[TN_MAX_RANK], pitches[TN_MAX_RANK];
} tn_matrix;

// How many of the last axes in `order` can count a view's columns together.
int tn_most_column_axes(const tn_view *view, const int *order);
void tn_matrix_init(tn_matrix *matrix, const tn_view *view, const int *order, int column_axes);

tn_reals tn_matrix_at(const tn_matrix *matrix, int64_t row, int64_t column);
// NULL unless the tile lies as evenly spaced dense rows of float32, with the first pitch.
float *tn_matrix_rows(const tn_matrix *matrix, tn_tile tile);
void tn_matrix_read(const tn_isa *isa, const tn_matrix *matrix, tn_tile tile, tn_reals to);
void tn_matrix_write(const tn_isa *isa, const tn_matrix *matrix, tn_tile tile, tn_reals from);
