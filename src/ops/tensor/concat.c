#include "ops/emit.h"
#include "ops/tensor/concat.kernel.h"
#include "ops/tensor/rules.h"

// PyTorch lets a tensor of shape [0] be joined to one of any rank, and old exporters pass that on.
static bool is_placeholder(const tn_info *part, const tn_info *whole) {
  return whole->rank > 1 && part->rank == 1 && tn_dim_is(part->dims[0], 0);
}

static int first_kept(const tn_infer *in) {
  for (int i = 0; i < in->node->input_count; i++)
    if (tn_infer_input(in, i)->rank > 1) return i;
  return 0;
}

static tn_status concat_infer(tn_infer *in) {
  tn_axis_params *p = in->params;
  tn_info *out = in->out;
  int first = first_kept(in);
  memcpy(out->dims, tn_infer_input(in, first)->dims, sizeof out->dims);
  out->rank = tn_infer_input(in, first)->rank;
  if (!tn_node_attribute(in->node, "axis"))
    return tn_error(TN_INVALID_FORMAT, "its axis is missing");
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), out->rank, &p->axis));
  for (int i = 0; i < in->node->input_count; i++) {
    const tn_info *part = tn_infer_input(in, i);
    TN_TRY(tn_infer_check_type(in, i));
    if (i == first || is_placeholder(part, out)) continue;
    TN_TRY(tn_infer_check_rank(in, i, out->rank, out->rank));
    for (int axis = 0; axis < out->rank; axis++) {
      if (axis == p->axis)
        out->dims[axis] = tn_dim_add(in->algebra, out->dims[axis], part->dims[axis]);
      else if (tn_dim_differ(out->dims[axis], part->dims[axis]))
        return tn_error(
            TN_INVALID_FORMAT, "inputs %s and %s differ on axis %d, but are joined on %d",
            tn_infer_phrase(in, first).text, tn_infer_phrase(in, i).text, axis, p->axis);
      else if (tn_dim_known(part->dims[axis]))
        out->dims[axis] = part->dims[axis];
    }
  }
  return tn_carry_moved(in, ~0u);
}

// Leaves out placeholders. A kernel has room for only so many inputs, so more are joined in groups.
static tn_status concat_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value **inputs, *groups[TN_KERNEL_INPUTS];
  TN_TRY(TN_ALLOC(inputs, (size_t)node->input_count));
  int kept = 0, count = 0;
  for (int i = 0; i < node->input_count; i++)
    if (!is_placeholder(&tn_node_input(node, i)->info, &tn_node_output(node)->info))
      inputs[kept++] = tn_node_input(node, i);
  if (kept > TN_KERNEL_INPUTS) {
    int per_group = (int)tn_ceil_div(kept, TN_KERNEL_INPUTS);
    for (int first = 0; first < kept; first += per_group)
      groups[count++] =
          tn_emit_like(rw, node, NULL, inputs + first, (int)tn_min(per_group, kept - first));
    *results = tn_emit_like(rw, node, NULL, groups, count);
  } else if (kept < node->input_count) {
    *results = tn_emit_like(rw, node, NULL, inputs, kept);
  }
  tn_free(inputs);
  return NULL;
}

const tn_op tn_op_concat = {
    .name = "Concat",
    .min_inputs = 1,
    .max_inputs = TN_VARIADIC,
    .types = TN_ANY_TYPE,
    .attributes = "axis:i",
    .infer = concat_infer,
    .expand = concat_expand,
    .is_saved_expanded = true,
    TN_PARAMS(tn_axis_params),
    TN_PORTABLE(tn_concat_kernel, "tensor/concat.kernel.h"),
};
