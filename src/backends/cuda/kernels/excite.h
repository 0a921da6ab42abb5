// The arguments of excite.cu.
#pragma once

#include "backends/cuda/kernels/pooling.h"
#include "ops/image/excite.kernel.h"

// The rows of a matrix that a block copies into shared memory, or a stretch of each. In chunks.
typedef struct {
  const char *from;
  uint32_t from_rows, from_pitch;  // Zeros stand for what lies beyond these.
  tn_divisor width;
  uint32_t chunks, to, to_pitch;
} tn_panel;

// The panels are of [hidden][channels] and [channels][hidden], with both padded to whole octets.
typedef struct {
  tn_pooling pooling;
  tn_panel squeeze, excite, hidden_biases, gate_biases;
  tn_sums partials, hidden, gates;
  // Where these lie in shared memory, in chunks: [image][channel of the slice], [image][hidden],
  // [rank][image][hidden] and [image][hidden] again.
  uint32_t means_at, partials_at, inbox_at, hidden_at;
  uint32_t barrier_at;
  uint32_t units;  // The hidden ones, without padding.
  float *workspace;
  tn_excite_params functions;
  tn_epilogue epilogue;
} tn_excite_launch;
