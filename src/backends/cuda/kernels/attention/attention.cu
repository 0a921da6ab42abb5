// FusedAttention on the tensor cores, at any length, with no scores in memory. A block takes some
// queries of one head, and walks the keys in chunks through two buffers.
//   X_TYPE              of the queries, keys and values; float32 is multiplied as TF32
//   DEPTH, VALUE_DEPTH  of a head
//   SLABS               sixteens of queries for each warp; 2 halves the reads of shared memory
//   KEYS                that a warp takes from each chunk
//   MIN_BLOCKS          caps the registers so that this many of the largest blocks fit
//   MASKS               a type of masks.cuh
#include "backends/cuda/kernels/attention/params.h"
#include "backends/cuda/kernels/stage.cuh"

typedef tn_attention_launch Params;

constexpr int ELEMENT_BYTES = X_TYPE == TN_FLOAT16 ? 2 : 4, WARP_QUERIES = 16 * SLABS;
constexpr int VALUE_COLUMNS = (VALUE_DEPTH + 15) / 16 * 16;
constexpr int PARTIAL_FLOATS = VALUE_COLUMNS + TN_PARTIAL_EXTRA;

// Tokens in shared memory, padded with zeros to sixteens of elements. An odd number of chunks lies
// between two, which spreads a column over all the banks. attention.c mirrors this.
template <int ELEMENTS>
struct TokenRows {
  static constexpr int GIVEN = ELEMENTS * ELEMENT_BYTES / TN_CHUNK_BYTES;
  static constexpr int CHUNKS = (ELEMENTS + 15) / 16 * ELEMENT_BYTES;

  static constexpr __device__ int at(int row, int chunk) {
    return (row * (CHUNKS + 1) + chunk) * TN_CHUNK_BYTES;
  }

  // Zeros follow the `count` rows up to a multiple: a weight of 0 would not cancel a stray NaN.
  static __device__ __forceinline__ void stage(char *to, const tn_head_access &input, u32 start,
                                               int count, int multiple) {
    const char *from = input.data + (u64)start * ELEMENT_BYTES;
    u32 end = (count + multiple - 1) / multiple * multiple * CHUNKS;
    ROLLED for (u32 i = threadIdx.x; i < end; i += blockDim.x) {
      u32 row = i / CHUNKS, chunk = i % CHUNKS;
      bool exists = row < count && (GIVEN == CHUNKS || chunk < GIVEN);
      u32 offset = row * input.token_stride * ELEMENT_BYTES + chunk * TN_CHUNK_BYTES;
      stage_chunk(to + (i + row) * TN_CHUNK_BYTES, from + (exists ? offset : 0), exists);
    }
  }
};

typedef TokenRows<DEPTH> KeyRows;  // The queries' too.
typedef TokenRows<VALUE_DEPTH> ValueRows;

// Each of these builds on what is above it.
// clang-format off
#include "backends/cuda/kernels/attention/masks.cuh"
typedef MASKS Masks;
#include "backends/cuda/kernels/attention/attender.cuh"
// clang-format on

// A block's share. Shared memory has its queries, and then the two buffers of keys and values.
struct Item {
  u32 head, starts[FIRST_MASK];
  int first_query, room, queries;  // Those that the block has room for, and those that exist.
  int keys, chunk;

  __device__ Item(const Params &p) {
    Split at = divide(p.reverse ? gridDim.x - 1 - blockIdx.x : blockIdx.x, p.tiles);
    head = at.quotient;
    room = p.query_warps * WARP_QUERIES;
    first_query = at.remainder * room;
    queries = min(room, p.queries - first_query);
    keys = p.skips_future ? min(p.keys, first_query + queries) : p.keys;
    chunk = KEYS << p.key_warp_bits;
    UNROLL for (int i = 0; i < FIRST_MASK; i++) starts[i] = matrix_start(p.inputs[i], head);
    // Keeps this arithmetic ahead of the wait for the previous kernel, off the critical path.
    asm volatile("" : "+r"(starts[QUERIES]), "+r"(starts[KEYS_INPUT]), "+r"(starts[VALUES]));
  }

  __device__ char *keys_in(int buffer) const {
    return block_memory() + KeyRows::at(room + buffer * chunk, 0) +
           ValueRows::at(buffer * chunk, 0);
  }
  __device__ char *values_in(int buffer) const { return keys_in(buffer) + KeyRows::at(chunk, 0); }

