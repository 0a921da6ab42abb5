#include "plan/channelwise.h"

bool tn_pool_of_site(const tn_site *site, tn_pool_kind *out_kind) {
  const tn_op *op = site->node->op;
  out_kind->is_max = op == &tn_op_max_pool || op == &tn_op_global_max_pool;
  out_kind->is_global = op == &tn_op_global_average_pool || op == &tn_op_global_max_pool;
  if (!out_kind->is_max && !out_kind->is_global && op != &tn_op_average_pool) return false;
  const tn_value *x = tn_node_input(site->node, 0);
  return x->info.rank <= 4 && tn_type_in(tn_site_format(site, x)->type, TN_FAST_TYPES) &&
         tn_schedule_has_rows(site->schedule, x,
                              tn_format_with_innermost(0, &x->info, 1, false).order);
}

size_t tn_depthwise_bytes(const tn_product *product, int64_t row_length) {
  return (size_t)((1 + tn_product_taps(product)) * row_length) * sizeof(float);
}

void tn_depthwise_pack(const tn_product *product, int64_t row_length, float *packed) {
  for (int64_t channel = 0; channel < product->groups; channel++) {
    packed[channel] = tn_product_bias(product, channel);
    for (int64_t tap = 0; tap < tn_product_taps(product); tap++)
      tn_product_weights(product, channel, tap, 0, 1, &packed[(1 + tap) * row_length + channel]);
  }
}
