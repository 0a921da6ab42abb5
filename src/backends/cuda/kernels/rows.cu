// Softmax and norms. A team of threads holds a row in registers, so that it is read only once.
//   KIND                      SOFTMAX, SOFTMAX_OR_ZERO, LOG_SOFTMAX, LAYER_NORM or RMS_NORM
//   OCTETS                    that each thread holds
//   X_TYPE, X_ALIGNED         of the input
//   SCALE_TYPE, BIAS_TYPE     0 if the norm has none
//   IS_ROUNDED                the result is stored as float16
#include "backends/cuda/kernels/rows.h"

enum { SOFTMAX, SOFTMAX_OR_ZERO, LOG_SOFTMAX, LAYER_NORM, RMS_NORM };

// One thread's share of a row.
struct Share {
  const tn_rows_params &p;
  const Team team;
  u32 start, length, first, step;
  bool is_long;
  float held[OCTETS][8];

  __device__ Share(const tn_rows_params &p) : p(p), team(p.teams) {
    start = row_offset<ROWS_ANY>(p.epilogue.outer, p.x, min(team.item, p.epilogue.rows - 1));
    length = p.epilogue.columns;
    first = team.member * TN_OCTET;
    step = team.size * TN_OCTET;
    is_long = OCTETS == TN_MOST_HELD_OCTETS && length > OCTETS * step;
  }

  __device__ __forceinline__ void fetch(u32 column) {
    UNROLL for (int k = 0; k < OCTETS; k++) {
      load_columns<X_TYPE, X_ALIGNED>(p.x.data, start, p.x.column_stride, column + k * step, length,
                                      held[k]);
    }
  }

  __device__ __forceinline__ void await() {
    await_previous_kernel();
    if (!is_long) fetch(first);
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

  // Combines term(x) over the whole row.
  template <typename Term, typename Combine>
  __device__ __forceinline__ float fold(float neutral, Term term, Combine combine) {
    float total[1] = {neutral};
    each_octet([&](int k, u32 column) {
      float t[8];
      UNROLL for (int i = 0; i < 8; i++) t[i] = i < length - column ? term(held[k][i]) : neutral;
      UNROLL for (int i = 0; i < 4; i++) t[i] = combine(t[i], t[i + 4]);
      total[0] = combine(total[0], combine(combine(t[0], t[1]), combine(t[2], t[3])));
    });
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
  Share row(p);
  row.await();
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
    u32 length = p.epilogue.columns;
    if (SCALE_TYPE) load_columns<SCALE_TYPE, true>(p.scale, 0, 1, column, length, scale);
    if (BIAS_TYPE) load_columns<BIAS_TYPE, true>(p.bias, 0, 1, column, length, bias);
  }
};

DEVICE void norm(const tn_rows_params &p) {
  // A thread with few octets has the registers to fetch its weights before the wait.
  constexpr bool IS_EARLY = OCTETS < TN_MOST_HELD_OCTETS;
  Share row(p);
  Affine affine[OCTETS];
  UNROLL for (int k = 0; k < OCTETS && IS_EARLY; k++) affine[k].fetch(p, row.first + k * row.step);
  float per_element = 1.0f / row.length, pivot = 0, mean = 0;
  row.await();
  if (KIND == LAYER_NORM) {
    // Measured from one of its elements, a row far from 0 keeps its digits, and a level one is 0.
    pivot = tn_get_real(X_TYPE, p.x.data, row.start);
    mean = row.sum([&](float x) { return x - pivot; }) * per_element;
  }
  auto centred = [&](float x) { return x - pivot - mean; };
  float variance = row.sum([&](float x) { return centred(x) * centred(x); }) * per_element;
  float factor = rsqrtf(variance + p.epsilon);
  row.each_octet([&](int k, u32 column) {
    if (!IS_EARLY) affine[k].fetch(p, column);
    float v[8];
    UNROLL for (int i = 0; i < 8; i++) {
      v[i] = centred(row.held[k][i]) * factor * affine[k].scale[i] + affine[k].bias[i];
    }
    finish(p.epilogue, row.team.item, column, v);
  });
}

KERNEL(TN_SMALL_BLOCK) rows(PARAMS tn_rows_params p) {
  allow_next_kernel();
  if (KIND >= LAYER_NORM)
    norm(p);
  else
    softmax(p);
}
