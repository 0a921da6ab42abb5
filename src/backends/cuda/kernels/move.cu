// Copies boxes of float32 or float16 between any layouts. A thread takes up to eight columns of a
// row. Nothing is known when it is compiled, so one kernel serves every such step.
#include "backends/cuda/kernels/move.h"
#include "backends/cuda/kernels/spread.cuh"

// A thread's elements on one side of a box.
struct Elements {
  char *first;
  int step, count;
  bool is_octet;

  __device__ Elements(const tn_box_launch &box, const tn_box_side &side, u32 row, u32 column,
                      int count)
      : step(box.spacing * side.access.column_stride),
        count(count),
        is_octet(side.is_aligned && count == 8) {
    int offset =
        row_offset<ROWS_ANY>(box.outer, side.access, row) + column * side.access.column_stride;
    first = side.access.data + (int64_t)offset * (side.is_half ? 2 : 4);
  }

  template <int TYPE>
  __device__ __forceinline__ void read(float (&v)[8]) const {
    if (is_octet) return load_octet<TYPE>(first, 0, v);
    UNROLL for (int i = 0; i < 8; i++) v[i] = tn_get_real(TYPE, first, i < count ? i * step : 0);
  }

  template <int TYPE>
  __device__ __forceinline__ void write(const float (&v)[8]) const {
    if (is_octet) return store_octet<TYPE>(first, 0, v);
    UNROLL for (int i = 0; i < 8; i++) {
      if (i < count) tn_put_real(TYPE, first, i * step, v[i]);
    }
  }
};

KERNEL(TN_SMALL_BLOCK) move(PARAMS tn_move_params p) {
  allow_next_kernel();
  u32 n = 0;
  while (n + 1 < p.count && blockIdx.x >= p.boxes[n + 1].first_block) n++;
  const tn_box_launch &box = p.boxes[n];
  Piece piece((blockIdx.x - box.first_block) * TN_SMALL_BLOCK + threadIdx.x, box.bands);
  u32 column = box.spacing == 1 ? piece.index * TN_OCTET : piece.index;
  int count = 0;
  UNROLL for (int i = 0; i < 8; i++) count += column + i * box.spacing < box.columns;
  Elements from(box, box.from, piece.row, column, count), to(box, box.to, piece.row, column, count);
  await_previous_kernel();
  if (piece.row >= box.rows) return;

  float v[8];
  if (!box.from.access.data) {
    UNROLL for (int i = 0; i < 8; i++) v[i] = p.fill;
  } else if (box.from.is_half) {
    from.read<TN_FLOAT16>(v);
  } else {
    from.read<TN_FLOAT32>(v);
  }
  if (box.to.is_half)
    to.write<TN_FLOAT16>(v);
  else
    to.write<TN_FLOAT32>(v);
}
