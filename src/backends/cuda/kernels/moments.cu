// The statistics of an instance or group norm, from one reading of the image.
//   X_TYPE, X_ALIGNED    of the image
#include "backends/cuda/kernels/moments.h"

template <typename T, int N>
DEVICE void add_up(const Team &team, T (&totals)[N]) {
  team.share(totals, [](T a, T b) { return a + b; });
}

// A team takes an octet of one image's channels, and one split of its pixels. It sums distances
// from a typical pixel, whose squares keep their digits in float32 however large the mean is.
KERNEL(TN_SMALL_BLOCK) sum_channels(PARAMS tn_moments_launch_params p) {
  allow_next_kernel();
  Team team(p.teams);
  u32 items = p.images * p.octets.divisor, batch = team.size * TN_MOMENTS_BATCH;
  Split at = divide(min(team.item, items - 1), p.octets);
  u32 start = at.quotient * p.x_strides[0], channel = at.remainder * TN_OCTET;
  auto load = [&](u32 offset, float(&v)[8]) {
    load_columns<X_TYPE, X_ALIGNED>(p.x, start + offset, p.x_strides[1], channel, p.channels, v);
  };
  float pivots[8], sums[8] = {}, squares[8] = {};
  await_previous_kernel();
  load(p.middle, pivots);

  for (u32 first = blockIdx.y * batch + team.member; first < p.pixels; first += p.splits * batch) {
    float v[TN_MOMENTS_BATCH][8];
    UNROLL for (int k = 0; k < TN_MOMENTS_BATCH; k++) {
      u32 pixel = first + k * team.size;
      Split line = divide(pixel, p.width);
      u32 offset = line.quotient * p.x_strides[2] + line.remainder * p.x_strides[3];
      load(pixel < p.pixels ? offset : p.middle, v[k]);  // Which adds nothing.
    }
    UNROLL for (int k = 0; k < TN_MOMENTS_BATCH; k++) {
      UNROLL for (int i = 0; i < 8; i++) {
        float distance = v[k][i] - pivots[i];
        sums[i] += distance;
        squares[i] += distance * distance;
      }
    }
  }
  add_up(team, sums);
  add_up(team, squares);
  if (team.member || team.item >= items) return;
  UNROLL for (int i = 0; i < 8; i++) {
    if (channel + i >= p.channels) break;
    // The first split puts the pivot back for all the pixels.
    double pivot = pivots[i], pivots_sum = blockIdx.y ? 0 : pivot * p.pixels;
    ((double2 *)p.sums)[(at.quotient * p.channels + channel + i) * p.splits + blockIdx.y] = {
        sums[i] + pivots_sum, squares[i] + pivot * (2.0 * sums[i] + pivots_sum)};
  }
}

// A team takes one group of one image.
KERNEL(TN_SMALL_BLOCK) sum_groups(PARAMS tn_moments_launch_params p) {
  allow_next_kernel();
  Team team(p.teams);
  u32 items = p.images * p.groups.divisor, item = min(team.item, items - 1);
  u32 channels = p.channels / p.groups.divisor, terms = channels * p.splits;
  double totals[2] = {}, per_element = 1 / ((double)channels * p.pixels);
  Split at = divide(item, p.groups);
  await_previous_kernel();
#pragma unroll 4
  for (u32 term = team.member; term < terms; term += team.size) {
    double2 sums = ((const double2 *)p.sums)[item * terms + term];
    totals[0] += sums.x;
    totals[1] += sums.y;
  }
  add_up(team, totals);
  double mean = totals[0] * per_element, variance = totals[1] * per_element - mean * mean;
  float deviation = sqrtf((float)(variance < 0 ? 0 : variance) + p.epsilon);
  float *out = p.out + at.quotient * p.out_strides[0];
  for (u32 c = team.member; c < channels && team.item < items; c += team.size) {
    u32 channel = at.remainder * channels + c;
    out[channel * p.out_strides[1]] = mean;
    out[(p.channels + channel) * p.out_strides[1]] = deviation;
  }
}
