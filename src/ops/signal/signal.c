#include "ops/signal/signal.h"

tn_status tn_signal_integer(tn_infer *in, int index, const char *role, int64_t least,
                            tn_dim *value) {
  tn_ints given;
  TN_TRY(tn_infer_ints(in, NULL, index, &given));
  if (!given.given) return NULL;
  if (given.count != 1)
    return tn_error(TN_INVALID_FORMAT, "%s must be one integer, but is %s", role,
                    tn_infer_phrase(in, index).text);
  *value = given.items[0];
  if (!tn_dim_known(*value) || value->value >= least) return NULL;
  return tn_error(TN_INVALID_FORMAT, "%s is %" PRId64 ", but must be at least %" PRId64, role,
                  value->value, least);
}

tn_status tn_signal_check_parts(const tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0);
  tn_dim parts = x->dims[x->rank - 1];
  if (!tn_dim_known(parts) || parts.value == 1 || parts.value == 2) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "the last axis of input %s must have size 1 (real) or 2 (complex)",
                  tn_infer_phrase(in, 0).text);
}

tn_dim tn_signal_bins(tn_infer *in, tn_dim length) {
  return tn_dim_add(in->algebra, tn_dim_div(in->algebra, length, tn_dim_of(2)), tn_dim_of(1));
}
