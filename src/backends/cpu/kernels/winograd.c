// The transforms of Winograd's F(4x4, 3x3), on a vector of channels at a time. Each goes along the
// rows of a patch, and then along its columns.
#include "backends/cpu/kernels/kernels.h"

enum { SIDE = TN_PATCH_SIDE, OUTPUTS = TN_PATCH_OUTPUTS };
static const float A = TN_NEAR_POINT, B = TN_FAR_POINT;

// The points are 0, A, -A, B, -B and infinity. Each gets the coefficients of the product of
// (x - p) over the other finite ones.
SPECIALIZED void spread_line(const vector d[SIDE], vector out[SIDE]) {
  vector near_even = d[4] - B * B * d[2], near_odd = d[3] - B * B * d[1];
  vector far_even = d[4] - A * A * d[2], far_odd = d[3] - A * A * d[1];
  out[0] = d[4] + A * A * B * B * d[0] - (A * A + B * B) * d[2];
  out[1] = near_even + A * near_odd;
  out[2] = near_even - A * near_odd;
  out[3] = far_even + B * far_odd;
  out[4] = far_even - B * far_odd;
  out[5] = d[5] + A * A * B * B * d[1] - (A * A + B * B) * d[3];
}

// Output n is the sum of p^n times the product at each point p.
SPECIALIZED void gather_line(const vector m[SIDE], vector out[OUTPUTS]) {
  vector near_even = m[1] + m[2], near_odd = m[1] - m[2];
  vector far_even = m[3] + m[4], far_odd = m[3] - m[4];
  out[0] = m[0] + near_even + far_even;
  out[1] = A * near_odd + B * far_odd;
  out[2] = A * A * near_even + B * B * far_even;
  out[3] = m[5] + A * A * A * near_odd + B * B * B * far_odd;
}

SPECIALIZED void spread_vector(const float *const *pixels, int64_t channel, int64_t count,
                               float *points, int64_t step) {
  vector columns[SIDE][SIDE], line[SIDE], spread[SIDE];
  for (int y = 0; y < SIDE; y++) {
    UNROLL for (int x = 0; x < SIDE; x++) line[x] = load_some(*pixels++ + channel, count);
    spread_line(line, spread);
    UNROLL for (int x = 0; x < SIDE; x++) columns[x][y] = spread[x];
  }
  for (int64_t x = 0; x < SIDE; x++) {
    spread_line(columns[x], spread);
    UNROLL for (int64_t y = 0; y < SIDE; y++) store(points + (y * SIDE + x) * step, spread[y]);
  }
}

void KERNEL(spread_patch)(const float *const *pixels, int64_t channels, float *points,
                          int64_t step) {
  int64_t c = 0;
  for (; c + LANES <= channels; c += LANES) spread_vector(pixels, c, LANES, points + c, step);
  if (c < channels) spread_vector(pixels, c, channels - c, points + c, step);
}

SPECIALIZED void gather_vector(const float *points, int64_t step, int64_t channel, int64_t count,
                               vector bias, const tn_sink *sink, const int64_t *rows) {
  vector columns[OUTPUTS][SIDE], line[SIDE], gathered[OUTPUTS];
  for (int64_t y = 0; y < SIDE; y++) {
    UNROLL for (int64_t x = 0; x < SIDE; x++) {
      line[x] = load_some(points + (y * SIDE + x) * step + channel, count);
    }
    gather_line(line, gathered);
    UNROLL for (int x = 0; x < OUTPUTS; x++) columns[x][y] = gathered[x];
  }
  for (int x = 0; x < OUTPUTS; x++) {
    gather_line(columns[x], gathered);
    UNROLL for (int y = 0; y < OUTPUTS; y++) {
      int64_t row = rows[y * OUTPUTS + x];
      if (row >= 0) sink_vector(sink, row, channel, gathered[y] + bias, count);
    }
  }
}

void KERNEL(gather_patch)(const float *points, int64_t step, int64_t channels, const float *biases,
                          const tn_sink *sink, const int64_t *rows) {
  const tn_sink to = *sink;
  int64_t c = 0;
  for (; c + LANES <= channels; c += LANES)
    gather_vector(points, step, c, LANES, load(biases + c), &to, rows);
  if (c < channels)
    gather_vector(points, step, c, channels - c, load_some(biases + c, channels - c), &to, rows);
}
