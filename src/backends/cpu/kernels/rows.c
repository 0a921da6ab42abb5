// Softmax and norms of one row.
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/math.h"

// Sums go into a double after this many terms, so that a long row keeps its digits.
enum { RUN = 32 * LANES };

INLINE vector load_or(const float *from, int64_t count, float other) {
  return count >= LANES ? load(from)
                        : choose(lanes_before(count), load_some(from, count), splat(other));
}

// NaNs are passed over.
static float largest_of(const float *x, int64_t length) {
  vector most = splat(-INFINITY);
  for (int64_t i = 0; i < length; i += LANES)
    most = at_least(most, load_or(x + i, length - i, -INFINITY));
  float largest = most[0];
  UNROLL for (int i = 1; i < LANES; i++) largest = most[i] > largest ? most[i] : largest;
  return largest;
}

SPECIALIZED double sum_exponentials(const float *x, int64_t length, float shift, float *out) {
  double total = 0;
  for (int64_t first = 0; first < length; first += RUN) {
    vector sum = {0};
    for (int64_t i = first; i < tn_min(first + RUN, length); i += LANES) {
      vector e = exp_of_negative(load_or(x + i, length - i, -INFINITY) - shift);
      if (out) store_some(out + i, e, length - i);
      sum += e;
    }
    total += sum_of_lanes(sum);
  }
  return total;
}

// (x - shift - offset) * factor
static void rescale(const float *x, int64_t length, float shift, float offset, float factor,
                    float *out) {
  for (int64_t i = 0; i < length; i += LANES)
    store_some(out + i, (load_some(x + i, length - i) - shift - offset) * factor, length - i);
}

// What the formula gives for a row that holds infinity, and so has an infinite sum.
static void softmax_of_infinity(const float *x, int64_t length, bool is_log, float *out) {
  for (int64_t i = 0; i < length; i++) out[i] = x[i] < INFINITY ? (is_log ? -INFINITY : 0) : NAN;
}

static void softmax(tn_row_kind kind, const float *x, int64_t length, float *out) {
  float shift = largest_of(x, length);
  if (shift == INFINITY) {
    softmax_of_infinity(x, length, kind == TN_ROW_LOG_SOFTMAX, out);
    return;
  }
  if (shift == -INFINITY) shift = 0;  // Taking it from itself would give NaN.
  if (kind == TN_ROW_LOG_SOFTMAX) {
    rescale(x, length, shift, (float)log(sum_exponentials(x, length, shift, NULL)), 1, out);
    return;
  }
  double total = sum_exponentials(x, length, shift, out);
  if (total != 0 || kind == TN_ROW_SOFTMAX) rescale(out, length, 0, 0, (float)(1 / total), out);
}

typedef struct {
  double mean, mean_square;
} moments;

static moments moments_about(const float *x, int64_t length, float centre) {
  double sum = 0, squares = 0;
  for (int64_t first = 0; first < length; first += RUN) {
    vector run_sum = {0}, run_squares = {0};
    for (int64_t i = first; i < tn_min(first + RUN, length); i += LANES) {
      vector distance = load_or(x + i, length - i, centre) - centre;
      run_sum += distance;
      run_squares += distance * distance;
    }
    sum += sum_of_lanes(run_sum);
    squares += sum_of_lanes(run_squares);
  }
  return (moments){sum / (double)length, squares / (double)length};
}

// For a row whose squares overflow float32.
static moments wide_moments_about(const float *x, int64_t length, float centre) {
  moments m = {0};
  for (int64_t i = 0; i < length; i++) {
    double distance = (double)x[i] - centre;
    m.mean += distance / (double)length;
    m.mean_square += distance * distance / (double)length;
  }
  return m;
}

static moments measure(const float *x, int64_t length, float centre) {
  moments m = moments_about(x, length, centre);
  return isfinite(m.mean_square) ? m : wide_moments_about(x, length, centre);
}

static void normalize(const tn_row_function *f, const float *x, float *out) {
  const int64_t length = f->length;
  const float *scales = f->scales, *biases = f->biases;
  // The second pass also finds what rounding took from the mean.
  bool centres = f->kind == TN_ROW_LAYER_NORM;
  float centre = centres ? (float)measure(x, length, 0).mean : 0;
  moments m = measure(x, length, centre);
  float offset = centres ? (float)m.mean : 0;
  double variance = m.mean_square - (double)offset * offset;
  float factor = (float)(1 / sqrt((variance < 0 ? 0 : variance) + f->epsilon));
  for (int64_t i = 0; i < length; i += LANES) {
    vector y = (load_some(x + i, length - i) - centre - offset) * factor;
    if (scales) y *= load_some(scales + i, length - i);
    if (biases) y += load_some(biases + i, length - i);
    store_some(out + i, y, length - i);
  }
}

void KERNEL(map_row)(const tn_row_function *function, const float *x, float *out) {
  if (function->kind == TN_ROW_LAYER_NORM || function->kind == TN_ROW_RMS_NORM)
    normalize(function, x, out);
  else
    softmax(function->kind, x, function->length, out);
}
