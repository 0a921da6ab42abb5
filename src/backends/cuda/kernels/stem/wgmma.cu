// A Stem whose convolution has a stride of 2, and whose pool has one of 2 down the picture. A block
// is one warpgroup, and goes down a strip a row of the output at a time, with a thread for each
// column of the patch.
//
// The patch has four channels a pixel, so the windows of neighbouring sums start 16 bytes apart, as
// the rows of a matrix do for wgmma: a row of the patch is the right operand as it lies. The
// weights are the left one, in registers. A thread's sums for successive rows are then for the same
// outputs and columns, so it pools down the picture alone, and only the maxima go through shared
// memory.
//
// Weights of zero fill a row of the window up to a multiple of four taps. So a pixel that is not
// finite also spoils the sums whose windows end just before it.

#include "backends/cuda/kernels/hopper/warpgroup.cuh"
#include "backends/cuda/kernels/stem/picture.cuh"

constexpr int THREADS = TN_STRIP_THREADS, ROW_STEPS = (TAPS_X + 3) / 4, STEPS = TAPS_Y * ROW_STEPS;
constexpr int PIXEL_BYTES = TN_STRIP_ROW_BYTES / THREADS;
// Of the patch: those that each row of the output adds, and those that the first needs.
constexpr int NEW_ROWS = 4, FIRST_ROWS = 2 * (POOL_Y - 1) + TAPS_Y;
// Fast warps stage new rows while slow ones still read the old.
static_assert(FIRST_ROWS + NEW_ROWS <= TN_STRIP_RING);

// Thread q of a quad has two adjacent outputs of the columns 8j + 2q and 8j + 2q + 1, for each j.
typedef u32 Line[TN_STRIP_SUMS / 4];

// Bits 0-13: address / 16. Bits 16-29: the same from one half of the depth to the other. Bits
// 32-45: the same from eight columns to the next eight. There is no swizzle.
DEVICE u64 descriptor(u32 ring, u32 offset) {
  return ((descriptor_start(ring) | 1 << 16) + offset / 16) | 8ull << 32;
}

// 64 outputs of 64 columns gain four taps.
DEVICE void wgmma(float (&d)[32], uint4 weights, u64 pixels) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, "
      "%10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
      "%28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
      : D32(0)
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "l"(pixels));
}

struct Strip {
  u32 ring;
  Tile tile;
  uint4 weights[STEPS];
  float2 bias;

  // Not `__ldg`, which ptxas would move below the wait.
  __device__ Strip(const Params &p) : ring(shared_base()), tile(p, blockIdx.x) {
    const char *group =
        p.weights + blockIdx.y * (TN_STRIP_BIAS_BYTES + STEPS * TN_STRIP_STEP_BYTES);
    bias = __ldca((const float2 *)group + threadIdx.x / 4);
    UNROLL for (int step = 0; step < STEPS; step++) {
      weights[step] =
          __ldca((const uint4 *)(group + TN_STRIP_BIAS_BYTES) + step * THREADS + threadIdx.x);
    }
  }

  // In the ring.
  static __device__ u32 place(u32 row) { return row % TN_STRIP_RING * TN_STRIP_ROW_BYTES; }

