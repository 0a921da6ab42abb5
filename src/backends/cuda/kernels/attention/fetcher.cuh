// How an item's tokens reach shared memory, by each thread's own copies.
#pragma once

constexpr int ELEMENT_BYTES = X_TYPE == TN_FLOAT16 ? 2 : 4;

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

  // One thread's part in copying them.
  struct Copier {
    static constexpr int STEP = THREADS / ROW_THREADS;
    const int row = threadIdx.x / ROW_THREADS, chunk = threadIdx.x % ROW_THREADS;
    const char *from;
    u32 pitch;

    __device__ __forceinline__ void aim(const tn_head_access &input, u32 head, int token) {
      u32 start = matrix_start(input, head) + token * input.token_stride;
      pitch = input.token_stride * ELEMENT_BYTES;
      from = input.data + (u64)start * ELEMENT_BYTES + (row * pitch + chunk * TN_CHUNK_BYTES);
      asm volatile("" : "+l"(from));
    }

    // Zeros follow the `count` rows that exist: a weight of 0 would not cancel a stray NaN.
    template <int ROWS>
    __device__ __forceinline__ void copy(char *to, int count) {
      if (ROW_THREADS > CHUNKS && chunk >= CHUNKS) return;
      if (GIVEN < CHUNKS && chunk >= GIVEN) count = 0;
      UNROLL for (int first = 0; first < ROWS; first += STEP) {
        if (first + STEP <= ROWS || first + row < ROWS)
          stage_chunk(to + at(first + row, chunk), from + (u64)first * pitch, first + row < count);
      }
      from += ROWS * pitch;
    }
  };
};

typedef TokenRows<DEPTH> KeyRows;  // The queries' too.
typedef TokenRows<VALUE_DEPTH> ValueRows;

// Shared memory is a chunk of keys and values, an item's queries, and then both again as far as a
// launch needs them. tactics/attention/mma.c mirrors this.
constexpr int VALUES_AT = KeyRows::at(CHUNK, 0), QUERIES_AT = VALUES_AT + ValueRows::at(CHUNK, 0);

// Runs one chunk ahead of the arithmetic, into the block's next item too.
struct Fetcher {
  char *const memory = (char *)__cvta_shared_to_generic(shared_base());
  int index = blockIdx.x, key = 0, keys, queries, key_buffer = 0, query_buffer = 0;
  KeyRows::Copier query_copier, key_copier;
  ValueRows::Copier value_copier;

  __device__ char *buffer(int which) const {
    return memory + which * (QUERIES_AT + KeyRows::at(QUERIES, 0));
  }

  __device__ __forceinline__ void begin_item(const Params &p) {
    Item item(p, index);
    keys = item.keys, queries = p.queries - item.first_query;
    query_copier.aim(p.inputs[QUERY_INPUT], item.head, item.first_query);
    key_copier.aim(p.inputs[KEY_INPUT], item.head, 0);
    value_copier.aim(p.inputs[VALUE_INPUT], item.head, 0);
  }

  __device__ __forceinline__ void copy_queries() {
    query_copier.copy<QUERIES>(buffer(query_buffer) + QUERIES_AT, queries);
  }

  __device__ __forceinline__ void copy_chunk() {
    key_copier.copy<CHUNK>(buffer(key_buffer), keys - key);
    value_copier.copy<CHUNK>(buffer(key_buffer) + VALUES_AT, keys - key);
    key += CHUNK, key_buffer ^= 1;
  }

  __device__ __forceinline__ void next(const Params &p) {
    if (key >= keys) {
      if (KEY_WARPS > 1 || (index += gridDim.x) >= p.items) return;
      key = 0, query_buffer ^= 1;
      begin_item(p);
      copy_queries();
    }
    copy_chunk();
  }
};
