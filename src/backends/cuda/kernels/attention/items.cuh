// How the work is cut up. The kernel defines QUERIES, which a block takes at a time.
#pragma once

#include "backends/cuda/kernels/attention/params.h"

typedef tn_attention_launch Params;

enum { QUERY_INPUT, KEY_INPUT, VALUE_INPUT, FIRST_MASK };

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

  // The keys that matter to `count` queries from `query` on.
  __device__ int keys_for(const Params &p, int query, int count) const {
    return query >= p.queries ? 0 : p.skips_future ? min(keys, query + count) : keys;
  }
};
