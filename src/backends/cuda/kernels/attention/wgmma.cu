// FusedAttention in float16 on Hopper (sm_90a). One thread brings tokens through the copy engine,
// and runs ahead into the block's next item. Each warpgroup takes 64 of an item's queries; with
// several on a multiprocessor, one's softmax overlaps another's products.
//   DEPTH, VALUE_DEPTH  of a head
//   QUERY_GROUPS        warpgroups that take different queries
//   KEY_GROUPS          warpgroups that share queries and take turns at the keys. Above 1, a block
//                       has one item, and each slot of the ring always serves the same warpgroup
//   MIN_BLOCKS          caps the registers so that this many blocks fit on a multiprocessor
//   MASKS               a type of masks.cuh
#include "backends/cuda/kernels/attention/params.h"

constexpr int KEYS = TN_GROUP_TOKENS, QUERIES = QUERY_GROUPS * TN_GROUP_TOKENS, SLABS = 1;
constexpr int QUERY_WARPS = 4 * QUERY_GROUPS, KEY_WARPS = KEY_GROUPS;
constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, VALUE_COLUMNS = (VALUE_DEPTH + 31) / 32 * 32;
constexpr int OUT_TYPE = TN_FLOAT16;
constexpr bool OUT_IS_ALIGNED = true, MERGES = KEY_GROUPS > 1;

// Each of these builds on those above it.
// clang-format off
#include "backends/cuda/kernels/swizzle.cuh"
#include "backends/cuda/kernels/hopper/barrier.cuh"
#include "backends/cuda/kernels/hopper/tma.cuh"
#include "backends/cuda/kernels/attention/items.cuh"
#include "backends/cuda/kernels/attention/softmax.cuh"
#include "backends/cuda/kernels/attention/group.cuh"
#include "backends/cuda/kernels/attention/store.cuh"
// clang-format on

typedef tn_hopper_attention_launch Launch;

constexpr int QUERY_SLOTS = MERGES ? 1 : 2, QUERY_BYTES = KEY_PANELS * QUERIES * ROW_BYTES;
constexpr int VALUES_AT = KEY_PANELS * PANEL_BYTES,
              STEP_BYTES = VALUES_AT + VALUE_PANELS * PANEL_BYTES;
constexpr int WARP_PANEL_BYTES = 16 * ROW_BYTES, WARP_BYTES = VALUE_PANELS * WARP_PANEL_BYTES;

// Slots of equal size, with a barrier that says that each is full, and one that it is free again.
template <int BYTES>
struct Queue {
  u32 first, barriers;
  int slots;
  Ring ring;

  __device__ u32 slot() const { return first + ring.slot * BYTES; }
  __device__ u32 full() const { return barriers + 16 * ring.slot; }
  __device__ u32 empty() const { return full() + 8; }
  __device__ void next() { ring.next(slots); }

  // For the producer. On the first lap the opposite parity passes at once.
  __device__ void claim() const {
    barrier_wait(empty(), ring.parity ^ 1);
    barrier_expect(full(), BYTES);
  }

  __device__ void await() const { barrier_wait(full(), ring.parity); }

  __device__ void release() {
    if (threadIdx.x % 32 == 0) barrier_arrive(empty());
    next();
  }
};

// tactics/attention/wgmma.c mirrors this.
struct Layout {
  u32 results;
  Queue<QUERY_BYTES> queries;
  Queue<STEP_BYTES> steps;

  __device__ Layout(int stages) : results(shared_base()) {
    constexpr int PARTIAL_BYTES = KEY_GROUPS * QUERIES * (VALUE_COLUMNS + TN_PARTIAL_EXTRA) * 4;
    queries.first = results + (MERGES ? 0 : QUERY_WARPS * WARP_BYTES), queries.slots = QUERY_SLOTS;
    steps.first = queries.first + QUERY_SLOTS * QUERY_BYTES, steps.slots = stages;
    queries.barriers = steps.first + stages * STEP_BYTES;
    if (MERGES) queries.barriers = max(queries.barriers, results + PARTIAL_BYTES);
    steps.barriers = queries.barriers + 16 * QUERY_SLOTS;
  }
};

