// A product as an implicit GEMM on Hopper (sm_90a), from float16 or TF32 with sums in float32.
//
// One producer thread fills a ring of shared-memory slots through the copy engine; consumer
// warpgroups multiply out of it. A slot holds one step of the sum: 128 bytes of channels of TAPS
// taps.
//
// Macros fix only what decides the code and its registers, so one binary serves every shape:
//   X_TYPE       of the pixels, the residual and a staged output
//   BM, BN       pixels and outputs in a tile
//   GROUPS       warpgroups that share a tile, by rows
//   TEAMS        2: two sets of GROUPS alternate tiles, so one stores while the other multiplies
//   SPLIT        blocks of a cluster that share a tile's steps; above 1, a cluster has one tile
//   PAIRED       1: a cluster's two blocks have the same outputs, and each loads half the weights
//   STAGED       1: store through shared memory and the copy engine; 0: from registers
//   TAPS         1, or a whole row of taps, which then read the same pixels at different offsets
//   EXTRA_ROWS   in a slot after the tile's: the reach of those taps, or the prologue's factors
//   DEPTH        quarters of a step that have channels, fewer than 4 for a thin layer
//   MIN_BLOCKS   caps the registers so that this many blocks fit on a multiprocessor

// Each of these builds on those above it.
// clang-format off
#include "backends/cuda/kernels/tile.cuh"
#include "backends/cuda/kernels/hopper/barrier.cuh"
#include "backends/cuda/kernels/hopper/tma.cuh"
#include "backends/cuda/kernels/hopper/wgmma.cuh"
#include "backends/cuda/kernels/hopper/pipeline.cuh"
#include "backends/cuda/kernels/hopper/producer.cuh"
#include "backends/cuda/kernels/hopper/prologue.cuh"
#include "backends/cuda/kernels/hopper/store.cuh"
#include "backends/cuda/kernels/hopper/consumer.cuh"
// clang-format on

#if SPLIT > 1 || PAIRED
#define CLUSTER __cluster_dims__(SPLIT << PAIRED, 1, 1)
#else
#define CLUSTER
#endif

KERNEL(THREADS, MIN_BLOCKS) CLUSTER hopper(PARAMS Params p) {
  allow_next_kernel();
  Layout shared(p);
  Work work(p);
  if (threadIdx.x < p.stages) {
    barrier_init(shared.full(threadIdx.x), 1);
    barrier_init(shared.empty(threadIdx.x), TEAM_WARPS << PAIRED);
  } else if (threadIdx.x == 32) {
    barrier_init(shared.first_weights(), 1);
    barrier_init(shared.partial_sums(), 1);
    if (SPLIT > 1) barrier_expect(shared.partial_sums(), SCRATCH_BYTES);
  }
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  // No block may signal another's barriers before they exist.
  if (SPLIT > 1 || PAIRED)
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::
                     : "memory");

  int warp =
      __shfl_sync(~0u, threadIdx.x / 32, 0);  // The shuffle proves it uniform to the compiler.
  if (warp < CONSUMER_WARPS)
    consume(p, shared, work, warp);
  else if (elect_one())
    produce(p, shared, work);
}
