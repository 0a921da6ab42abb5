// A product as an implicit GEMM, for any GPU. The sum runs over 16-byte chunks of channels, tap
// after tap, and eight chunks make a k-block, so a layer with few channels wastes little.
//   X_TYPE            of the image and the packed weights
//   TENSOR_CORES      1: mma.sync, in float16 or TF32; 0: float32 multiply-adds
//   BM, BN            pixels and outputs in a block's tile
//   WARP_M, WARP_N    the same in a warp's
//   STAGES            k-blocks in shared memory
//   SHORTCUT          1: the last k-blocks are of a second image
//   RIGHT_TYPE        if defined, the weights are a tensor of this type, and `pack` runs first

#include "backends/cuda/kernels/tile.cuh"

constexpr int ELEMENT_BYTES = X_TYPE == TN_FLOAT16 ? 2 : 4,
              CHUNK_ELEMENTS = TN_CHUNK_BYTES / ELEMENT_BYTES;
constexpr int THREADS = 32 * (BM / WARP_M) * (BN / WARP_N), PASS_ROWS = THREADS / 8;

#include "backends/cuda/kernels/tiled_load.cuh"
#include "backends/cuda/kernels/tiled_multiply.cuh"

// Finishes one slab of a warp's tile, or leaves it in the workspace if the sum is split.
DEVICE void store_slab(const tn_tiled_params &p, WarpSums &sums, int slab, u32 first_pixel, u32 end,
                       u32 first_column) {
  const tn_epilogue &e = p.epilogue;
  auto pixel = [&](int i) { return first_pixel + 8 * (i % 2); };
  auto column = [&](int i) { return first_column + 32 * (i / 2); };
  float v[2 * WarpSums::OCTETS][8];
  UNROLL for (int i = 0; i < 2 * sums.OCTETS; i++) sums.read(slab, i % 2, i / 2, v[i]);
  if (p.splits == 1) {
    UNROLL for (int i = 0; i < 2 * sums.OCTETS; i++)
        run_program(operands_near(e, pixel(i), column(i)), v[i]);
  }
  UNROLL for (int i = 0; i < 2 * sums.OCTETS; i++) {
    if (pixel(i) >= end || column(i) >= e.columns) continue;
    if (p.splits == 1)
      store_result(e, pixel(i), column(i), v[i]);
    else
      store_octet<TN_FLOAT32>(
          p.partials, (blockIdx.y * e.rows + pixel(i)) * p.padded_outputs + column(i), v[i]);
  }
}

// blockIdx.y is the split: this block's share of the k-blocks.
KERNEL(THREADS) tiled(PARAMS tn_tiled_params p) {
  allow_next_kernel();
  Tile tile(p);
  Loader loader(p, tile);
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int warp_row = warp / (BN / WARP_N) * WARP_M, warp_column = warp % (BN / WARP_N) * WARP_N;
  u32 first = blockIdx.y * p.k_blocks / p.splits;
  u32 count = (blockIdx.y + 1) * p.k_blocks / p.splits - first;
  u32 output = tile.output + warp_column;
  auto stage = [&](u32 step) { return shared_base() + step % STAGES * (A_BYTES + B_BYTES); };
  WarpSums sums;
  auto pixel_of = [&](int slab, int half) {
    return tile.pixel + warp_row + 16 * slab + 8 * half + lane / 4;
  };
  sums.start(p, output, p.bias && blockIdx.y == 0 && output < p.padded_outputs, lane, pixel_of);
  await_previous_kernel();

  UNROLL for (int step = 0; step < STAGES - 1; step++) {
    if (step < count) loader.load(p, tile, first + step, stage(step));
    end_copies();
  }
  ROLLED for (u32 step = 0; step < count; step++) {
    if (GATED)
      loader.await_and_gate(p, first + step, stage(step));
    else if (RECTIFIED)
      loader.await_and_rectify(p, first + step, stage(step));
    else
      await_oldest_copies();
    // This also says that every warp is done with the stage that is refilled next.
    __syncthreads();
    u32 ahead = step + STAGES - 1;
    if (ahead < count) loader.load(p, tile, first + ahead, stage(ahead));
    end_copies();
    multiply_block(sums, stage(step) + warp_row * ROW_BYTES,
                   stage(step) + A_BYTES + warp_column * ROW_BYTES, lane);
  }

  UNROLL for (int slab = 0; slab < SLABS; slab++) {
    store_slab(p, sums, slab, pixel_of(slab, 0), tile.end, output + 8 * (lane % 4));
  }
}

// Adds the splits in order, so that results repeat bit for bit.
KERNEL(TN_SMALL_BLOCK) reduce(PARAMS tn_tiled_params p) {
  allow_next_kernel();
  u32 at = small_block_thread() * TN_OCTET;
  u32 pixel = at / p.padded_outputs;
  u32 column = at % p.padded_outputs;
  await_previous_kernel();
  if (pixel >= p.epilogue.rows || column >= p.epilogue.columns) return;
  float sum[8] = {}, v[8];
#pragma unroll 4
  for (u32 split = 0; split < p.splits; split++) {
    load_octet<TN_FLOAT32>(p.partials, split * p.epilogue.rows * p.padded_outputs + at, v);
    UNROLL for (int i = 0; i < 8; i++) sum[i] += v[i];
  }
  finish(p.epilogue, pixel, column, sum);
}

#ifdef RIGHT_TYPE
// Does for one chunk what pack.c does for constant weights.
KERNEL(TN_SMALL_BLOCK) pack(PARAMS tn_tiled_params p) {
  allow_next_kernel();
  u32 thread = small_block_thread();
  u32 row = thread % p.padded_outputs;
  u32 rest = thread / p.padded_outputs;
  u32 chunk = rest % 8, k_block = rest / 8 % p.k_blocks, batch = rest / 8 / p.k_blocks;
  u32 output = row / 32 * 32 + row / 2 % 4 * 8 + row / 8 % 4 * 2 + row % 2;
  await_previous_kernel();
  if (batch >= p.batches) return;
  u32 column = row_offset<ROWS_ANY>(p.right_outer, p.right, batch) + output * p.right.column_stride;
  float v[8] = {};
  UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
    u32 channel = (8 * k_block + chunk) * CHUNK_ELEMENTS + i;
    if (channel < p.channels && output < p.epilogue.columns)
      v[i] = tn_get_real(RIGHT_TYPE, p.right.data, column + channel * p.right_depth_stride);
  }
  auto word = [&](int i) { return round_for_product(__float_as_uint(v[i])); };
  char *block = p.weights + (u64)(rest / 8) * p.padded_outputs * ROW_BYTES;
  *(uint4 *)(block + swizzled(row, chunk)) =
      X_TYPE == TN_FLOAT16 ? pack_octet(v) : uint4{word(0), word(1), word(2), word(3)};
}
#endif
