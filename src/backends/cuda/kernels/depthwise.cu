// A depthwise convolution on a channels-last image. A block takes one slice of one tile.
#include "backends/cuda/kernels/patches.cuh"

KERNEL(TN_PATCH_THREADS) depthwise(PARAMS tn_depthwise_params p) {
  constexpr int CHUNKS = PIXEL_BYTES / TN_CHUNK_BYTES;
  allow_next_kernel();
  const tn_tiling &t = p.tiling;
  Tile tile(t);
  Filter filter(t, tile.share);
  u32 channel = tile.share * TN_SLICE + threadIdx.x % CHUNKS * (TN_SLICE / CHUNKS);
  u32 chunks = channel < p.epilogue.columns ? t.pixels * CHUNKS : 0;
  const char *x = p.x + channel * ELEMENT_BYTES;
  await_previous_kernel();

#pragma unroll 2
  for (u32 n = threadIdx.x; n < chunks; n += blockDim.x) {
    u32 pixel;
    bool exists = tile.find_input(t, n / CHUNKS, pixel);
    stage_chunk(block_memory() + n * TN_CHUNK_BYTES,
                x + (u64)(exists ? pixel : 0) * (p.pitch * ELEMENT_BYTES), exists);
  }
  await_staged_chunks();
  convolve_tile(t, p.epilogue, tile, tile.share, filter, block_memory());
}
