// A program, alone or on what a slice or a Gather reads. A thread takes an octet of the output, or
// else single elements a block apart.
//   X_TYPE       of that operator's input, or 0
//   INDEX_TYPE   of a Gather's indices, or 0
#include "backends/cuda/kernels/elementwise.h"
#include "backends/cuda/kernels/spread.cuh"

// A bad index raises a fault, and stands for 0.
DEVICE u32 position_of(const tn_elementwise_params &p, u32 row) {
  int64_t extent = p.extent;
  int64_t index = tn_get_int(INDEX_TYPE, p.indices.data,
                             row_offset<ROWS_ANY>(p.epilogue.outer, p.indices, row));
  if (index < -extent || index >= extent)
    return tn_raise(p.reporter, TN_FAULT_INDEX, index, extent);
  return index < 0 ? index + extent : index;
}

DEVICE void load_input(const tn_elementwise_params &p, u32 row, u32 column, float (&v)[LANES]) {
  u32 start = p.start + row_offset<ROWS_ANY>(p.epilogue.outer, p.x, row);
  if (INDEX_TYPE) start += position_of(p, row) * p.index_stride;
#if LANES == 8
  if (p.is_aligned && column + LANES <= p.epilogue.columns)
    return load_octet<X_TYPE>(p.x.data, start + column, v);
#endif
  load_columns<X_TYPE, false>(p.x.data, start, p.x.column_stride, column, p.epilogue.columns, v);
}

KERNEL(TN_SMALL_BLOCK) elementwise(PARAMS tn_elementwise_params p) {
  constexpr int PIECES = LANES == 1 ? TN_SINGLES_PER_THREAD : 1;
  const tn_epilogue &e = p.epilogue;
  allow_next_kernel();
  u32 rows[PIECES], columns[PIECES];
  UNROLL for (int i = 0; i < PIECES; i++) {
    Piece piece((blockIdx.x * PIECES + i) * TN_SMALL_BLOCK + threadIdx.x, p.bands);
    rows[i] = piece.row;
    columns[i] = piece.index * LANES;
  }
  await_previous_kernel();
  if (rows[0] >= e.rows) return;
  float v[PIECES][LANES] = {};
  Operands operands[PIECES];
  UNROLL for (int i = 0; i < PIECES; i++) {
    if (X_TYPE) load_input(p, min(rows[i], e.rows - 1), columns[i], v[i]);
    operands[i] = operands_near(e, rows[i], columns[i]);
  }
  UNROLL for (int i = 0; i < PIECES; i++) {
    run_program(operands[i], v[i]);
    if (rows[i] < e.rows) store_result(e, rows[i], columns[i], v[i]);
  }
}
