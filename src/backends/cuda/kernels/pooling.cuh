// One block's share of a pool over whole images. Everything is combined in a fixed order.
//
// At a small batch these kernels are one long chain of dependent instructions. So a thread works
// out all its addresses first, in constructors that run while the previous kernel still does.
#pragma once

#include "backends/cuda/kernels/pool.cuh"
#include "backends/cuda/kernels/pooling.h"
#include "backends/cuda/kernels/stage.cuh"

// Unless told that one block will do, ptxas saves registers by making each load wait its turn.
#define POOL_KERNEL KERNEL(TN_POOL_THREADS, 1)

// Keeps the compiler from putting off a computation until its result is needed.
DEVICE u32 now(u32 x) {
  asm volatile("" : "+r"(x));
  return x;
}

DEVICE u32 shared_address(u32 offset) {
  return (u32)__cvta_generic_to_shared(block_memory()) + offset;
}

DEVICE float *floats_at(u32 address) { return (float *)__cvta_shared_to_generic(address); }

// A thread's part in one of a tn_sums.
struct Seat {
  u32 n, image, index;  // The sum: in the block, and in its image.
  u32 terms, values, weights, result;
  u32 leads;  // Whether this thread delivers it.

  __device__ Seat(const tn_sums &sums, u32 first = 0) {
    u32 team = 1 << sums.team_bits, member = threadIdx.x & (team - 1);
    n = now(first + (threadIdx.x >> sums.team_bits));
    Split at = divide(n, sums.per_image);
    image = now(at.quotient), index = now(at.remainder);
    auto find = [&](const tn_terms &t) {
      return now(shared_address(t.start + image * t.image_step + index * t.sum_step +
                                member * t.term_step));
    };
    terms = now(n < sums.count ? (sums.terms + team - 1 - member) >> sums.team_bits : 0);
    values = find(sums.values), weights = find(sums.weights);
    result = now(shared_address(sums.results + n * sizeof(float)));
    leads = now(n < sums.count && !member);
  }

  template <bool WEIGHTED>
  __device__ float term(const tn_sums &sums, u32 j) const {
    const float *from = floats_at(values + (j << sums.team_bits) * sums.values.term_step);
    if (!WEIGHTED) return *from;
    float v[8], w[8], halves[2] = {};
    load_octet<TN_FLOAT32>(from, 0, v);
    load_octet<X_TYPE>(floats_at(weights + (j << sums.team_bits) * sums.weights.term_step), 0, w);
    UNROLL for (int i = 0; i < 8; i++) halves[i % 2] += v[i] * w[i];
    return halves[0] + halves[1];
  }

  // For the whole warp. A term past the end is read again and dropped, which needs no branch.
  template <bool WEIGHTED>
  __device__ float total(const tn_sums &sums) const {
    constexpr int AT_ONCE = WEIGHTED ? 3 : 8;
    float sum = neutral();
    ROLLED for (u32 j = 0; j < terms; j += AT_ONCE) {
      UNROLL for (int i = 0; i < AT_ONCE; i++) {
        float value = term<WEIGHTED>(sums, min(j + i, terms - 1));
        sum = combine(sum, j + i < terms ? value : neutral());
      }
    }
    UNROLL for (int bit = 0; bit < 5; bit++) {
      if (bit == sums.team_bits) break;
      sum = combine(sum, __shfl_xor_sync(~0u, sum, 1 << bit));
    }
    return sum;
  }
};

// Calls finish(seat, total) once for each sum. For the whole block, from its first seats.
template <bool WEIGHTED, typename Finish>
DEVICE void for_each_sum(const tn_sums &sums, Seat seat, Finish finish) {
  ROLLED for (u32 next = 0;; seat = Seat(sums, next)) {
    float total = seat.total<WEIGHTED>(sums);
    if (seat.leads) finish(seat, total);
    next += blockDim.x >> sums.team_bits;
    if (next >= sums.count) return;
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
  const char *x;
  u32 at, step, scratch;  // No scratch for a thread that is in no lane.
  int left;               // Pixels from its next one to the end of the part.
  Seat seat;

  __device__ Walk(const tn_pooling &p, const Share &share) : x(p.x), seat(p.totals) {
    Split lane = divide(threadIdx.x, p.lane_threads), octet = divide(lane.remainder, p.octets);
    u32 image = share.image + octet.quotient, channel = share.channel + octet.remainder * TN_OCTET;
    u32 pixel = share.pixel + lane.quotient, end = min(share.pixel + p.part_pixels, p.pixels);
    bool has_lane = lane.quotient < p.totals.terms;
    at = now((image * p.pixels + pixel) * p.pitch + channel);
    step = now(p.totals.terms * p.pitch);
    left = now(has_lane && image < p.images && channel < p.channels ? end - pixel : 0);
    scratch = now(has_lane ? shared_address(lane.quotient * p.totals.values.term_step +
                                            lane.remainder * TN_OCTET * sizeof(float))
                           : ~0u);
  }

  template <int COUNT>
  __device__ void take(int lanes, float (&result)[8]) {
    Octet octets[COUNT];
    UNROLL for (int i = 0; i < COUNT; i++) octets[i].fetch(x, at + i * step, i * lanes < left);
    combine(octets, result);
    at += COUNT * step, left -= COUNT * lanes;
  }
};

// Waits for the previous kernel, and calls finish(seat, total) for each image and channel. Those
// count from the share's first, and may lie outside the tensor. All that was staged has arrived.
template <typename Finish>
DEVICE void pool_share(const tn_pooling &p, Walk walk, Finish finish) {
  constexpr int AT_ONCE = 32 / OCTET_WORDS;
  float result[8];
  UNROLL for (int i = 0; i < 8; i++) result[i] = neutral();
  int lanes = p.totals.terms, left = p.part_pixels;
  await_previous_kernel();
  ROLLED for (; left > 4 * lanes; left -= AT_ONCE * lanes) walk.take<AT_ONCE>(lanes, result);
  if (left > 2 * lanes)
    walk.take<4>(lanes, result);
  else if (left > 0)
    walk.take<2>(lanes, result);
  if (walk.scratch != ~0u) store_octet<TN_FLOAT32>(floats_at(walk.scratch), 0, result);
  await_staged_chunks();
  for_each_sum<false>(p.totals, walk.seat, finish);
}
