// The mean or the maximum of each channel of a channels-last image. A block takes all its pixels.
#include "backends/cuda/kernels/pooling.cuh"

POOL_KERNEL global_pool(PARAMS tn_global_pool_params p) {
  allow_next_kernel();
  Share share(p.pooling);
  pool_share(p.pooling, Walk(p.pooling, share), [&](const Seat &seat, float total) {
    float v[] = {IS_MAXIMUM ? total : total * p.pooling.scale};
    finish(p.epilogue, share.image + seat.image, share.channel + seat.index, v);
  });
}
