// Any Stem. A block keeps its weights, and takes one tile after another. A patch has two planes,
// with a pair of channels each. A step of mma.sync covers four taps, one for each thread of a quad,
// so that every register of its left operand is one word of the patch.
//   THREADS, RESIDENT  in a block, and the blocks that share a multiprocessor
//   SLABS, GROUPS      a warp's tile: so many times 16 pixels, by so many times 32 outputs
//   LOADS              the most rows of a patch that a thread fetches
//   PLANE_BYTES        from one plane of a patch to the next
//   THIN               the outputs fill at most half a group, and its other half repeats them

#include "backends/cuda/kernels/stage.cuh"
#include "backends/cuda/kernels/stem/picture.cuh"

constexpr int TAPS = TAPS_Y * TAPS_X, STEPS = (TAPS + TN_STEM_STEP_TAPS - 1) / TN_STEM_STEP_TAPS;
constexpr int GROUP_BYTES = TN_STEM_BIAS_BYTES + STEPS * TN_STEM_STEP_BYTES;
constexpr u32 LOWEST_PAIR = 0xfc00fc00;

// A thread's share of a patch, on its way from global to shared memory: some pixels of one column.
struct Patch {
  u32 row, column;
  Pixel pixels[LOADS];

  __device__ Patch(const Params &p) {
    Split at = divide(threadIdx.x, p.x.patch);
    row = at.quotient < p.pass_rows ? at.quotient : p.y.patch.divisor;
    column = at.remainder;
  }

  __device__ void fetch(const Params &p, const Tile &tile) {
    Column(p, tile, row, column).load(p, pixels);
  }

  __device__ void stage(const Params &p, u32 base) const {
    u32 y = row, to = base + p.patch_at + row * p.patch_pitch + column * TN_STEM_PAIR_BYTES;
    UNROLL for (int i = 0; i < LOADS; i++, y += p.pass_rows, to += p.pass_rows * p.patch_pitch) {
      if (y >= p.y.patch.divisor) continue;
      u32 *pairs = &shared<u32>(to);
      pairs[0] = pixels[i].pair(0);
      if (CHANNELS > 2) pairs[PLANE_BYTES / 4] = pixels[i].pair(2);
    }
  }
};

DEVICE void fetch_weights(const Params &p, u32 base) {
  u32 bytes = p.groups * GROUP_BYTES;
  const char *weights = p.weights + (u64)blockIdx.y * bytes;
  ROLLED for (u32 at = threadIdx.x * TN_CHUNK_BYTES; at < bytes; at += THREADS * TN_CHUNK_BYTES) {
    stage_chunk(&shared<char>(base + at), weights + at);
  }
}

// Those that fill the last step have no weight, and repeat a real one: any other pixel might be
// NaN.
DEVICE void list_taps(const Params &p, u32 base) {
  static_assert(STEPS * TN_STEM_STEP_TAPS <= THREADS);
  u32 tap = min(threadIdx.x, TAPS - 1);
  if (threadIdx.x < STEPS * TN_STEM_STEP_TAPS)
    shared<u32>(base + p.taps_at + 4 * threadIdx.x) =
        base + p.patch_at + tap / TAPS_X * p.y.dilation * p.patch_pitch +
        tap % TAPS_X * p.x.dilation * TN_STEM_PAIR_BYTES;
}

// Two outputs of each of two pixels, which lie 8 apart in a slab, gain four taps.
DEVICE void mma(float *first, float *second, uint2 a, uint2 b, u32 w0, u32 w1) {
#define SUMS "+f"(first[0]), "+f"(first[1]), "+f"(second[0]), "+f"(second[1])
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : SUMS
      : "r"(a.x), "r"(b.x), "r"(a.y), "r"(b.y), "r"(w0), "r"(w1));
#else
  UNROLL for (int i = 0; i < 2; i++) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : SUMS
        : "r"(i ? a.y : a.x), "r"(i ? b.y : b.x), "r"(i ? w1 : w0));
  }
#endif
}

// A warp's tile. Of each group, a thread has one octet of every eighth pixel.
struct Job {
  static constexpr int PIXELS = 2 * SLABS;
  u32 base, lane, first_pixel, first_group;
  float sums[PIXELS][GROUPS][TN_OCTET];

  __device__ Job(const Params &p, u32 base, u32 index) : base(base), lane(threadIdx.x % 32) {
    Split at = divide(index, p.jobs_across);
    first_pixel = at.quotient * 16 * SLABS + lane / 4;
    first_group = at.remainder * GROUPS;
    UNROLL for (int group = 0; group < GROUPS; group++) {
      const float4 *bias =
          &shared<float4>(base + (first_group + group) * GROUP_BYTES) + lane % 4 * 2;
      float4 low = bias[0], high = bias[1];
      float v[TN_OCTET] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      UNROLL for (int i = 0; i < PIXELS * TN_OCTET; i++) {
        sums[i / TN_OCTET][group][i % TN_OCTET] = v[i % TN_OCTET];
      }
    }
  }

