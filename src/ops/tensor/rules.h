// What this family's shape rules share.
#pragma once

#include "ops/infer.h"

// Longer than tn_shape_size lets any axis be, and short enough that sums of a few cannot overflow.
#define TN_LONGEST_AXIS (INT64_C(1) << 57)

// For an operator that only moves elements or writes zeros, once its shape and parameters are set:
// carries the elements of small integer tensors to the output, since exporters build shapes with
// such operators. `moved` has a bit for each input whose elements may end up there.
tn_status tn_carry_moved(tn_infer *in, unsigned moved);

// A list of integers that may be longer than a tn_ints.
typedef struct {
  int64_t count;  // -1 if it is dynamic.
  const int64_t *attribute;
  const tn_info *input;
} tn_long_list;

// From the attribute `name` if there is one, or else from an input, which must then be there.
tn_status tn_infer_long_list(const tn_infer *in, const char *name, int input,
                             tn_long_list *out_list);
// A new term if it is not known yet.
tn_dim tn_long_list_item(tn_infer *in, const tn_long_list *list, int64_t index);

// That the input is a vector of indices, with one for each position along an axis of the first.
tn_status tn_infer_check_per_batch(const tn_infer *in, int index, int batch_axis);
