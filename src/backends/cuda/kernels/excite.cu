// Squeeze-and-excite. The first layer is linear, so each block of a group pools its own share and
// makes a partial hidden vector of that. Then each adds them all up, and computes some of the
// gates. All weights are in shared memory before the previous kernel ends.
//   BLOCKS         in a group, as a cluster if there are several; 0: any number, in two launches
//   HIDDEN, GATE   the two activations
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/excite.h"
#include "backends/cuda/kernels/pooling.cuh"

typedef tn_excite_launch Params;

DEVICE void stage_panel(const tn_panel &panel, u32 first_row, u32 first_chunk) {
  ROLLED for (u32 n = threadIdx.x; n < panel.chunks; n += blockDim.x) {
    Split at = divide(n, panel.width);
    u32 row = first_row + at.quotient, chunk = first_chunk + at.remainder;
    u32 to = panel.to + at.quotient * panel.to_pitch + at.remainder;
    bool exists = row < panel.from_rows && chunk < panel.from_pitch;
    stage_chunk(block_memory() + to * TN_CHUNK_BYTES,
                (const uint4 *)panel.from + (exists ? row * panel.from_pitch + chunk : 0), exists);
  }
}

struct Squeeze {
  Walk walk;
  Seat seat;
  u32 channels;  // From the share's first to the image's last.

  __device__ Squeeze(const Params &p, const Share &share)
      : walk(p.pooling, share), seat(p.partials) {
    channels = now(max(p.pooling.channels, share.channel) - share.channel);
    stage_panel(p.squeeze, 0, share.channel / TN_OCTET * (OCTET_WORDS / 4));
  }

  // Calls send(seat, sum) for each element of the partial vectors.
  template <typename Send>
  __device__ void run(const Params &p, Send send) const {
    pool_share(p.pooling, walk, [&](const Seat &mean, float total) {
      *floats_at(mean.result) = mean.index < channels ? total * p.pooling.scale : 0;
    });
    __syncthreads();
    for_each_sum<true>(p.partials, seat, send);
  }
};

struct Excite {
  Seat unit_seat, gate_seat;
  u32 first_image, first_gate, unit_biases, gate_biases;

  __device__ Excite(const Params &p, const Share &share) : unit_seat(p.hidden), gate_seat(p.gates) {
    first_image = now(share.image), first_gate = now(share.rank * p.gates.per_image.divisor);
    unit_biases = now(shared_address(p.hidden_biases.to * TN_CHUNK_BYTES));
    gate_biases = now(shared_address(p.gate_biases.to * TN_CHUNK_BYTES));
    stage_panel(p.excite, first_gate, 0);
    stage_panel(p.hidden_biases, 0, 0);
    stage_panel(p.gate_biases, 0, first_gate / 4);
  }

  // Once the inbox is full.
  __device__ void run(const Params &p) const {
    for_each_sum<false>(p.hidden, unit_seat, [&](const Seat &seat, float sum) {
      sum = activate(HIDDEN, sum + floats_at(unit_biases)[seat.index]);
      *floats_at(seat.result) = seat.index < p.units ? sum : 0;
    });
    __syncthreads();
    for_each_sum<true>(p.gates, gate_seat, [&](const Seat &seat, float sum) {
      float v[] = {activate(GATE, sum + floats_at(gate_biases)[seat.index])};
      finish(p.epilogue, first_image + seat.image, first_gate + seat.index, v);
    });
  }
};

#if BLOCKS == 0

POOL_KERNEL squeeze(PARAMS Params p) {
  allow_next_kernel();
  float *partials = p.workspace + blockIdx.x * p.partials.count;
  Squeeze(p, Share(p.pooling)).run(p, [&](const Seat &seat, float sum) { partials[seat.n] = sum; });
}

POOL_KERNEL excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  u32 chunks = now(p.hidden.terms * p.hidden.count / 4), first = now(share.group * chunks);
  Excite excite(p, share);
  await_previous_kernel();
  ROLLED for (u32 n = threadIdx.x; n < chunks; n += blockDim.x)
      stage_chunk(block_memory() + p.hidden.values.start + n * TN_CHUNK_BYTES,
                  (const uint4 *)p.workspace + (first + n));
  await_staged_chunks();
  excite.run(p);
}

#elif BLOCKS == 1

POOL_KERNEL excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  Squeeze squeeze(p, share);
  Excite excite(p, share);
  squeeze.run(p, [](const Seat &seat, float sum) { *floats_at(seat.result) = sum; });
  __syncthreads();
  excite.run(p);
}

#else

#include "backends/cuda/kernels/hopper/barrier.cuh"

// A block writes its partials into every inbox, whose barrier counts the bytes. That is one hop,
// and no block ends while another may still write to it.
POOL_KERNEL __cluster_dims__(BLOCKS, 1, 1) excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  u32 barrier = now(shared_address(p.barrier)), bytes = p.partials.count * sizeof(float);
  u32 own_row = now(share.rank * bytes);
  if (!threadIdx.x) {
    barrier_init(barrier, 1);
    barrier_expect(barrier, BLOCKS * bytes);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  Squeeze squeeze(p, share);
  Excite excite(p, share);
  __syncwarp();
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  squeeze.run(p, [&](const Seat &seat, float sum) {
    UNROLL for (int peer = 0; peer < BLOCKS; peer++) asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];" ::"r"(
            in_block(seat.result + own_row, peer)),
        "f"(sum), "r"(in_block(barrier, peer)) : "memory");
  });
  barrier_wait(barrier, 0);
  excite.run(p);
}

#endif
