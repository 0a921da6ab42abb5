// Loads and stores of a few adjacent columns of one row. What the schedule has proved of a tensor
// arrives as template arguments. The generated source defines OUTER_AXES, LANES, OPERANDS and
// RESULT_ACCESS, and then the two functions that are only declared here.
#pragma once

#include "backends/cuda/kernels/quick.cuh"

enum Rows { ROWS_SAME, ROWS_EVEN, ROWS_ANY };
enum Columns { COLUMNS_SAME, COLUMNS_ALIGNED, COLUMNS_ADJACENT, COLUMNS_ANY };

DEVICE void unpack_pair(u32 pair, float &low, float &high) {
  asm("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
      : "=f"(low), "=f"(high)
      : "r"(pair));
}

DEVICE u32 pack_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
#else
  return tn_float_to_half(low) | (u32)tn_float_to_half(high) << 16;
#endif
}

DEVICE void unpack_octet(uint4 halves, float (&v)[8]) {
  unpack_pair(halves.x, v[0], v[1]);
  unpack_pair(halves.y, v[2], v[3]);
  unpack_pair(halves.z, v[4], v[5]);
  unpack_pair(halves.w, v[6], v[7]);
}

DEVICE uint4 pack_octet(const float (&v)[8]) {
  return {pack_pair(v[0], v[1]), pack_pair(v[2], v[3]), pack_pair(v[4], v[5]),
          pack_pair(v[6], v[7])};
}

template <int TYPE>
DEVICE void load_octet(const void *data, u32 at, float (&v)[8]) {
  if (TYPE == TN_FLOAT16) return unpack_octet(*(const uint4 *)((const uint16_t *)data + at), v);
  const float4 *from = (const float4 *)((const float *)data + at);
  float4 low = from[0], high = from[1];
  v[0] = low.x, v[1] = low.y, v[2] = low.z, v[3] = low.w;
  v[4] = high.x, v[5] = high.y, v[6] = high.z, v[7] = high.w;
}

template <int TYPE>
DEVICE void store_octet(void *data, u32 at, const float (&v)[8]) {
  if (TYPE == TN_FLOAT16) {
    *(uint4 *)((uint16_t *)data + at) = pack_octet(v);
  } else {
    float4 *to = (float4 *)((float *)data + at);
    to[0] = {v[0], v[1], v[2], v[3]};
    to[1] = {v[4], v[5], v[6], v[7]};
  }
}

template <int COUNT>
struct alignas(4 * COUNT) Words {
  u32 at[COUNT];
};

// As load_octet and store_octet, for 2 or 4 elements.
template <int TYPE, int COUNT>
DEVICE void load_few(const void *data, u32 at, float (&v)[COUNT]) {
  if constexpr (TYPE == TN_FLOAT16) {
    auto pairs = *(const Words<COUNT / 2> *)((const uint16_t *)data + at);
    UNROLL for (int i = 0; i < COUNT; i += 2) unpack_pair(pairs.at[i / 2], v[i], v[i + 1]);
  } else {
    auto words = *(const Words<COUNT> *)((const float *)data + at);
    UNROLL for (int i = 0; i < COUNT; i++) v[i] = __uint_as_float(words.at[i]);
  }
}

template <int TYPE, int COUNT>
DEVICE void store_few(void *data, u32 at, const float (&v)[COUNT]) {
  if constexpr (TYPE == TN_FLOAT16) {
    Words<COUNT / 2> pairs;
    UNROLL for (int i = 0; i < COUNT; i += 2) pairs.at[i / 2] = pack_pair(v[i], v[i + 1]);
    *(Words<COUNT / 2> *)((uint16_t *)data + at) = pairs;
  } else {
    Words<COUNT> words;
    UNROLL for (int i = 0; i < COUNT; i++) words.at[i] = __float_as_uint(v[i]);
    *(Words<COUNT> *)((float *)data + at) = words;
  }
}

// Eight floats at any address, in as few stores as that allows: each costs a whole sector of L2.
DEVICE void store_unaligned_octet(void *data, u32 at, const float (&v)[8]) {
  float *to = (float *)data + at;
  auto two = [&](int i) { *(float2 *)(to + i) = {v[i], v[i + 1]}; };
  auto four = [&](int i) { *(float4 *)(to + i) = {v[i], v[i + 1], v[i + 2], v[i + 3]}; };
  if (at % 2) to[0] = v[0], to[7] = v[7];
  if (at % 4 == 0) four(0), four(4);
  if (at % 4 == 1) two(1), four(3);
  if (at % 4 == 2) two(0), four(2), two(6);
  if (at % 4 == 3) four(1), two(5);
}

