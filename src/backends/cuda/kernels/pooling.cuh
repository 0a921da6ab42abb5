// One block's share of a pool over whole images. Everything is combined in a fixed order.
#pragma once

#include "backends/cuda/kernels/pool.cuh"
#include "backends/cuda/kernels/pooling.h"
#include "backends/cuda/kernels/stage.cuh"

// Unless it is told that one block will do, ptxas saves registers by making each load wait its
// turn.
#define POOL_KERNEL KERNEL(TN_POOL_THREADS, 1)

// Calls finish(image, i, total) with the total over j of term(image, i, j). For the whole block.
template <typename Term, typename Finish>
DEVICE void for_each_sum(const tn_sums &sums, Term term, Finish finish) {
  u32 team = 1 << sums.team_bits, member = threadIdx.x & (team - 1);
  ROLLED for (u32 first = 0; first < sums.count; first += blockDim.x >> sums.team_bits) {
    u32 n = first + (threadIdx.x >> sums.team_bits);
    if (!__any_sync(~0u, n < sums.count)) break;
    Split at = divide(n, sums.per_image);
    float total = neutral();
#pragma unroll 2
    for (u32 j = n < sums.count ? member : sums.terms; j < sums.terms; j += team)
      total = combine(total, term(at.quotient, at.remainder, j));
    ROLLED for (u32 distance = team / 2; distance; distance /= 2) total =
        combine(total, __shfl_xor_sync(~0u, total, distance));
    if (n < sums.count && !member) finish(at.quotient, at.remainder, total);
  }
}

// Where a block's work starts.
struct Share {
  u32 group, image, channel, pixel;
  u32 rank;  // Among the blocks of its group.

  __device__ Share(const tn_pooling &p) {
    Split slice = divide(blockIdx.x, p.slices), part = divide(slice.quotient, p.parts);
    group = part.quotient;
    image = group * p.group;
    channel = slice.remainder * p.octets.divisor * TN_OCTET;
    pixel = part.remainder * p.part_pixels;
    rank = part.remainder * p.slices.divisor + slice.remainder;
  }
};

// One thread's pixels.
struct Walk {
  u32 at, pixel, end, lanes, step;

  template <int COUNT>
  __device__ void take(const char *x, float (&result)[8]) {
    Octet octets[COUNT];
    UNROLL for (int i = 0; i < COUNT; i++) octets[i].fetch(x, at + i * step,
                                                           pixel + i * lanes < end);
    combine(octets, result);
    at += COUNT * step, pixel += COUNT * lanes;
  }
};

// Waits for the previous kernel, and calls finish(image, channel, total), which both count from
// the share's first and may lie outside the tensor. What was staged before has then arrived.
template <typename Finish>
DEVICE void pool_share(const tn_pooling &p, const Share &share, float *scratch, Finish finish) {
  constexpr int AT_ONCE = 32 / OCTET_WORDS;
  Split lane = divide(threadIdx.x, p.lane_threads), octet = divide(lane.remainder, p.octets);
  u32 image = share.image + octet.quotient, channel = share.channel + octet.remainder * TN_OCTET;
  u32 lanes = p.totals.terms, pixel = share.pixel + lane.quotient;
  bool works = lane.quotient < lanes && image < p.images && channel < p.channels;
  Walk walk = {(image * p.pixels + pixel) * p.pitch + channel, pixel,
               works ? min(share.pixel + p.part_pixels, p.pixels) : 0, lanes, lanes * p.pitch};
  float result[8];
  UNROLL for (int i = 0; i < 8; i++) result[i] = neutral();
  await_previous_kernel();

  int left = p.part_pixels;
  ROLLED for (; left > 2 * (int)lanes; left -= AT_ONCE * lanes) walk.take<AT_ONCE>(p.x, result);
  if (left > 0) walk.take<2>(p.x, result);
  if (lane.quotient < lanes)
    store_octet<TN_FLOAT32>(scratch, lane.quotient * p.lane_floats + lane.remainder * 8, result);
  await_staged_chunks();
  u32 slice = p.totals.per_image.divisor;
  for_each_sum(
      p.totals, [&](u32 n, u32 c, u32 j) { return scratch[j * p.lane_floats + n * slice + c]; },
      finish);
}
