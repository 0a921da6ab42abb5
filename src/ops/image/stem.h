// The operator Stem: a convolution of a picture, and perhaps the max pool that follows it. It has
// the inputs and attributes of the Conv, and those of the MaxPool with "pool_" before their names.
#pragma once

#include "ops/emit.h"
#include "ops/image/stem.kernel.h"

// What a back end must cope with, if it has tensor cores and merges layers.
enum {
  TN_STEM_CHANNELS = 4,
  TN_STEM_TAPS = 128,
  TN_STEM_POOL_TAPS = 25,
  TN_STEM_REACH = 32,  // On each axis, from the first input that an output depends on to the last.
};

// Whether the windows are within those limits. `pool` may be NULL.
bool tn_stem_takes(const tn_window *conv, const tn_window *pool);

// Emits the Stem that does the work of a Conv, or of a Stem with no pool, and then of `pool` unless
// that is NULL.
tn_value *tn_emit_stem(tn_rewriter *rw, const tn_node *conv, const tn_node *pool);

bool tn_stem_has_pool(const tn_node *stem);
