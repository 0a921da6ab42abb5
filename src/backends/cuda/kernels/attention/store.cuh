// The two ways in which threads store an item's results. The kernel defines OUT_TYPE and
// OUT_IS_ALIGNED; THREADS, which have results; and KEY_WARPS, which have the same queries.
#pragma once

struct Output {
  const Params &p;
  u32 head_start, start;
  int queries;  // That exist, from the item's first on.

  __device__ Output(const Params &p, const Item &item)
      : p(p),
        head_start(matrix_start(p.out, item.head)),
        start(head_start + item.first_query * p.out.token_stride),
        queries(p.queries - item.first_query) {}

  __device__ __forceinline__ void store(int query, int column, const float (&v)[4]) const {
    u32 row = start + query * p.out.token_stride;
    if (query >= queries || (VALUE_DEPTH < VALUE_COLUMNS && column >= VALUE_DEPTH)) return;
    if (OUT_IS_ALIGNED) return store_few<OUT_TYPE>(p.out.data, row + column, v);
    UNROLL for (int i = 0; i < 4; i++) {
      tn_put_real(OUT_TYPE, p.out.data, row + (column + i) * p.out.column_stride, v[i]);
    }
  }
};

// Neighbouring lanes trade halves of two pieces, so that four of them fill a sector.
DEVICE void store_alone(const Output &out, const Softmax &me, int first_row) {
  bool is_odd = me.lane % 2;
  UNROLL for (int row = 0; row < 2 * SLABS; row++) {
    float factor = factor_for(out.p, me.whole_total(row / 2, row % 2));
    UNROLL for (int piece = 0; piece < PIECES; piece += 2) {
      float v[4];
      UNROLL for (int i = 0; i < 2; i++) {
        float left = me.sums[row / 2][piece][row % 2 * 2 + i] * factor;
        float right = me.sums[row / 2][piece + 1][row % 2 * 2 + i] * factor;
        float traded = __shfl_xor_sync(~0u, is_odd ? left : right, 1);
        v[i] = is_odd ? traded : left;
        v[2 + i] = is_odd ? right : traded;
      }
      out.store(first_row + 8 * row + me.lane / 4, 8 * (piece + is_odd) + 2 * (me.lane & 2), v);
    }
  }
}

// Not __syncthreads: the block may also have a warp that only loads.
DEVICE void sync_warps() { asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"); }

// Joins the warps that had the same queries, in a fixed order.
DEVICE void merge_and_store(const Output &out, const Softmax &me, float *memory, int first_row,
                            int key_warp) {
  // The sums, and then the peak and the total.
  auto partial_row = [&](int warp, int query) {
    return memory + (warp * QUERIES + query) * (VALUE_COLUMNS + TN_PARTIAL_EXTRA);
  };
  sync_warps();  // The partial results overwrite the buffers.
  UNROLL for (int row = 0; row < 2 * SLABS; row++) {
    int slab = row / 2, half = row % 2;
    float2 *to = (float2 *)partial_row(key_warp, first_row + 8 * row + me.lane / 4) + me.lane % 4;
    UNROLL for (int piece = 0; piece < PIECES; piece++) {
      to[4 * piece] = {me.sums[slab][piece][2 * half], me.sums[slab][piece][2 * half + 1]};
    }
    to[4 * PIECES] = {me.peak[slab][half], me.whole_total(slab, half)};
  }
  sync_warps();
  constexpr int QUADS = VALUE_COLUMNS / 4;
  UNROLL for (int first = 0; first < QUERIES * QUADS; first += THREADS) {
    u32 at = first + threadIdx.x, query = at / QUADS, column = at % QUADS * 4;
    if (first + THREADS > QUERIES * QUADS && query >= QUERIES) break;
    float top = partial_row(0, query)[VALUE_COLUMNS], total = 0, sums[4] = {}, part[4];
    UNROLL for (int warp = 1; warp < KEY_WARPS; warp++) top =
        fmaxf(top, partial_row(warp, query)[VALUE_COLUMNS]);
    UNROLL for (int warp = 0; warp < KEY_WARPS; warp++) {
      const float *row = partial_row(warp, query);
      float weight = power_of_two((row[VALUE_COLUMNS] - top) * late_factor(out.p));
      total += weight * row[VALUE_COLUMNS + 1];
      load_few<TN_FLOAT32>(row, column, part);
      UNROLL for (int i = 0; i < 4; i++) sums[i] += weight * part[i];
    }
    float factor = factor_for(out.p, total);
    UNROLL for (int i = 0; i < 4; i++) sums[i] *= factor;
    out.store(query, column, sums);
  }
}
