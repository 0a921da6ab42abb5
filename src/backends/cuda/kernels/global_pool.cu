// The mean or the maximum of each channel of a channels-last image. A block takes all its pixels.
#include "backends/cuda/kernels/pooling.cuh"

POOL_KERNEL global_pool(PARAMS tn_global_pool_params p) {
  allow_next_kernel();
  Share share(p.pooling);
  float scale = IS_MAXIMUM ? 1 : 1.0f / p.pooling.pixels;
  pool_share(p.pooling, share, (float *)block_memory(), [&](u32 image, u32 channel, float total) {
    float v[] = {total * scale};
    finish(p.epilogue, share.image + image, share.channel + channel, v);
  });
}
