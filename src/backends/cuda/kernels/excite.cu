// Squeeze-and-excite. The first layer is linear, so each block of a group pools its own share and
// makes a partial hidden vector of that. Then each adds them all up, and computes some of the
// gates. All weights are in shared memory before the previous kernel ends.
//   BLOCKS   in a group, as a cluster if there are several; 0: any number, in two launches
#include "backends/cuda/kernels/excite.h"
#include "backends/cuda/kernels/pooling.cuh"

typedef tn_excite_launch Params;

template <typename T = float>
DEVICE T *shared_at(u32 chunk) {
  return (T *)(block_memory() + chunk * TN_CHUNK_BYTES);
}

DEVICE void stage_panel(const tn_panel &panel, u32 first_row, u32 first_chunk) {
  ROLLED for (u32 n = threadIdx.x; n < panel.chunks; n += blockDim.x) {
    Split at = divide(n, panel.width);
    u32 row = first_row + at.quotient, chunk = first_chunk + at.remainder;
    bool exists = row < panel.from_rows && chunk < panel.from_pitch;
    stage_chunk(shared_at<char>(panel.to + at.quotient * panel.to_pitch + at.remainder),
                (const uint4 *)panel.from + (exists ? row * panel.from_pitch + chunk : 0), exists);
  }
}

// For each image, the products of the panel's rows with that image's vector.
template <typename Finish>
DEVICE void multiply(const tn_sums &sums, const tn_panel &panel, const float *vectors,
                     Finish finish) {
  auto term = [&](u32 image, u32 row, u32 octet) {
    float weights[8], v[8], even = 0, odd = 0;
    load_octet<X_TYPE>(shared_at(panel.to + row * panel.to_pitch), octet * TN_OCTET, weights);
    load_octet<TN_FLOAT32>(vectors, (image * sums.terms + octet) * TN_OCTET, v);
    UNROLL for (int i = 0; i < 8; i += 2) even += weights[i] * v[i],
        odd += weights[i + 1] * v[i + 1];
    return even + odd;
  };
  for_each_sum(sums, term, finish);
}

DEVICE void stage_squeeze(const Params &p, const Share &share) {
  stage_panel(p.squeeze, 0, share.channel / TN_OCTET * (OCTET_WORDS / 4));
}

DEVICE u32 first_gate(const Params &p, const Share &share) {
  return share.rank * p.gates.per_image.divisor;
}

DEVICE void stage_excite(const Params &p, const Share &share) {
  stage_panel(p.excite, first_gate(p, share), 0);
  stage_panel(p.hidden_biases, 0, 0);
  stage_panel(p.gate_biases, 0, first_gate(p, share) / 4);
}

DEVICE void squeeze_share(const Params &p, const Share &share, float *partials) {
  const tn_pooling &pooling = p.pooling;
  float *means = shared_at(p.means_at), scale = 1.0f / pooling.pixels;
  pool_share(pooling, share, shared_at(0), [&](u32 image, u32 channel, float total) {
    means[image * pooling.totals.per_image.divisor + channel] =
        share.channel + channel < pooling.channels ? total * scale : 0;
  });
  __syncthreads();
  multiply(p.partials, p.squeeze, means, [&](u32 image, u32 unit, float sum) {
    partials[image * p.partials.per_image.divisor + unit] = sum;
  });
}

DEVICE void excite_share(const Params &p, const Share &share) {
  const float *inbox = shared_at(p.inbox_at);
  float *hidden = shared_at(p.hidden_at);
  u32 length = p.hidden.per_image.divisor;
  for_each_sum(
      p.hidden,
      [&](u32 image, u32 unit, u32 rank) {
        return inbox[rank * p.hidden.count + image * length + unit];
      },
      [&](u32 image, u32 unit, float sum) {
        sum = tn_activate(&p.functions.hidden, sum + shared_at(p.hidden_biases.to)[unit]);
        hidden[image * length + unit] = unit < p.units ? sum : 0;
      });
  __syncthreads();
  multiply(p.gates, p.excite, hidden, [&](u32 image, u32 gate, float sum) {
    float v[] = {tn_activate(&p.functions.gate, sum + shared_at(p.gate_biases.to)[gate])};
    finish(p.epilogue, share.image + image, first_gate(p, share) + gate, v);
  });
}

#if BLOCKS == 0

// The workspace is [group][rank][image][hidden].
POOL_KERNEL squeeze(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  stage_squeeze(p, share);
  squeeze_share(p, share, p.workspace + blockIdx.x * p.hidden.count);
}

POOL_KERNEL excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  stage_excite(p, share);
  u32 chunks = p.hidden.terms * p.hidden.count / 4;
  await_previous_kernel();
  for (u32 n = threadIdx.x; n < chunks; n += blockDim.x)
    stage_chunk(shared_at<char>(p.inbox_at + n), (uint4 *)p.workspace + share.group * chunks + n);
  await_staged_chunks();
  excite_share(p, share);
}

#elif BLOCKS == 1

POOL_KERNEL excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  stage_squeeze(p, share);
  stage_excite(p, share);
  squeeze_share(p, share, shared_at(p.inbox_at));
  __syncthreads();
  excite_share(p, share);
}

#else

#include "backends/cuda/kernels/hopper/barrier.cuh"

DEVICE u32 address_of(u32 chunk) { return (u32)__cvta_generic_to_shared(shared_at(chunk)); }

// Each inbox's barrier counts the bytes, so this is one hop, and a block stays until it has all.
DEVICE void exchange_partials(const Params &p, u32 rank) {
  u32 chunks = p.hidden.count / 4, peer = threadIdx.x / 32 % BLOCKS;
  u32 to = in_block(address_of(p.inbox_at + rank * chunks), peer);
  u32 barrier = in_block(address_of(p.barrier_at), peer);
  ROLLED for (u32 n = threadIdx.x / (32 * BLOCKS) * 32 + threadIdx.x % 32; n < chunks;
              n += blockDim.x / BLOCKS) {
    float4 v = *shared_at<float4>(p.partials_at + n);
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, "
        "[%5];" ::"r"(to + n * TN_CHUNK_BYTES),
        "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w), "r"(barrier)
        : "memory");
  }
  barrier_wait(address_of(p.barrier_at), 0);
}

// A block has a multiple of BLOCKS warps.
POOL_KERNEL __cluster_dims__(BLOCKS, 1, 1) excite(PARAMS Params p) {
  allow_next_kernel();
  Share share(p.pooling);
  if (!threadIdx.x) {
    barrier_init(address_of(p.barrier_at), 1);
    barrier_expect(address_of(p.barrier_at), BLOCKS * p.hidden.count * sizeof(float));
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  stage_squeeze(p, share);
  stage_excite(p, share);
  __syncwarp();
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  squeeze_share(p, share, shared_at(p.partials_at));
  __syncthreads();
  exchange_partials(p, share.rank);
  excite_share(p, share);
}

#endif
