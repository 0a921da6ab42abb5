#pragma once

#include "backends/cuda/kernels/params.h"

enum {
  TN_HEAD_AXES = 3,
  TN_HEAD_INPUTS = 6,
  TN_GROUP_TOKENS = 64,  // For wgmma: a warpgroup's queries, and the keys of a step.
  TN_PARTIAL_EXTRA = 8,  // Floats after a row of partial sums: its peak, its total, and padding.
};

// A tensor's tn_matrices, in elements. Strides are 0 along axes that broadcast.
typedef struct {
  char *data;
  tn_divisor span, repeats, sizes[TN_HEAD_AXES];  // From the innermost axis.
  uint32_t strides[TN_HEAD_AXES], start, step, token_stride, column_stride;
  float number;  // Of a mask.
} tn_head_access;

typedef struct {
  tn_head_access inputs[TN_HEAD_INPUTS], out;
  tn_divisor tiles;  // Of one head's queries. Each is an item of work.
  int items, queries, keys;
  int reverse;       // Start from the last head, which the previous step left in L2.
  int skips_future;  // The masks leave no weight to a key after its query.
  int or_zero;
  float scale;
} tn_attention_launch;

// A map's axes are the depth, the tokens, and where the head's matrix starts, in octets.
typedef struct {
  tn_tensor_map queries, keys, values, out;
  tn_attention_launch launch;
  int stages;  // Slots in the ring.
} tn_hopper_attention_launch;
