// Softmax and norms. A team of threads holds a row in registers, so that it is read only once.
//   KIND                      SOFTMAX, SOFTMAX_OR_ZERO, LOG_SOFTMAX, LAYER_NORM or RMS_NORM
//   OCTETS                    that each thread holds
//   LENGTH                    of a row, if every shape has the same, or else 0
//   TEAM_BITS, GAP_BITS       of the team for that length
//   X_TYPE, X_ALIGNED         of the input
//   SCALE_TYPE, BIAS_TYPE     0 if the norm has none
//   IS_ROUNDED                the result is stored as float16
#include "backends/cuda/kernels/rows.h"

enum { SOFTMAX, SOFTMAX_OR_ZERO, LOG_SOFTMAX, LAYER_NORM, RMS_NORM };

DEVICE tn_teams teams_of(const tn_rows_params &p) {
  return LENGTH ? tn_teams{TEAM_BITS, GAP_BITS} : p.teams;
}

// Where one thread's share of a row is.
struct Place {
  Team team;
  u32 start, length, first, step;

  __device__ Place(const tn_rows_params &p, u32 block)
      : team(teams_of(p), p.reverse ? p.blocks - 1 - block : block) {
    start = row_offset<ROWS_ANY>(p.epilogue.outer, p.x, min(team.item, p.epilogue.rows - 1));
    length = LENGTH ? LENGTH : p.epilogue.columns;
    first = team.member * TN_OCTET;
    step = team.size * TN_OCTET;
  }
};

// That share.
struct Share : Place {
  const tn_rows_params &p;
  bool is_long;
  float held[OCTETS][8];

  __device__ Share(const tn_rows_params &p, u32 block) : Place(p, block), p(p) {
    is_long = OCTETS == TN_MOST_HELD_OCTETS && length > OCTETS * step;
  }

  __device__ __forceinline__ void fetch(u32 column) {
    UNROLL for (int k = 0; k < OCTETS; k++) {
      load_columns<X_TYPE, X_ALIGNED>(p.x.data, start, p.x.column_stride, column + k * step, length,
                                      held[k]);
    }
  }

  // Calls visit(k, column) while held[k] is the octet at that column, if there is one.
  template <typename Visit>
  __device__ __forceinline__ void each_octet(Visit visit) {
    u32 column = first;
    do {
      if (is_long) fetch(column);
      UNROLL for (int k = 0; k < OCTETS; k++) {
        if (column + k * step < length) visit(k, column + k * step);
      }
      column += OCTETS * step;
    } while (is_long && column < length);
  }

  // Combines term(x) over this thread's share.
  template <typename Term, typename Combine>
  __device__ __forceinline__ float fold_own(float neutral, Term term, Combine combine) {
    constexpr bool is_whole = LENGTH && LENGTH % TN_OCTET == 0;
    float total = neutral;
    each_octet([&](int k, u32 column) {
      float t[8];
      UNROLL for (int i = 0; i < 8; i++) t[i] =
          is_whole || i < length - column ? term(held[k][i]) : neutral;
      UNROLL for (int i = 0; i < 4; i++) t[i] = combine(t[i], t[i + 4]);
      total = combine(total, combine(combine(t[0], t[1]), combine(t[2], t[3])));
    });
    return total;
  }

  // The same over the whole row.
  template <typename Term, typename Combine>
  __device__ __forceinline__ float fold(float neutral, Term term, Combine combine) {
    float total[1] = {fold_own(neutral, term, combine)};
    team.share(total, combine);
    return total[0];
  }

  template <typename Term>
  __device__ __forceinline__ float sum(Term term) {
    return fold(0, term, [](float a, float b) { return a + b; });
  }
};

DEVICE float exponential(float x) { return IS_ROUNDED ? __expf(x) : expf(x); }

DEVICE void softmax(const tn_rows_params &p) {
  Share row(p, blockIdx.x);
  await_previous_kernel();
  if (!row.is_long) row.fetch(row.first);
  float most = row.fold(
      -__uint_as_float(0x7f800000), [](float x) { return x; },
      [](float a, float b) { return fmaxf(a, b); });
  // Taking an infinity from itself would give NaN.
  if (!isfinite(most)) most = 0;
  float total = row.sum([&](float x) { return exponential(x - most); });
  if (KIND == SOFTMAX_OR_ZERO && total == 0) total = 1;
  total = KIND == LOG_SOFTMAX ? logf(total) : 1 / total;
  row.each_octet([&](int k, u32 column) {
    float v[8];
    UNROLL for (int i = 0; i < 8; i++) {
      float shifted = row.held[k][i] - most;
      v[i] = KIND == LOG_SOFTMAX ? shifted - total : exponential(shifted) * total;
    }
    finish(p.epilogue, row.team.item, column, v);
  });
}

