#include "ops/math/scalar.h"

tn_status tn_node_type(const tn_node *node, const char *name, tn_type fallback, tn_type *out_type) {
  int64_t number = tn_node_int(node, name, 0);
  *out_type = number ? (tn_type)tn_clamp(number, 0, INT32_MAX) : fallback;
  return tn_type_check(*out_type);
}

tn_status tn_infer_broadcast_inputs(tn_infer *in) {
  for (int i = 1; i < in->node->input_count; i++) {
    const tn_info *other = tn_infer_input(in, i);
    if (other && !tn_infer_broadcast(in, in->out, other))
      return tn_error(TN_INVALID_FORMAT, "inputs %s and %s do not broadcast",
                      tn_infer_phrase(in, 0).text, tn_infer_phrase(in, i).text);
  }
  return NULL;
}

tn_status tn_infer_elementwise(tn_infer *in) {
  for (int i = 1; i < in->node->input_count; i++) TN_TRY(tn_infer_check_type(in, i));
  TN_TRY(tn_infer_broadcast_inputs(in));
  return tn_carry_elementwise(in);
}
