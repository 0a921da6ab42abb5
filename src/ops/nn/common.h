// What the shape rules and the expansions of this family share.
#pragma once

#include "ops/emit.h"
#include "ops/reduce/row.h"

// The type in which sums and statistics of a real type are computed.
static inline tn_type tn_wide_type(tn_type type) { return type == TN_FLOAT64 ? type : TN_FLOAT32; }

static inline tn_value *tn_emit_wide(tn_rewriter *rw, tn_value *x) {
  return tn_emit_cast(rw, x, tn_wide_type(x->info.type));
}

// That an input, if present, broadcasts to `shape` without widening it.
tn_status tn_infer_check_fits(const tn_infer *in, int index, const tn_info *shape);
// That an input, if present, is a vector with an entry for each `unit` of the first input.
tn_status tn_infer_check_vector(const tn_infer *in, int index, tn_dim length, const char *unit);
// Divides an axis of an input into as many equal parts as `attribute` says, and gives their size.
tn_status tn_infer_split(tn_infer *in, int index, int axis, const char *attribute,
                         tn_dim *out_size);