  __device__ void multiply(const Params &p) {
    u32 windows[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; i++) {
      Split at = divide(min(first_pixel + 8 * i, p.sums - 1), p.x.sums);
      windows[i] = at.quotient * (p.y.stride * p.patch_pitch) +
                   at.remainder * (p.x.stride * TN_STEM_PAIR_BYTES);
    }
    const u32 *taps = &shared<u32>(base + p.taps_at) + lane % 4;
    const uint4 *weights =
        &shared<uint4>(base + first_group * GROUP_BYTES + TN_STEM_BIAS_BYTES) + lane;
#pragma unroll(STEPS <= 16 ? STEPS : 4)
    for (int step = 0; step < STEPS; step++) {
      u32 tap = taps[step * TN_STEM_STEP_TAPS];
      uint2 x[PIXELS];
      UNROLL for (int i = 0; i < PIXELS; i++) {
        const u32 *pixel = &shared<u32>(windows[i] + tap);
        x[i] = {pixel[0], CHANNELS > 2 ? pixel[PLANE_BYTES / 4] : 0};
      }
      UNROLL for (int half = 0; half < 2 * GROUPS; half++) {
        uint4 w = weights[half / 2 * (GROUP_BYTES / 16) + (2 * step + half % 2) * 32];
        UNROLL for (int i = 0; i < PIXELS; i += 2) {
          float *first = sums[i][half / 2] + half % 2 * 4;
          float *second = sums[i + 1][half / 2] + half % 2 * 4;
          mma(first, second, x[i], x[i + 1], w.x, w.y);
          mma(first + 2, second + 2, x[i], x[i + 1], w.z, w.w);
        }
      }
    }
  }

  // In a thin layer, each half of a quad takes every other pixel.
  __device__ void deliver(const Params &p, const Tile &tile) const {
    u32 later = THIN ? lane / 2 % 2 : 0, octet = lane % (THIN ? 2 : 4);
    UNROLL for (int i = 0; i < PIXELS; i += THIN ? 2 : 1) {
      u32 pixel = first_pixel + 8 * (i + later);
      Split at = divide(pixel, p.x.sums);
      if (pixel >= p.sums || !tile.has(p, at)) continue;
      UNROLL for (int j = 0; j < GROUPS; j++) {
        float v[TN_OCTET];
        UNROLL for (int k = 0; k < TN_OCTET; k++) v[k] = later ? sums[i | 1][j][k] : sums[i][j][k];
        u32 group = blockIdx.y * p.groups + first_group + j;
        finish(p.epilogue, tile.row(p, at.quotient, at.remainder),
               group * TN_STEM_GROUP + octet * TN_OCTET, v);
      }
    }
  }

  // For the pool, whose padding loses to any pixel.
  __device__ void share(const Params &p, const Tile &tile) const {
    UNROLL for (int i = 0; i < PIXELS; i++) {
      u32 pixel = first_pixel + 8 * i;
      bool exists = tile.has(p, divide(pixel, p.x.sums));
      UNROLL for (int j = 0; j < GROUPS; j++) {
        u32 group = base + p.sums_at + (first_group + j) * p.sums_pitch;
        uint4 *to = &shared<uint4>(group) + 4 * pixel + lane % 4;
        if (pixel < p.sums && exists) *to = pack_octet(sums[i][j]);
        if (pixel < p.sums && !exists) *to = {LOWEST_PAIR, LOWEST_PAIR, LOWEST_PAIR, LOWEST_PAIR};
      }
    }
  }
};

DEVICE void pool(const Params &p, u32 base, const Tile &tile) {
  u32 items = p.y.tile.divisor * p.x.tile.divisor * p.octets.divisor, width = p.x.sums.divisor;
  ROLLED for (u32 item = threadIdx.x; item < items; item += THREADS) {
    Split octet = divide(item, p.octets), at = divide(octet.quotient, p.x.tile);
    if (tile.y + at.quotient >= p.y.out_size || tile.x + at.remainder >= p.x.out_size) continue;
    u32 corner = at.quotient * p.y.pool_stride * width + at.remainder * p.x.pool_stride;
    const uint4 *window = &shared<uint4>(base + p.sums_at + octet.remainder / 4 * p.sums_pitch) +
                          4 * corner + octet.remainder % 4;
    uint4 most = *window;
    UNROLL for (int tap = 1; tap < POOL_Y * POOL_X; tap++) {
      most = larger_octet(most, (window + 4 * (tap / POOL_X) * width)[4 * (tap % POOL_X)]);
    }
    float v[TN_OCTET];
    unpack_octet(most, v);
    finish(p.epilogue, tile.row(p, at.quotient, at.remainder),
           (blockIdx.y * p.octets.divisor + octet.remainder) * TN_OCTET, v);
  }
}

KERNEL(THREADS, RESIDENT) stem(PARAMS Params p) {
  allow_next_kernel();
  u32 base = shared_base();
  fetch_weights(p, base);
  list_taps(p, base);
  Tile tile(p, blockIdx.x);
  Patch patch(p);
  await_previous_kernel();
  patch.fetch(p, tile);
  await_staged_chunks();

  ROLLED for (u32 index = blockIdx.x; index < p.tiles; index += gridDim.x) {
    patch.stage(p, base);
    __syncthreads();  // This also ends the previous tile's pool.
    Tile next(p, index + gridDim.x);
    if (index + gridDim.x < p.tiles) patch.fetch(p, next);
    ROLLED for (u32 i = threadIdx.x / 32; i < p.jobs; i += THREADS / 32) {
      Job job(p, base, i);
      job.multiply(p);
      POOLS ? job.share(p, tile) : job.deliver(p, tile);
    }
    __syncthreads();
    if (POOLS) pool(p, base, tile);
    tile = next;
  }
}
