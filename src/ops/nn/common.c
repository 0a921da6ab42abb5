#include "ops/nn/common.h"

tn_status tn_infer_check_fits(const tn_infer *in, int index, const tn_info *shape) {
  const tn_info *input = tn_infer_input(in, index);
  if (!input) return NULL;
  bool fits = input->rank <= shape->rank;
  for (int axis = 0; fits && axis < shape->rank; axis++) {
    tn_dim dim = tn_info_aligned_dim(input, shape->rank, axis), size = shape->dims[axis];
    fits = !tn_dim_known(dim) || dim.value == 1 || !tn_dim_differ(dim, size);
  }
  if (fits) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s does not broadcast to the shape %s",
                  tn_infer_phrase(in, index).text, tn_info_phrase(shape).text);
}

tn_status tn_infer_check_vector(const tn_infer *in, int index, tn_dim length, const char *unit) {
  const tn_info *vector = tn_infer_input(in, index);
  if (!vector || (vector->rank == 1 && !tn_dim_differ(vector->dims[0], length))) return NULL;
  return tn_error(TN_INVALID_FORMAT, "%s must have one entry for each %s of input %s",
                  tn_infer_phrase(in, index).text, unit, tn_infer_phrase(in, 0).text);
}

tn_status tn_infer_split(tn_infer *in, int index, int axis, const char *attribute,
                         tn_dim *out_size) {
  tn_dim whole = tn_infer_input(in, index)->dims[axis];
  int64_t parts = tn_node_int(in->node, attribute, 0);
  *out_size = whole;
  if (parts < 1 || (tn_dim_known(whole) && whole.value % parts))
    return tn_error(TN_INVALID_FORMAT,
                    "%s is %" PRId64 ", but must be positive and divide axis %d of input %s",
                    attribute, parts, axis, tn_infer_phrase(in, index).text);
  *out_size = tn_dim_div(in->algebra, whole, tn_dim_of(parts));
  return NULL;
}