  __device__ u32 start_of(const Params &p, int input, int token) const {
    return starts[input] + token * p.inputs[input].token_stride;
  }

  __device__ __forceinline__ void stage_chunk_at(const Params &p, int key, int buffer) const {
    int count = min(chunk, keys - key);
    KeyRows::stage(keys_in(buffer), p.inputs[KEYS_INPUT], start_of(p, KEYS_INPUT, key), count, 16);
    ValueRows::stage(values_in(buffer), p.inputs[VALUES], start_of(p, VALUES, key), count, 16);
  }
};

DEVICE float *partial_row(const Item &item, int key_warp, int query) {
  return (float *)block_memory() + (key_warp * item.room + query) * PARTIAL_FLOATS;
}

// Joins the warps that had the same queries, in a fixed order.
DEVICE void merge_and_store(const Params &p, const Item &item) {
  constexpr int OCTETS = VALUE_DEPTH / TN_OCTET;
  int key_warps = 1 << p.key_warp_bits;
  ROLLED for (int i = threadIdx.x; i < item.queries * OCTETS; i += blockDim.x) {
    int query = (u32)i / OCTETS, column = (u32)i % OCTETS * TN_OCTET;
    float top = partial_row(item, 0, query)[VALUE_COLUMNS], total = 0, sums[8] = {}, part[8];
    ROLLED for (int warp = 1; warp < key_warps; warp++) {
      top = fmaxf(top, partial_row(item, warp, query)[VALUE_COLUMNS]);
    }
    ROLLED for (int warp = 0; warp < key_warps; warp++) {
      const float *row = partial_row(item, warp, query);
      float weight = power_of_two((row[VALUE_COLUMNS] - top) * to_exponent(p));
      total += weight * row[VALUE_COLUMNS + 1];
      load_octet<TN_FLOAT32>(row, column, part);
      UNROLL for (int j = 0; j < 8; j++) sums[j] += weight * part[j];
    }
    float factor = p.or_zero && total == 0 ? 1 : __fdividef(1, total);
    UNROLL for (int j = 0; j < 8; j++) sums[j] *= factor;
    finish(p.epilogue, item.head * p.queries + item.first_query + query, column, sums);
  }
}

KERNEL(32 * TN_ATTENTION_WARPS, MIN_BLOCKS) attention(PARAMS Params p) {
  allow_next_kernel();
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // The shuffle proves it uniform.
  int key_warp = warp & ((1 << p.key_warp_bits) - 1), first_key = key_warp * KEYS;
  int row = (warp >> p.key_warp_bits) * WARP_QUERIES;
  Item item(p);
  Masks masks(p, item.head, FIRST_MASK);
  Attender me(p);
  int query = item.first_query + row;
  int end = row >= item.queries ? 0
            : p.skips_future    ? min(item.keys, query + WARP_QUERIES)
                                : item.keys;

  await_previous_kernel();
  KeyRows::stage(block_memory(), p.inputs[QUERIES], item.start_of(p, QUERIES, item.first_query),
                 item.queries, WARP_QUERIES);
  item.stage_chunk_at(p, 0, 0);
  ROLLED for (int key = 0, buffer = 0; key < item.keys; key += item.chunk, buffer ^= 1) {
    masks.fetch(key + first_key);
    await_staged_chunks();  // Which also shows that the other buffer is free.
    if (key + item.chunk < item.keys) item.stage_chunk_at(p, key + item.chunk, buffer ^ 1);
    int present = end - key - first_key;
    if (present <= 0) continue;
    if (!key) me.load_queries(block_memory() + KeyRows::at(row, 0));
    const char *keys = item.keys_in(buffer) + KeyRows::at(first_key, 0);
    const char *values = item.values_in(buffer) + ValueRows::at(first_key, 0);
    if (present > KEYS - 16) {
      me.step<KEYS>(keys, values, masks, {query, key + first_key, 0}, present);
      continue;
    }
    ROLLED for (int i = 0; i < present; i += 16) {
      me.step<16>(keys + KeyRows::at(i, 0), values + ValueRows::at(i, 0), masks,
                  {query, key + first_key + i, i}, present - i);
    }
  }
  __syncthreads();  // The partial results overwrite the buffers.
  me.post(partial_row(item, key_warp, row));
  __syncthreads();
  merge_and_store(p, item);
}
