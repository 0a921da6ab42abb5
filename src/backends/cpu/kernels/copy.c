// Copies between any two arrangements of a matrix.
#include "backends/cpu/kernels/kernels.h"

static tn_cells turned(tn_cells cells) { return (tn_cells){cells.data, cells.step, cells.pitch}; }

static tn_cells cells_from(tn_cells cells, int64_t row, int64_t column) {
  cells.data += row * cells.pitch + column * cells.step;
  return cells;
}

SPECIALIZED void copy_rows(tn_cells to, tn_cells from, int64_t rows, int64_t columns,
                           bool repeats) {
  for (int64_t r = 0; r < rows; r++) {
    const float *source = from.data + r * from.pitch;
    float *target = to.data + r * to.pitch;
    vector repeated = splat(*source);
    for (int64_t c = 0; c < columns; c += LANES)
      store_some(target + c, repeats ? repeated : load_some(source + c, columns - c), columns - c);
  }
}

static void copy_singly(tn_cells to, tn_cells from, int64_t rows, int64_t columns) {
  bool turns = rows > columns;
  if (turns) {
    to = turned(to);
    from = turned(from);
  }
  for (int64_t r = 0; r < tn_min(rows, columns); r++) {
    const float *source = from.data + r * from.pitch;
    float *target = to.data + r * to.pitch;
    _Pragma("GCC unroll 4") for (int64_t c = 0; c < tn_max(rows, columns); c++)
        target[c * to.step] = source[c * from.step];
  }
}

INLINE void transpose_square(float *to, int64_t to_pitch, const float *from, int64_t from_pitch) {
  quad q[4];
  UNROLL for (int i = 0; i < 4; i++) q[i] = *(const quad *)(from + i * from_pitch);
  // Interleaving the halves twice transposes.
  UNROLL for (int round = 0; round < 2; round++) {
    quad a = q[0], b = q[1], c = q[2], d = q[3];
    q[0] = (quad){a[0], c[0], a[1], c[1]};
    q[1] = (quad){a[2], c[2], a[3], c[3]};
    q[2] = (quad){b[0], d[0], b[1], d[1]};
    q[3] = (quad){b[2], d[2], b[3], d[3]};
  }
  UNROLL for (int i = 0; i < 4; i++) * (quad *)(to + i * to_pitch) = q[i];
}

// `to` is dense along its rows, and `from` along its columns.
static void transpose(tn_cells to, tn_cells from, int64_t rows, int64_t columns) {
  enum { LINE = 16 };  // A square of this side uses whole cache lines on both sides.
  int64_t height = rows & -4, width = columns & -4;
  for (int64_t top = 0; top < height; top += LINE)
    for (int64_t c = 0; c < width; c += 4)
      for (int64_t r = top; r < tn_min(top + LINE, height); r += 4)
        transpose_square(to.data + r * to.pitch + c, to.pitch, from.data + c * from.step + r,
                         from.step);
  if (width < columns)
    copy_singly(cells_from(to, 0, width), cells_from(from, 0, width), height, columns - width);
  if (height < rows)
    copy_singly(cells_from(to, height, 0), cells_from(from, height, 0), rows - height, columns);
}

// From three planes to dense pixels, as nearly every network's first step does.
static void interleave_three(tn_cells to, tn_cells from, int64_t rows) {
  int64_t r = 0;
  for (; r + 4 <= rows; r += 4) {
    const float *first = from.data + r;
    quad a = *(const quad *)first, b = *(const quad *)(first + from.step);
    quad c = *(const quad *)(first + 2 * from.step), *pixels = (quad *)(to.data + 3 * r);
    pixels[0] = (quad){a[0], b[0], c[0], a[1]};
    pixels[1] = (quad){b[1], c[1], a[2], b[2]};
    pixels[2] = (quad){c[2], a[3], b[3], c[3]};
  }
  if (r < rows) copy_singly(cells_from(to, r, 0), cells_from(from, r, 0), rows - r, 3);
}

// `to` is dense along its rows.
static void copy_to_rows(tn_cells to, tn_cells from, int64_t rows, int64_t columns) {
  bool is_dense = rows == 1 || (to.pitch == columns && from.pitch == columns);
  if (from.step == 1 && is_dense)
    memcpy(to.data, from.data, (size_t)(rows * columns) * sizeof(float));
  else if (columns == 3 && to.pitch == 3 && from.pitch == 1)
    interleave_three(to, from, rows);
  else if (columns < 4 || (from.step != 0 && from.step != 1 && from.pitch != 1))
    copy_singly(to, from, rows, columns);
  else if (from.step == 1)
    copy_rows(to, from, rows, columns, false);
  else if (from.step == 0)
    copy_rows(to, from, rows, columns, true);
  else
    transpose(to, from, rows, columns);
}

void KERNEL(copy)(tn_cells to, tn_cells from, int64_t rows, int64_t columns) {
  if (to.step == 1 && columns > 1)
    copy_to_rows(to, from, rows, columns);
  else if (to.pitch == 1)
    copy_to_rows(turned(to), turned(from), columns, rows);
  else
    copy_singly(to, from, rows, columns);
}

// Row by row, since rows that lie far apart compete for the same sets of the cache.
void KERNEL(pack_rows)(const float *from, int64_t pitch, int64_t depth, int64_t count,
                       float *panels) {
  for (int64_t row = 0; row < depth; row++)
    for (int64_t panel = 0; panel < count; panel++)
      UNROLL for (int64_t c = 0; c < PANEL_WIDTH; c += LANES) {
        store(panels + (panel * depth + row) * PANEL_WIDTH + c,
              load(from + row * pitch + panel * PANEL_WIDTH + c));
      }
}
