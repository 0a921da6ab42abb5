// A 1x1 convolution, an activation and a depthwise convolution. A block keeps a tile of the narrow
// image in shared memory. For each of its slices in turn, it expands that on the tensor cores and
// convolves the result, which never leaves the chip.
//   ACTIVATION   a tn_activation
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/expansion.h"
#include "backends/cuda/kernels/mma.cuh"
#include "backends/cuda/kernels/patches.cuh"

typedef tn_expansion_launch Params;

// Only the pixels inside the image are expanded: the padding must stay zero. They lie together, in
// slabs, and each has a place in the batch and one in the expanded tile.
struct Place {
  u32 from, to;  // In elements and in bytes.
};

// An odd number of chunks, so that a matrix's rows lie in different banks.
DEVICE u32 narrow_bytes(const Params &p) { return (p.chunks.divisor + 1) * TN_CHUNK_BYTES; }

DEVICE Place *places(const Params &p) { return (Place *)(block_memory() + p.places_at); }

// Gives how many there are. What is left of the last slab goes to a spare pixel after the tile.
DEVICE u32 list_places(const Params &p, const Tile &tile) {
  const tn_tiling &t = p.tiling;
  int top = tile.y * STRIDE_Y - t.rows.pad, left = tile.x * STRIDE_X - t.columns.pad;
  int bottom = min(top + (int)divide(t.pixels, t.width).quotient, t.rows.size);
  int right = min(left + (int)t.width.divisor, t.columns.size);
  u32 width = max(right - max(left, 0), 0), count = max(bottom - max(top, 0), 0) * width;
  for (u32 n = threadIdx.x; n < (count + TN_SLAB - 1) / TN_SLAB * TN_SLAB; n += blockDim.x) {
    u32 y = max(top, 0) + n / width, x = max(left, 0) + n % width;
    places(p)[n] = {((tile.image * t.rows.size + y) * t.columns.size + x) * p.pitch,
                    (n < count ? (y - top) * t.width.divisor + x - left : t.pixels) * PIXEL_BYTES};
  }
  u32 zeros = count < t.pixels ? t.pixels * (PIXEL_BYTES / TN_CHUNK_BYTES) : 0;
  for (u32 n = threadIdx.x; n < zeros; n += blockDim.x) ((uint4 *)block_memory())[n] = {};
  __syncthreads();
  return count;
}

DEVICE void stage_weights(const Params &p, u32 slice) {
  const uint4 *from = (const uint4 *)p.weights + slice * p.slice_chunks;
  ROLLED for (u32 n = threadIdx.x; n < p.slice_chunks; n += blockDim.x)
      stage_chunk(block_memory() + p.weights_at + n * TN_CHUNK_BYTES, from + n);
}

DEVICE void stage_pixels(const Params &p, u32 count) {
  constexpr int AT_ONCE = 2;
  u32 chunks = count * p.chunks.divisor;
  ROLLED for (u32 first = threadIdx.x; first < chunks; first += AT_ONCE * blockDim.x) {
    Split at[AT_ONCE];
    u32 from[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; i++) {
      at[i] = divide(min(first + i * blockDim.x, chunks - 1), p.chunks);
      from[i] = places(p)[at[i].quotient].from;
    }
    UNROLL for (int i = 0; i < AT_ONCE; i++) {
      bool exists = at[i].remainder < p.real_chunks;
      if (first + i * blockDim.x < chunks)
        stage_chunk(block_memory() + p.pixels_at + at[i].quotient * narrow_bytes(p) +
                        at[i].remainder * TN_CHUNK_BYTES,
                    (const uint16_t *)p.x + (from[i] + (exists ? at[i].remainder * TN_OCTET : 0)),
                    exists);
    }
  }
}

// The weights' columns are in such an order that a thread gets an octet of each of two pixels.
struct Slab {
  float sums[4][4];

  __device__ void step(u32 pixels, const uint4 *weights) {
    u32 a[4];
    load_matrices(pixels, a);
    UNROLL for (int half = 0; half < 2; half++) {
      uint4 b = weights[32 * half];
      mma(sums[2 * half], a, b.x, b.y);
      mma(sums[2 * half + 1], a, b.z, b.w);
    }
  }

  __device__ float &at(int pixel, int i) { return sums[i / 2][2 * pixel + i % 2]; }
};

DEVICE void expand(const Params &p, u32 count) {
  constexpr int STEP_BYTES = TN_SLAB * ELEMENT_BYTES, STEP_CHUNKS = 64;
  u32 lane = threadIdx.x % 32, steps = p.chunks.divisor / 2;
  const float *biases = (const float *)(block_memory() + p.weights_at);
  const uint4 *weights = (const uint4 *)(biases + TN_SLICE) + lane;
  u32 pixels = (u32)__cvta_generic_to_shared(block_memory() + p.pixels_at) +
               lane % 16 * narrow_bytes(p) + lane / 16 * TN_CHUNK_BYTES;
  float bias[8];
  load_octet<TN_FLOAT32>(biases, lane % 4 * TN_OCTET, bias);
  ROLLED for (u32 first = threadIdx.x / 32 * TN_SLAB; first < count; first += blockDim.x / 2) {
    Slab slab;
    u32 from = pixels + first * narrow_bytes(p), to[2];
    UNROLL for (int pixel = 0; pixel < 2; pixel++) {
      to[pixel] = places(p)[first + 8 * pixel + lane / 4].to + lane % 4 * TN_CHUNK_BYTES;
      UNROLL for (int i = 0; i < 8; i++) slab.at(pixel, i) = bias[i];
    }
    slab.step(from, weights);
#pragma unroll 2
    for (u32 i = 1; i < steps; i++) slab.step(from + i * STEP_BYTES, weights + i * STEP_CHUNKS);
    UNROLL for (int pixel = 0; pixel < 2; pixel++) {
      float v[8];
      UNROLL for (int i = 0; i < 8; i++) v[i] = activate(ACTIVATION, slab.at(pixel, i));
      *(uint4 *)(block_memory() + to[pixel]) = pack_octet(v);
    }
  }
}

KERNEL(TN_PATCH_THREADS, 2) expansion(PARAMS Params p) {
  allow_next_kernel();
  const tn_tiling &t = p.tiling;
  Tile tile(t);
  u32 first = tile.share * p.block_slices, end = min(first + p.block_slices, p.slices);
  stage_weights(p, first);
  u32 count = list_places(p, tile);
  ROLLED for (u32 slice = first; slice < end; slice++) {
    Filter filter(t, slice);
    if (slice == first) {
      await_previous_kernel();
      stage_pixels(p, count);
    }
    await_staged_chunks();  // Which also means that the last slice has been convolved.
    expand(p, count);
    __syncthreads();
    if (slice + 1 < end) stage_weights(p, slice + 1);
    convolve_tile(t, p.epilogue, tile, slice, filter, block_memory());
  }
}
