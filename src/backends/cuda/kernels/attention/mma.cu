// FusedAttention on the tensor cores, at any length, with no scores in memory. A block takes some
// queries of one head, and walks the keys in chunks through two buffers.
//   X_TYPE              of the queries, keys and values; float32 is multiplied as TF32
//   DEPTH, VALUE_DEPTH  of a head
//   QUERY_WARPS         warps that take different queries
//   SLABS               sixteens of queries for each; 2 halves the reads of shared memory
//   KEY_WARPS           warps that share queries and split each chunk. With 1, a block may take
//                       item after item
//   KEYS                that a warp takes from each chunk
//   MIN_BLOCKS          caps the registers so that this many blocks fit on a multiprocessor
//   MASKS               a type of masks.cuh
//   OUT_TYPE, OUT_IS_ALIGNED

constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, CHUNK = KEYS * KEY_WARPS;
constexpr int WARP_QUERIES = 16 * SLABS, QUERIES = QUERY_WARPS * WARP_QUERIES;
constexpr int VALUE_COLUMNS = (VALUE_DEPTH + 15) / 16 * 16;

// Each of these builds on those above it.
// clang-format off
#include "backends/cuda/kernels/stage.cuh"
#include "backends/cuda/kernels/attention/items.cuh"
#include "backends/cuda/kernels/attention/softmax.cuh"
#include "backends/cuda/kernels/attention/fetcher.cuh"
#include "backends/cuda/kernels/attention/attender.cuh"
#include "backends/cuda/kernels/attention/store.cuh"
// clang-format on

// A warp's part of a chunk. A short one is taken in sixteens.
DEVICE void attend(Attender &me, const Masks &masks, const char *chunk, int first, Corner at,
                   int present) {
  const char *keys = chunk + KeyRows::at(first, 0),
             *values = chunk + VALUES_AT + ValueRows::at(first, 0);
  if (KEYS == 16 || present > KEYS - 16) return me.step<KEYS>(keys, values, masks, at, present);
  ROLLED for (int i = 0; i < present; i += 16) {
    me.step<16>(keys + KeyRows::at(i, 0), values + ValueRows::at(i, 0), masks,
                {at.query, at.key + i, i}, present - i);
  }
}

KERNEL(THREADS, MIN_BLOCKS) attention(PARAMS Params p) {
  allow_next_kernel();
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // The shuffle proves it uniform.
  int key_warp = warp % KEY_WARPS, first_key = key_warp * KEYS,
      row = warp / KEY_WARPS * WARP_QUERIES;
  Fetcher fetcher;
  fetcher.begin_item(p);
  ROLLED for (int index = blockIdx.x, key_buffer = 0, query_buffer = 0; index < p.items;
              index += gridDim.x, query_buffer ^= 1) {
    Item item(p, index);
    Masks masks(p, item.head, FIRST_MASK);
    Output out(p, item);
    Attender me(p);
    int query = item.first_query + row, end = item.keys_for(p, query, WARP_QUERIES);
    if (KEY_WARPS > 1 || index == blockIdx.x) {
      await_previous_kernel();
      fetcher.copy_queries();
      fetcher.copy_chunk();
    }
    // Not at the top of the loop: ptxas would move its loads behind the wait there.
    masks.fetch(first_key);
    int key = first_key;
    ROLLED do {
      await_staged_chunks();  // Which also shows that the other buffers are free.
      fetcher.next(p);
      if (key < end) {
        if (key < CHUNK)
          me.load_queries(fetcher.buffer(query_buffer) + QUERIES_AT + KeyRows::at(row, 0));
        attend(me, masks, fetcher.buffer(key_buffer), first_key, {query, key, 0}, end - key);
      }
      key += CHUNK, key_buffer ^= 1;
      if (key < end) masks.fetch(key);
    }
    while (key - first_key < item.keys);
    if (KEY_WARPS > 1) return merge_and_store(out, me, (float *)fetcher.memory, row, key_warp);
    store_alone(out, me, row);
  }
}
