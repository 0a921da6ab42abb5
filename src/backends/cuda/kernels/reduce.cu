// Reductions. An item is LANES adjacent results, and a team of threads shares it. With too few
// items to fill the GPU, the teams of several blocks do: those are the splits.
//   KIND                 one of the names below
//   X_TYPE, X_ALIGNED    of the input. Its octets lie across the rows if LANES is 8, or else along
//   MEAN_TYPE            for DEVIATION; 0 if it is about zero
#include "backends/cuda/kernels/reduce.h"

enum { SUM, MEAN, L1, L2, SUM_SQUARE, DEVIATION, MAXIMUM, MINIMUM };

// As in the portable kernel, a sum of float32 is kept in double, where its small terms still count.
template <bool IS_DOUBLE>
struct Choose {
  typedef float Type;
};
template <>
struct Choose<true> {
  typedef double Type;
};
typedef Choose<X_TYPE == TN_FLOAT32 && (KIND < MAXIMUM)>::Type Total;

DEVICE Total neutral() {
  float infinity = __uint_as_float(0x7f800000);
  return KIND == MAXIMUM ? -infinity : KIND == MINIMUM ? infinity : 0;
}

DEVICE Total term(float x, float mean) {
  Total distance = x - mean;
  if (KIND == L2 || KIND == SUM_SQUARE || KIND == DEVIATION) return distance * distance;
  return KIND == L1 ? fabsf(x) : x;
}

// A NaN is both extremes.
DEVICE Total combine(Total a, Total b) {
  if (KIND < MAXIMUM) return a + b;
  return (KIND == MAXIMUM ? b > a : b < a) || b != b ? b : a;
}

struct Item {
  const Team team;
  u32 row, column;
  Total totals[LANES];

  __device__ Item(const tn_reduce_launch_params &p) : team(p.teams) {
    Split at = divide(min(team.item, p.items - 1), p.pieces);
    row = at.quotient;
    column = at.remainder * LANES;
    UNROLL for (int i = 0; i < LANES; i++) totals[i] = neutral();
  }

  // Whether this thread is the one to store the team's totals.
  __device__ __forceinline__ bool gather(const tn_reduce_launch_params &p) {
    team.share(totals, [](Total a, Total b) { return combine(a, b); });
    return !team.member && team.item < p.items;
  }

  __device__ __forceinline__ void conclude(const tn_reduce_launch_params &p) {
    float v[LANES];
    UNROLL for (int i = 0; i < LANES; i++) {
      Total total = KIND == MEAN || KIND == DEVIATION ? totals[i] / p.length : totals[i];
      v[i] = KIND == L2 || KIND == DEVIATION ? sqrt(total + p.epsilon) : total;
    }
    finish(p.epilogue, row, column, v);
  }
};

DEVICE Total *partials_of(const tn_reduce_launch_params &p, u32 split, u32 item) {
  return (Total *)p.partials + (split * p.items + item) * LANES;
}

KERNEL(TN_SMALL_BLOCK) reduce(PARAMS tn_reduce_launch_params p) {
  constexpr int WIDTH = X_ALIGNED ? TN_OCTET : 1, ALONG = WIDTH / LANES;
  const tn_epilogue &e = p.epilogue;
  allow_next_kernel();
  Item item(p);
  u32 start = row_offset<ROWS_ANY>(e.outer, p.x, item.row) + item.column * p.x.column_stride;
  u32 step = item.team.size * ALONG, batch = step * TN_REDUCE_BATCH;
  float means[LANES] = {};
  await_previous_kernel();
  if (MEAN_TYPE)
    load_columns<MEAN_TYPE, false>(p.means.data, row_offset<ROWS_ANY>(e.outer, p.means, item.row),
                                   p.means.column_stride, item.column, e.columns, means);

  for (u32 first = blockIdx.y * batch + item.team.member * ALONG; first < p.length;
       first += p.splits * batch) {
    float v[TN_REDUCE_BATCH][WIDTH];
    UNROLL for (int k = 0; k < TN_REDUCE_BATCH; k++) {
      u32 at = first + k * step < p.length ? first + k * step : first;
      load_columns<X_TYPE, X_ALIGNED>(p.x.data, start + at * p.stride, 1, 0, WIDTH, v[k]);
    }
    UNROLL for (int k = 0; k < TN_REDUCE_BATCH; k++) {
      UNROLL for (int i = 0; i < WIDTH; i++) {
        Total &total = item.totals[i % LANES];
        bool exists = first + k * step + i / LANES < p.length;
        total = combine(total, exists ? term(v[k][i], means[i % LANES]) : neutral());
      }
    }
  }
  if (!item.gather(p)) return;
  if (p.splits == 1) return item.conclude(p);
  Total *partials = partials_of(p, blockIdx.y, item.team.item);
  UNROLL for (int i = 0; i < LANES; i++) partials[i] = item.totals[i];
}

KERNEL(TN_SMALL_BLOCK) reduce_splits(PARAMS tn_reduce_launch_params p) {
  allow_next_kernel();
  Item item(p);
  await_previous_kernel();
#pragma unroll 4
  for (u32 split = item.team.member; split < p.splits; split += item.team.size) {
    const Total *partials = partials_of(p, split, min(item.team.item, p.items - 1));
    UNROLL for (int i = 0; i < LANES; i++) item.totals[i] = combine(item.totals[i], partials[i]);
  }
  if (item.gather(p)) item.conclude(p);
}