template <Rows ROWS>
DEVICE u32 row_offset(const tn_divisor *outer, const tn_access &tensor, u32 row) {
  if (ROWS != ROWS_ANY) return ROWS == ROWS_EVEN ? row * tensor.pitch : 0;
  u32 offset = 0;
  UNROLL for (int i = 0; i < OUTER_AXES; i++) {
    Split at = i + 1 < OUTER_AXES ? divide(row, outer[i]) : Split{0, row};
    offset += at.remainder * tensor.row_strides[i];
    row = at.quotient;
  }
  return offset;
}

// `row` and `column` must exist; the columns after it need not.
template <int TYPE, Rows ROWS, Columns COLUMNS>
DEVICE void load(const tn_epilogue &e, const tn_access &tensor, u32 row, u32 column,
                 float (&v)[LANES]) {
  u32 offset = row_offset<ROWS>(e.outer, tensor, row);
#if LANES == 8
  if (COLUMNS == COLUMNS_ALIGNED) return load_octet<TYPE>(tensor.data, offset + column, v);
#elif LANES > 1
  if (COLUMNS == COLUMNS_ALIGNED) return load_few<TYPE>(tensor.data, offset + column, v);
#endif
  UNROLL for (int i = 0; i < LANES; i++) {
    if (COLUMNS == COLUMNS_SAME)
      v[i] = i ? v[0] : tn_get_real(TYPE, tensor.data, offset);
    else
      v[i] = column + i < e.columns
                 ? tn_get_real(TYPE, tensor.data, offset + (column + i) * tensor.column_stride)
                 : 0;
  }
}

#ifdef OPERANDS  // A kernel with no epilogue leaves it undefined.

template <int ITS_TYPE, Rows ITS_ROWS, Columns ITS_COLUMNS>
struct Access {
  static constexpr int TYPE = ITS_TYPE;
  static constexpr Rows ROWS = ITS_ROWS;
  static constexpr Columns COLUMNS = ITS_COLUMNS;
};

typedef RESULT_ACCESS Result;

DEVICE u32 result_offset(const tn_epilogue &e, u32 row, u32 column) {
  bool is_adjacent = Result::COLUMNS == COLUMNS_ALIGNED || Result::COLUMNS == COLUMNS_ADJACENT;
  return row_offset<Result::ROWS>(e.outer, e.out, row) +
         (is_adjacent ? column : column * e.out.column_stride);
}

DEVICE void store_result_at(const tn_epilogue &e, u32 offset, u32 column, const float (&v)[LANES]) {
#if LANES == 8
  if (Result::COLUMNS == COLUMNS_ALIGNED) return store_octet<Result::TYPE>(e.out.data, offset, v);
  if (Result::COLUMNS == COLUMNS_ADJACENT && Result::TYPE == TN_FLOAT32 &&
      column + LANES <= e.columns)
    return store_unaligned_octet(e.out.data, offset, v);
#elif LANES > 1
  if (Result::COLUMNS == COLUMNS_ALIGNED) return store_few<Result::TYPE>(e.out.data, offset, v);
#endif
  UNROLL for (int i = 0; i < LANES; i++) {
    if (column + i < e.columns)
      tn_put_real(Result::TYPE, e.out.data, offset + i * e.out.column_stride, v[i]);
  }
}

DEVICE void store_result(const tn_epilogue &e, u32 row, u32 column, const float (&v)[LANES]) {
  store_result_at(e, result_offset(e, row, column), column, v);
}

// What the program reads besides the operator's results. A store may alias any load, so a thread
// that finishes several pieces should load for all of them first, or it will wait for each in turn.
struct Operands {
  float x[OPERANDS ? OPERANDS : 1][LANES];
};

DEVICE void load_operands(const tn_epilogue &e, u32 row, u32 column, Operands &operands);
// Turns the operator's results into the step's.
DEVICE void run_program(const Operands &operands, float (&v)[LANES]);

DEVICE void run_program(const tn_epilogue &e, u32 row, u32 column, float (&v)[LANES]) {
  Operands operands;
  load_operands(e, row, column, operands);
  run_program(operands, v);
}

DEVICE bool is_in_output(const tn_epilogue &e, u32 row, u32 column) {
  return row < e.rows && column < e.columns;
}

// Outside the output it reads those of another place, since a branch would keep loads apart.
DEVICE Operands operands_near(const tn_epilogue &e, u32 row, u32 column) {
  Operands operands;
  load_operands(e, row < e.rows ? row : 0, column < e.columns ? column : 0, operands);
  return operands;
}

// Does nothing outside the output.
DEVICE void finish(const tn_epilogue &e, u32 row, u32 column, float (&v)[LANES]) {
  if (!is_in_output(e, row, column)) return;
  run_program(e, row, column, v);
  store_result(e, row, column, v);
}

#endif