DEVICE void produce(const Launch &launch, Layout &shared) {
  const Params &p = launch.launch;
  prefetch_map(launch.queries), prefetch_map(launch.keys);
  prefetch_map(launch.values);
  if (!MERGES) prefetch_map(launch.out);
  ROLLED for (int index = blockIdx.x; index < p.items; index += gridDim.x) {
    Item item(p, index);
    u32 starts[FIRST_MASK];
    UNROLL for (int i = 0; i < FIRST_MASK; i++) {
      starts[i] = matrix_start(p.inputs[i], item.head) / TN_OCTET;
    }
    shared.queries.claim();
    if (index == blockIdx.x) await_previous_kernel();
    UNROLL for (int i = 0; i < KEY_PANELS; i++) {
      load_box(shared.queries.slot() + i * QUERIES * ROW_BYTES, launch.queries, i * PANEL_WIDTH,
               item.first_query, starts[QUERY_INPUT], shared.queries.full());
    }
    shared.queries.next();
    ROLLED for (int key = 0; key < item.keys; key += KEYS, shared.steps.next()) {
      shared.steps.claim();
      UNROLL for (int i = 0; i < KEY_PANELS + VALUE_PANELS; i++) {
        bool is_key = i < KEY_PANELS;
        load_box(shared.steps.slot() + i * PANEL_BYTES, is_key ? launch.keys : launch.values,
                 (is_key ? i : i - KEY_PANELS) * PANEL_WIDTH, key,
                 starts[is_key ? KEY_INPUT : VALUE_INPUT], shared.steps.full());
      }
    }
  }
}

// Each warp has its own buffer and issues its own stores. The copy engine drops what lies outside.
DEVICE void store_staged(const Launch &launch, const Softmax &me, u32 buffer, u32 start,
                         int query) {
  float factors[] = {factor_for(me.p, me.whole_total(0, 0)),
                     factor_for(me.p, me.whole_total(0, 1))};
  await_stores<0>();
  __syncwarp();
  UNROLL for (int piece = 0; piece < PIECES; piece += 2) {
    u32 pairs[4];
    UNROLL for (int i = 0; i < 4; i++) {
      const float *pair = &me.sums[0][piece + i / 2][i % 2 * 2];
      pairs[i] = pack_pair(pair[0] * factors[i % 2], pair[1] * factors[i % 2]);
    }
    u32 to =
        buffer + piece / 8 * WARP_PANEL_BYTES + swizzled(me.lane % 16, piece % 8 + me.lane / 16);
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                 "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                 : "memory");
  }
  fence_for_copies();
  __syncwarp();
  if (!elect_one()) return;
  UNROLL for (int i = 0; i < VALUE_PANELS; i++) {
    store_box(launch.out, i * PANEL_WIDTH, query, start / TN_OCTET, buffer + i * WARP_PANEL_BYTES);
  }
}

DEVICE void consume(const Launch &launch, Layout &shared, int warp, int key_group) {
  const Params &p = launch.launch;
  int group_row = warp / 4 * TN_GROUP_TOKENS, index = blockIdx.x;
  shared.steps.ring.skip(key_group, launch.stages);
  ROLLED do {
    Item item(p, index);
    Masks masks(p, item.head, FIRST_MASK);
    Output out(p, item);
    Group me(p, shared.queries.slot() + group_row * ROW_BYTES);
    int query = item.first_query + 16 * warp;
    int end = item.keys_for(p, item.first_query + group_row, TN_GROUP_TOKENS);
    if (Masks::COUNT && index == blockIdx.x) await_previous_kernel();
    masks.fetch(key_group * KEYS);
    shared.queries.await();
    ROLLED for (int key = key_group * KEYS; key < item.keys; key += KEY_GROUPS * KEYS) {
      Masks now = masks;
      masks.fetch(key + KEY_GROUPS * KEYS);
      shared.steps.await();
      u32 keys = shared.steps.slot();
      me.attend(keys, keys + VALUES_AT, now, {query, key, 0}, end - key);
      shared.steps.release();
      UNROLL for (int i = 1; i < KEY_GROUPS; i++) shared.steps.next();
    }
    if (MERGES)
      return merge_and_store(out, me, (float *)__cvta_shared_to_generic(shared.results), 16 * warp,
                             key_group);
    shared.queries.release();
    if (query < p.queries)
      store_staged(launch, me, shared.results + warp * WARP_BYTES, out.head_start, query);
  }
  while ((index += gridDim.x) < p.items);
  // Shared memory must outlive the stores that read it.
  await_stores<0>();
}

KERNEL(THREADS + 32, MIN_BLOCKS) attention(PARAMS Launch launch) {
  allow_next_kernel();
  Layout shared(launch.stages);
  if (threadIdx.x < 2 * (QUERY_SLOTS + launch.stages))
    barrier_init(shared.queries.barriers + 8 * threadIdx.x, threadIdx.x % 2 ? QUERY_WARPS : 1);
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // The shuffle proves it uniform.
  if (warp < THREADS / 32)
    consume(launch, shared, MERGES ? warp % QUERY_WARPS : warp, MERGES ? warp / QUERY_WARPS : 0);
  else if (elect_one())
    produce(launch, shared);
}
