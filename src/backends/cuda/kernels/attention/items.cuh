// How the work is cut up, and how its tokens reach shared memory.
#pragma once

typedef tn_attention_launch Params;

enum { QUERY_INPUT, KEY_INPUT, VALUE_INPUT, FIRST_MASK };

constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, ELEMENT_BYTES = X_TYPE == TN_FLOAT16 ? 2 : 4;
constexpr int WARP_QUERIES = 16 * SLABS, QUERIES = QUERY_WARPS * WARP_QUERIES;
constexpr int CHUNK = KEYS * KEY_WARPS;

// Keeps the arithmetic that makes it ahead of the wait for the previous kernel.
DEVICE void pin(u32 &x) { asm volatile("" : "+r"(x)); }

DEVICE u32 matrix_start(const tn_head_access &tensor, u32 head) {
  Split stretch = divide(head, tensor.span);
  u32 start = tensor.start + divide(stretch.remainder, tensor.repeats).quotient * tensor.step;
  UNROLL for (int i = 0; i < TN_HEAD_AXES; i++) {
    stretch = divide(stretch.quotient, tensor.sizes[i]);
    start += stretch.remainder * tensor.strides[i];
  }
  pin(start);
  return start;
}

// Tokens in shared memory, padded with zeros to sixteens of elements. An odd number of chunks lies
// between two, which spreads a column over all the banks.
template <int ELEMENTS>
struct TokenRows {
  static constexpr int GIVEN = ELEMENTS * ELEMENT_BYTES / TN_CHUNK_BYTES;
  static constexpr int CHUNKS = (ELEMENTS + 15) / 16 * ELEMENT_BYTES;
  static constexpr int ROW_THREADS = CHUNKS > 16 ? 32 : CHUNKS > 8 ? 16 : CHUNKS > 4 ? 8 : 4;

  static constexpr __device__ int at(int row, int chunk) {
    return (row * (CHUNKS + 1) + chunk) * TN_CHUNK_BYTES;
  }

  // Zeros follow the `count` rows that exist: a weight of 0 would not cancel a stray NaN.
  template <int ROWS>
  static __device__ __forceinline__ void stage(char *to, const tn_head_access &input, u32 start,
                                               int count) {
    constexpr int STEP = THREADS / ROW_THREADS;
    int row = threadIdx.x / ROW_THREADS, chunk = threadIdx.x % ROW_THREADS;
    u32 pitch = input.token_stride * ELEMENT_BYTES;
    const char *from =
        input.data + (u64)start * ELEMENT_BYTES + (row * pitch + chunk * TN_CHUNK_BYTES);
    if (ROW_THREADS > CHUNKS && chunk >= CHUNKS) return;
    if (GIVEN < CHUNKS && chunk >= GIVEN) count = 0;
    UNROLL for (int first = 0; first < ROWS; first += STEP) {
      if (first + STEP <= ROWS || first + row < ROWS)
        stage_chunk(to + at(first + row, chunk), from + (u64)first * pitch, first + row < count);
    }
  }
};

typedef TokenRows<DEPTH> KeyRows;  // The queries' too.
typedef TokenRows<VALUE_DEPTH> ValueRows;

// Shared memory is a chunk of keys and values, an item's queries, and then both again as far as a
// launch needs them. attention.c mirrors this.
constexpr int VALUES_AT = KeyRows::at(CHUNK, 0), QUERIES_AT = VALUES_AT + ValueRows::at(CHUNK, 0);

DEVICE char *buffer(int which) {
  return block_memory() + which * (QUERIES_AT + KeyRows::at(QUERIES, 0));
}

// Some queries of one head.
struct Item {
  u32 head;
  int first_query, keys;

  __device__ Item(const Params &p, int index) {
    Split at = divide(p.reverse ? p.items - 1 - index : index, p.tiles);
    head = at.quotient;
    first_query = at.remainder * QUERIES;
    keys = p.skips_future ? min(p.keys, first_query + QUERIES) : p.keys;
  }
};

// Runs one chunk ahead of the arithmetic, into the block's next item too.
struct Fetcher {
  int index = blockIdx.x, key = 0, keys, queries, key_buffer = 0, query_buffer = 0;
  u32 starts[FIRST_MASK];

  __device__ __forceinline__ void begin_item(const Params &p) {
    Item item(p, index);
    keys = item.keys, queries = p.queries - item.first_query;
    UNROLL for (int i = 0; i < FIRST_MASK; i++) starts[i] = matrix_start(p.inputs[i], item.head);
    starts[QUERY_INPUT] += item.first_query * p.inputs[QUERY_INPUT].token_stride;
  }

  __device__ __forceinline__ void next(const Params &p) {
    if (key >= keys) {
      if (KEY_WARPS > 1 || (index += gridDim.x) >= p.items) return;
      key = 0, query_buffer ^= 1;
      begin_item(p);
    }
    const tn_head_access &k = p.inputs[KEY_INPUT], &v = p.inputs[VALUE_INPUT];
    if (!key)
      KeyRows::stage<QUERIES>(buffer(query_buffer) + QUERIES_AT, p.inputs[QUERY_INPUT],
                              starts[QUERY_INPUT], queries);
    KeyRows::stage<CHUNK>(buffer(key_buffer), k, starts[KEY_INPUT] + key * k.token_stride,
                          keys - key);
    ValueRows::stage<CHUNK>(buffer(key_buffer) + VALUES_AT, v,
                            starts[VALUE_INPUT] + key * v.token_stride, keys - key);
    key += CHUNK, key_buffer ^= 1;
  }
};
