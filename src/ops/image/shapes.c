#include "ops/image/shapes.h"

tn_status tn_check_image(const tn_infer *in) {
  int axes = tn_infer_input(in, 0)->rank - 2;
  if (axes > TN_IMAGE_RANK - 2)
    return tn_error(TN_UNSUPPORTED, "input %s has %d spatial axes, but the limit is %d",
                    tn_infer_phrase(in, 0).text, axes, TN_IMAGE_RANK - 2);
  return tn_infer_check_rank(in, 0, 3, TN_IMAGE_RANK);
}

tn_status tn_read_bounded(const tn_node *node, const char *name, int64_t fallback, int64_t least,
                          int64_t most, int64_t *out_value) {
  *out_value = tn_node_int(node, name, fallback);
  if (*out_value >= least && *out_value <= most) return NULL;
  return tn_error(TN_INVALID_FORMAT, "%s is %" PRId64 ", which is not from %" PRId64 " to %" PRId64,
                  name, *out_value, least, most);
}