  // Ends with a barrier, after which wgmma can read them.
  template <int COUNT>
  __device__ void stage(u32 first_row, const Pixel (&pixels)[COUNT]) const {
    UNROLL for (int i = 0; i < COUNT; i++) {
      shared<uint2>(ring + place(first_row + i) + PIXEL_BYTES * threadIdx.x) = {pixels[i].pair(0),
                                                                                pixels[i].pair(2)};
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
  }

  // One row of the tile's sums. In the pool's padding they start at minus infinity, and so lose.
  __device__ void convolve(const Params &p, u32 row, Line &line) const {
    float d[32], lowest = __uint_as_float(0xff800000);
    bool exists = tile.sums_y + row < p.y.conv_size;
    UNROLL for (int i = 0; i < 32; i++) d[i] = !exists ? lowest : i % 4 < 2 ? bias.x : bias.y;
    pin(d);
    begin_multiplies();
    UNROLL for (int step = 0; step < STEPS; step++) {
      u64 pixels = descriptor(ring, place(2 * row + step / ROW_STEPS));
      wgmma(d, weights[step], pixels + step % ROW_STEPS * TN_STEM_STEP_TAPS * PIXEL_BYTES / 16);
    }
    commit_multiplies();
    await_multiplies<0>();
    pin(d);
    UNROLL for (int i = 0; i < 16; i++) {
      line[i] = pack_pair(d[i / 2 * 4 + i % 2], d[i / 2 * 4 + i % 2 + 2]);
    }
  }

  // Two take turns, so that one barrier serves a row of the output.
  __device__ u32 maxima(u32 row) const {
    return ring + TN_STRIP_RING * TN_STRIP_ROW_BYTES + row % 2 * TN_STRIP_SUMS * TN_STRIP_SUM_BYTES;
  }

  __device__ void share(u32 row, const Line &line) const {
    u32 *to =
        &shared<u32>(maxima(row) + threadIdx.x % 4 * 2 * TN_STRIP_SUM_BYTES) + threadIdx.x / 4;
    UNROLL for (int i = 0; i < 16; i++) to[(i / 2 * 8 + i % 2) * TN_STRIP_SUM_BYTES / 4] = line[i];
  }

  // Pools across the picture. A tap in the padding takes the nearest sum, which is in its window.
  __device__ void deliver(const Params &p, u32 row) const {
    u32 octet = threadIdx.x % 8, width = min(p.x.tile.divisor, p.x.out_size - tile.x);
    int first = max(-tile.sums_x, 0), last = p.x.conv_size - 1 - tile.sums_x;
    u32 sums = maxima(row) + octet * TN_CHUNK_BYTES;
    ROLLED for (u32 x = threadIdx.x / 8; x < width; x += THREADS / 8) {
      uint4 most;
      UNROLL for (int tap = 0; tap < POOL_X; tap++) {
        int column = min(max((int)x * p.x.pool_stride + tap, first), last);
        uint4 v = shared<uint4>(sums + column * TN_STRIP_SUM_BYTES);
        most = tap ? larger_octet(most, v) : v;
      }
      float v[TN_OCTET];
      unpack_octet(most, v);
      finish(p.epilogue, tile.row(p, row, x), blockIdx.y * TN_STRIP_OUTPUTS + octet * TN_OCTET, v);
    }
  }
};

DEVICE void raise(Line &most, const Line &line) {
  UNROLL for (int i = 0; i < 16; i++) most[i] = larger_pair(most[i], line[i]);
}

KERNEL(THREADS, TN_STRIP_RESIDENT) stem(PARAMS Params p) {
  allow_next_kernel();
  Strip strip(p);
  Column column(p, strip.tile, 0, threadIdx.x);
  u32 rows = min(p.y.tile.divisor, p.y.out_size - strip.tile.y);
  Pixel first[FIRST_ROWS], next[NEW_ROWS];
  await_previous_kernel();
  column.load(p, first);
  column.load(p, next);
  strip.stage(0, first);

  // With three rows to a window, the last of one is the first of the next.
  Line last;
  if (POOL_Y == 3) strip.convolve(p, 0, last);
  // A row is delivered in the next one's turn. Were `stage` in a straight line with `convolve`,
  // ptxas would start it first, and wait for loads that have only just begun.
  ROLLED for (u32 row = 0;; row++) {
    if (row) {
      strip.stage(FIRST_ROWS + NEW_ROWS * (row - 1), next);
      column.load(p, next);
      strip.deliver(p, row - 1);
    }
    if (row == rows) return;
    Line most;
    strip.convolve(p, 2 * row + POOL_Y - 2, most);
    if (POOL_Y == 3) raise(most, last);
    strip.convolve(p, 2 * row + POOL_Y - 1, last);
    raise(most, last);
    strip.share(row, most);
  }
}
