// The arguments of excite.cu.
#pragma once

#include "backends/cuda/kernels/pooling.h"

// The rows of a matrix that a block copies into shared memory, or a stretch of each. In chunks.
typedef struct {
  const char *from;
  uint32_t from_rows, from_pitch;  // Zeros stand for what lies beyond these.
  tn_divisor width;
  uint32_t chunks, to, to_pitch;
} tn_panel;

// The panels are of [hidden][channels] and [channels][hidden], with both padded to whole octets.
// The values of `hidden` are a block's inbox: all the partials, as [rank][image][hidden].
typedef struct {
  tn_pooling pooling;
  tn_panel squeeze, excite, hidden_biases, gate_biases;
  tn_sums partials, hidden, gates;
  uint32_t barrier;  // In shared memory.
  uint32_t units;    // The hidden ones, without padding.
  float *workspace;  // An inbox for each group.
  tn_epilogue epilogue;
} tn_excite_launch;
