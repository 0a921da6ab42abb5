#include "backends/cpu/tactics/matrix.h"

void tn_reals_copy(const tn_isa *isa, tn_reals to, tn_reals from, int64_t rows, int64_t columns) {
  if (to.type == TN_FLOAT32 && from.type == TN_FLOAT32) {
    isa->copy((tn_cells){(float *)to.data, to.pitch, to.step},
              (tn_cells){(float *)from.data, from.pitch, from.step}, rows, columns);
    return;
  }
  for (int64_t r = 0; r < rows; r++)
    for (int64_t c = 0; c < columns; c++)
      tn_put_real(to.type, to.data, r * to.pitch + c * to.step,
                  tn_get_real(from.type, from.data, r * from.pitch + c * from.step));
}

const float *tn_floats_of(const tn_isa *isa, void *data, tn_type type, int64_t count,
                          float *spare) {
  if (type == TN_FLOAT32) return data;
  tn_reals_copy(isa, tn_reals_of_rows(spare, 0), (tn_reals){data, type, 0, 1}, 1, count);
  return spare;
}

int tn_most_column_axes(const tn_view *view, const int *order) {
  int count = 0;
  for (int inner = -1; count < view->rank; count++) {
    int axis = order[view->rank - 1 - count];
    if (view->dims[axis] == 1) continue;
    if (inner >= 0 && view->strides[axis] != view->strides[inner] * view->dims[inner]) break;
    inner = axis;
  }
  return count;
}

static void add_row_axis(tn_matrix *m, int64_t size, int64_t stride) {
  int last = m->rank - 1;
  if (m->rows > 1 && stride == m->pitches[last] * m->sizes[last]) {
    m->sizes[last] *= size;
  } else {
    if (m->rows > 1) last = m->rank++;
    m->sizes[last] = size;
    m->pitches[last] = stride;
  }
  m->rows *= size;
}

void tn_matrix_init(tn_matrix *matrix, const tn_view *view, const int *order, int column_axes) {
  matrix->first = (tn_reals){view->data, (tn_type)view->type, .step = 1};
  matrix->rows = matrix->columns = matrix->sizes[0] = matrix->rank = 1;
  matrix->pitches[0] = 0;
  for (int i = 0; i < view->rank; i++) {
    int axis = order[view->rank - 1 - i];
    if (view->dims[axis] == 1) continue;
    if (i >= column_axes) {
      add_row_axis(matrix, view->dims[axis], view->strides[axis]);
      continue;
    }
    if (matrix->columns == 1) matrix->first.step = view->strides[axis];
    matrix->columns *= view->dims[axis];
  }
  matrix->first.pitch = matrix->pitches[0];
}

tn_reals tn_matrix_at(const tn_matrix *matrix, int64_t row, int64_t column) {
  int64_t offset = column * matrix->first.step;
  for (int i = 0; i + 1 < matrix->rank; row /= matrix->sizes[i++])
    offset += row % matrix->sizes[i] * matrix->pitches[i];
  return tn_reals_after(matrix->first, offset + row * matrix->pitches[matrix->rank - 1]);
}

// How many of the tile's rows are evenly spaced, from its first on.
static int64_t even_rows(const tn_matrix *m, tn_tile tile) {
  return m->rank == 1 ? tile.rows : tn_min(tile.rows, m->sizes[0] - tile.row % m->sizes[0]);
}

float *tn_matrix_rows(const tn_matrix *matrix, tn_tile tile) {
  bool has_rows = matrix->first.type == TN_FLOAT32 && matrix->first.step == 1 &&
                  even_rows(matrix, tile) == tile.rows;
  return has_rows ? (float *)tn_matrix_at(matrix, tile.row, tile.column).data : NULL;
}

static void exchange(const tn_isa *isa, const tn_matrix *m, tn_tile tile, tn_reals other,
                     bool writes) {
  for (int64_t done = 0, rows; tile.rows; done += rows, tile.row += rows, tile.rows -= rows) {
    rows = even_rows(m, tile);
    tn_reals own = tn_matrix_at(m, tile.row, tile.column),
             theirs = tn_reals_after(other, done * other.pitch);
    tn_reals_copy(isa, writes ? own : theirs, writes ? theirs : own, rows, tile.columns);
  }
}

void tn_matrix_read(const tn_isa *isa, const tn_matrix *matrix, tn_tile tile, tn_reals to) {
  exchange(isa, matrix, tile, to, false);
}

void tn_matrix_write(const tn_isa *isa, const tn_matrix *matrix, tn_tile tile, tn_reals from) {
  exchange(isa, matrix, tile, from, true);
}
