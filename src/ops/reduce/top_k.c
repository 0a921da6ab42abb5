// TopK: a kernel finds the positions, and the values are gathered from them.
#include "ops/emit.h"
#include "ops/reduce/row.h"
#include "ops/reduce/top_k.kernel.h"

static tn_status top_positions_infer(tn_infer *in) {
  int axis;
  tn_ints counts;
  TN_TRY(tn_infer_own_axis(in, -1, &axis));
  TN_TRY(tn_infer_ints(in, NULL, 1, &counts));
  if (counts.count != 1)
    return tn_error(TN_INVALID_FORMAT, "input %s must hold one number, k",
                    tn_infer_phrase(in, 1).text);
  tn_dim k = counts.items[0], size = in->out->dims[axis];
  if (tn_dim_known(k) && (k.value < 0 || (tn_dim_known(size) && k.value > size.value)))
    return tn_error(TN_INVALID_FORMAT,
                    "k is %" PRId64 ", but must be from 0 to the size of axis %d of input %s",
                    k.value, axis, tn_infer_phrase(in, 0).text);
  *(tn_top_params *)in->params =
      (tn_top_params){1u << axis, tn_node_int(in->node, "largest", 1) != 0};
  in->out->type = TN_INT64;
  in->out->dims[axis] = k;
  return NULL;
}

const tn_op tn_op_top_positions = {
    .name = "TopPositions",
    .is_internal = true,
    .min_inputs = 2,
    .max_inputs = 2,
    .types = TN_NUMBERS,
    .attributes = "axis:i largest:i",
    .shape_inputs = 1 << 1,
    .infer = top_positions_infer,
    .rows = tn_whole_rows,
    TN_PARAMS(tn_top_params),
    TN_PORTABLE(tn_top_positions_kernel, "reduce/top_k.kernel.h"),
};

// sorted=0 leaves the order open, so the sorted one serves for it too.
static tn_status top_k_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0), *k = tn_node_input(node, 1);
  if (!k && !tn_node_attribute(node, "k")) return tn_error(TN_INVALID_FORMAT, "its k is missing");
  if (!k) k = TN_EMIT_INTS(rw, tn_node_int(node, "k", 0));
  int64_t axis = tn_node_int(node, "axis", -1), largest = tn_node_int(node, "largest", 1);
  results[1] = TN_EMIT_WITH(rw, "TopPositions",
                            TN_ATTRIBUTES(TN_INT("axis", axis), TN_INT("largest", largest)), x, k);
  results[0] =
      TN_EMIT_WITH(rw, "GatherElements", TN_ATTRIBUTES(TN_INT("axis", axis)), x, results[1]);
  return NULL;
}

#define TOP_K .name = "TopK", .max_outputs = 2, .types = TN_NUMBERS, .expand = top_k_expand

const tn_op tn_op_top_k_1 = {.min_inputs = 1, .max_inputs = 1, .attributes = "axis:i k:i", TOP_K};
const tn_op tn_op_top_k = {
    .since = 10,
    .min_inputs = 2,
    .max_inputs = 2,
    .attributes = "axis:i largest:i sorted:i",
    .shape_inputs = 1 << 1,
    TOP_K,
};
