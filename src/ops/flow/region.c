#include "ops/flow/region.h"

static const tn_region_kind kinds[] = {
    {&tn_op_if, "then_branch", &tn_op_else},
    {&tn_op_else, "else_branch", &tn_op_end_if},
    {&tn_op_loop, "body", &tn_op_end_loop},
    {&tn_op_scan, "body", &tn_op_end_scan},
    {&tn_op_sequence_map, "body", &tn_op_end_sequence_map},
};

const tn_region_kind *tn_region_after(const tn_op *op) {
  for (size_t i = 0; i < TN_COUNT(kinds); i++)
    if (kinds[i].opener == op) return &kinds[i];
  return NULL;
}

bool tn_op_is_marker(const tn_op *op) {
  for (size_t i = 0; i < TN_COUNT(kinds); i++)
    if (kinds[i].opener == op || kinds[i].closer == op) return true;
  return false;
}

int tn_loop_carried(const tn_node *opener) {
  if (opener->op == &tn_op_loop) return (int)tn_max(opener->input_count - 2, 0);
  if (opener->op != &tn_op_scan) return 0;
  return opener->input_count - (int)tn_node_int(opener, "num_scan_inputs", 0);
}

static int64_t listed(const tn_node *node, const char *name, int n) {
  const tn_attribute *list = tn_node_attribute(node, name);
  return list && (size_t)n < list->count ? list->ints[n] : 0;
}

tn_status tn_loop_course(const tn_node *opener, bool of_output, int n, int rank,
                         tn_course *out_course) {
  out_course->is_reversed =
      listed(opener, of_output ? "scan_output_directions" : "scan_input_directions", n) != 0;
  return tn_infer_axis(listed(opener, of_output ? "scan_output_axes" : "scan_input_axes", n), rank,
                       &out_course->axis);
}

const tn_value *tn_loop_witness(const tn_node *opener, tn_dim dim, int *out_axis) {
  for (int i = 0; i < opener->input_count; i++) {
    const tn_value *input = tn_node_input(opener, i);
    for (*out_axis = 0; input && !input->info.is_sequence && *out_axis < input->info.rank;
         ++*out_axis)
      if (tn_dim_same(input->info.dims[*out_axis], dim)) return input;
  }
  return NULL;
}

static tn_phrase kind_phrase(const tn_info *info) {
  tn_phrase phrase = {""};
  tn_phrase_add(&phrase, "%s%s %s", info->is_sequence ? "a sequence of " : "",
                tn_type_name(info->type), info->lacks_rank ? "tensors" : tn_info_phrase(info).text);
  return phrase;
}

tn_status tn_infer_either(tn_infer *in, tn_info *info, const tn_info *other) {
  if (info->type != other->type || info->is_sequence != other->is_sequence ||
      (info->rank != other->rank && !info->lacks_rank && !other->lacks_rank))
    return tn_error(TN_UNSUPPORTED,
                    "a value may be %s or %s, but its type and rank must not depend on a run",
                    kind_phrase(info).text, kind_phrase(other).text);
  if (info->lacks_rank) *info = *other;
  for (int axis = 0; axis < other->rank; axis++)
    if (!tn_dim_same(info->dims[axis], other->dims[axis]))
      info->dims[axis] = tn_dim_unknown(in->algebra);
  info->constant = NULL;
  info->elements = NULL;
  return NULL;
}

tn_info tn_infer_afresh(tn_infer *in, const tn_info *info) {
  tn_info fresh = *info;
  fresh.constant = NULL;
  fresh.elements = NULL;
  for (int axis = 0; axis < fresh.rank; axis++)
    if (!tn_dim_known(fresh.dims[axis])) fresh.dims[axis] = tn_dim_unknown(in->algebra);
  return fresh;
}

tn_status tn_infer_check_sequence(const tn_infer *in, int index, bool is_sequence) {
  const tn_info *info = tn_infer_input(in, index);
  if (!info) return tn_error(TN_INVALID_FORMAT, "input %d is missing", index);
  if (info->is_sequence == is_sequence) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s must be a %s", tn_infer_phrase(in, index).text,
                  is_sequence ? "sequence" : "tensor");
}

tn_status tn_infer_add_axis(tn_info *info, int axis, tn_dim size) {
  if (info->rank == TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "an output has rank %d, but the limit on rank is %d",
                    info->rank + 1, TN_MAX_RANK);
  for (int i = info->rank++; i > axis; i--) info->dims[i] = info->dims[i - 1];
  info->dims[axis] = size;
  return NULL;
}

void tn_infer_drop_axis(tn_info *info, int axis) {
  for (info->rank--; axis < info->rank; axis++) info->dims[axis] = info->dims[axis + 1];
}
