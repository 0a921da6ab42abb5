// The shape rules of sequences and optional values, both of which exist only inside a graph.
#include "ops/emit.h"
#include "ops/flow/region.h"
#include "ops/flow/unroll.h"

static tn_status empty_infer(tn_infer *in) {
  tn_type type = (tn_type)tn_clamp(tn_node_int(in->node, "dtype", TN_FLOAT32), 0, INT32_MAX);
  *in->out = (tn_info){.type = type, .is_sequence = true, .lacks_rank = true};
  return tn_type_check(type);
}

static tn_status admit(tn_infer *in, int input) {
  TN_TRY(tn_infer_check_sequence(in, input, false));
  tn_info member = *tn_infer_input(in, input);
  member.is_sequence = true;
  return tn_infer_either(in, in->out, &member);
}

static tn_status construct_infer(tn_infer *in) {
  in->out->is_sequence = true;
  for (int i = 0; i < in->node->input_count; i++) TN_TRY(admit(in, i));
  return NULL;
}

static tn_status check_place(const tn_infer *in, int position) {
  TN_TRY(tn_infer_check_sequence(in, 0, true));
  return tn_infer_check_single(in, position, TN_INDICES);
}

static tn_status insert_infer(tn_infer *in) {
  TN_TRY(check_place(in, 2));
  return admit(in, 1);
}

static tn_status erase_infer(tn_infer *in) { return check_place(in, 1); }

// Makes the output one member of the first input.
static tn_status at_infer(tn_infer *in) {
  TN_TRY(check_place(in, 1));
  if (in->out->lacks_rank)
    return tn_error(TN_UNSUPPORTED,
                    "sequence '%s' starts empty, so the rank of its tensors is not known here",
                    tn_node_input(in->node, 0)->name);
  *in->out = tn_infer_afresh(in, in->out);
  in->out->is_sequence = false;
  return NULL;
}

static tn_status length_infer(tn_infer *in) {
  *in->out = (tn_info){.type = TN_INT64};
  return tn_infer_check_sequence(in, 0, true);
}

static tn_status split_infer(tn_infer *in) {
  const tn_info *split = tn_infer_input(in, 1);
  int axis;
  TN_TRY(tn_infer_check_sequence(in, 0, false));
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), in->out->rank, &axis));
  if (split && (split->is_sequence || split->rank > 1 || !tn_type_in(split->type, TN_INDICES)))
    return tn_error(TN_INVALID_FORMAT, "split %s must be an integer or a vector of them",
                    tn_infer_phrase(in, 1).text);
  in->out->is_sequence = true;
  in->out->dims[axis] = split ? tn_dim_unknown(in->algebra) : tn_dim_of(1);
  if (!split && !tn_node_int(in->node, "keepdims", 1)) tn_infer_drop_axis(in->out, axis);
  return NULL;
}

static tn_status concat_infer(tn_infer *in) {
  bool stacks = tn_node_int(in->node, "new_axis", 0) != 0;
  int axis;
  TN_TRY(at_infer(in));
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", 0), in->out->rank + stacks, &axis));
  if (!stacks) tn_infer_drop_axis(in->out, axis);
  return tn_infer_add_axis(in->out, axis, tn_dim_unknown(in->algebra));
}

// A value that is present is simply that value, and one that is absent has no place in a graph.
static tn_status unwrap(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  (void)rw;
  *results = tn_node_input(node, 0);
  return *results ? NULL : tn_error(TN_UNSUPPORTED, "an empty optional value is not supported");
}

static tn_status has_element_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  *results = tn_emit_scalar(rw, TN_BOOL, tn_node_input(node, 0) != NULL);
  return NULL;
}

#define OP(id, onnx_name, opset, least, most, ...)     \
  const tn_op tn_op_##id = {.name = (onnx_name),       \
                            .since = (opset),          \
                            .min_inputs = (least),     \
                            .max_inputs = (most),      \
                            .types = TN_ANY_TYPE,      \
                            .kind = TN_OP_DIRECTS,     \
                            .is_saved_expanded = true, \
                            __VA_ARGS__};

// clang-format off
OP(sequence_empty, "SequenceEmpty", 11, 0, 0, .infer = empty_infer, .attributes = "dtype:i")
OP(sequence_construct, "SequenceConstruct", 11, 1, TN_VARIADIC, .infer = construct_infer)
OP(sequence_insert, "SequenceInsert", 11, 2, 3, .infer = insert_infer,
   .expand = tn_unroll_edit)
OP(sequence_erase, "SequenceErase", 11, 1, 2, .infer = erase_infer,
   .expand = tn_unroll_edit)
OP(sequence_at, "SequenceAt", 11, 2, 2, .infer = at_infer,
   .expand = tn_unroll_at)
OP(sequence_length, "SequenceLength", 11, 1, 1, .infer = length_infer,
   .expand = tn_unroll_length)
OP(split_to_sequence, "SplitToSequence", 11, 1, 2, .infer = split_infer,
   .expand = tn_unroll_split,
   .attributes = "axis:i keepdims:i")
OP(concat_from_sequence, "ConcatFromSequence", 11, 1, 1, .infer = concat_infer,
   .expand = tn_unroll_concat,
   .attributes = "axis:i new_axis:i")
OP(optional, "Optional", 15, 0, 1, .expand = unwrap)
OP(optional_get_element, "OptionalGetElement", 15, 1, 1, .expand = unwrap)
OP(optional_has_element, "OptionalHasElement", 15, 0, 1, .expand = has_element_expand)
// clang-format on