struct Affine {
  float scale[8], bias[8];

  __device__ __forceinline__ void fetch(const tn_rows_params &p, u32 column) {
    UNROLL for (int i = 0; i < 8; i++) scale[i] = 1, bias[i] = 0;
    u32 length = LENGTH ? LENGTH : p.epilogue.columns;
    if (SCALE_TYPE) load_columns<SCALE_TYPE, true>(p.scale, 0, 1, column, length, scale);
    if (BIAS_TYPE) load_columns<BIAS_TYPE, true>(p.bias, 0, 1, column, length, bias);
  }
};

// A thread with few octets has the registers to hold its weights, from before the wait on.
constexpr bool HOLDS_WEIGHTS = OCTETS < TN_MOST_HELD_OCTETS;

// Measured from one of its elements, a row far from 0 keeps its digits, and a level one is 0.
struct Moments {
  float pivot, mean = 0, variance;

  __device__ __forceinline__ Moments(Share &row, float pivot) : pivot(pivot) {
    float per_element = 1.0f / row.length;
    auto first = [&](float x) { return centred(x); };
    auto second = [&](float x) { return centred(x) * centred(x); };
    if (KIND == LAYER_NORM && IS_ROUNDED) {
      // One exchange loses at most the digits of the row's length, which float16 can spare.
      auto add = [](float a, float b) { return a + b; };
      float sums[] = {row.fold_own(0, first, add), row.fold_own(0, second, add)};
      row.team.share(sums, add);
      mean = sums[0] * per_element;
      variance = sums[1] * per_element - mean * mean;
      return;
    }
    if (KIND == LAYER_NORM) mean = row.sum(first) * per_element;
    variance = row.sum(second) * per_element;
  }

  __device__ float centred(float x) const { return x - pivot - mean; }
};

DEVICE void normalize(const tn_rows_params &p, Share &row, float pivot, Affine (&affine)[OCTETS]) {
  Moments moments(row, KIND == LAYER_NORM ? pivot : 0);
  float factor = rsqrtf(moments.variance + p.epsilon);
  row.each_octet([&](int k, u32 column) {
    if (!HOLDS_WEIGHTS) affine[k].fetch(p, column);
    float v[8];
    UNROLL for (int i = 0; i < 8; i++) {
      v[i] = moments.centred(row.held[k][i]) * factor * affine[k].scale[i] + affine[k].bias[i];
    }
    finish(p.epilogue, row.team.item, column, v);
  });
}

// A share in float16 as it was loaded, so that it can be on its way during the previous one's work.
struct Coming {
  uint4 octets[OCTETS];
  uint16_t pivot;

  __device__ __forceinline__ void fetch(const tn_rows_params &p, const Place &at) {
    const uint16_t *row = (const uint16_t *)p.x.data + at.start;
    UNROLL for (int k = 0; k < OCTETS; k++) {
      u32 column = at.first + k * at.step;
      octets[k] = *(const uint4 *)(row + (column < at.length ? column : 0));
    }
    pivot = *row;
  }
};

DEVICE void norm(const tn_rows_params &p) {
  constexpr bool LOOKS_AHEAD = HOLDS_WEIGHTS && X_ALIGNED && X_TYPE == TN_FLOAT16;
  Affine affine[OCTETS];
  Coming coming;
  Place own(p, blockIdx.x);
  UNROLL for (int k = 0; k < OCTETS && HOLDS_WEIGHTS; k++) {
    affine[k].fetch(p, own.first + k * own.step);
  }
  pin(own.start);
  await_previous_kernel();
  if (LOOKS_AHEAD) coming.fetch(p, own);
  u32 block = blockIdx.x;
  ROLLED do {
    Share row(p, block);
    float pivot;
    block += gridDim.x;
    if (LOOKS_AHEAD) {
      UNROLL for (int k = 0; k < OCTETS; k++) unpack_octet(coming.octets[k], row.held[k]);
      pivot = tn_half_to_float(coming.pivot);
      if (block < p.blocks) coming.fetch(p, Place(p, block));
    } else {
      if (!row.is_long) row.fetch(row.first);
      pivot = tn_get_real(X_TYPE, p.x.data, row.start);
    }
    normalize(p, row, pivot, affine);
  }
  while (HOLDS_WEIGHTS && block < p.blocks);
}

KERNEL(TN_SMALL_BLOCK) rows(PARAMS tn_rows_params p) {
  allow_next_kernel();
  if (KIND >= LAYER_NORM)
    norm(p);
  else
    softmax(p);
}
