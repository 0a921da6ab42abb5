// The shape rules of the markers of If, Loop, Scan and SequenceMap.
#include "ops/flow/region.h"

static const tn_info TOKEN = {.type = TN_BOOL};

static tn_status check_count(int found, int wanted, const char *what) {
  if (found == wanted) return NULL;
  return tn_error(TN_INVALID_FORMAT, "its subgraph has %d %s, but needs %d", found, what, wanted);
}

static tn_status if_infer(tn_infer *in) {
  *in->out = TOKEN;
  TN_TRY(check_count(in->node->output_count - 1, 0, "inputs"));
  return in->node->op == &tn_op_if ? tn_infer_check_single(in, 0, 1 << TN_BOOL) : NULL;
}

static tn_status end_if_infer(tn_infer *in) {
  const tn_node *middle = tn_marker_previous(in->node);
  int count = in->node->output_count;
  TN_TRY(check_count(middle->input_count - 1, count, "outputs"));
  TN_TRY(check_count(in->node->input_count - 1, count, "outputs"));
  for (int i = 0; i < count; i++) {
    *tn_infer_output(in, i) = tn_node_input(middle, 1 + i)->info;
    TN_TRY(tn_infer_either(in, tn_infer_output(in, i), tn_infer_input(in, 1 + i)));
  }
  return NULL;
}

// What a Loop carries may change its sizes at each iteration, so nothing is assumed of them.
static tn_status loop_infer(tn_infer *in) {
  int carried = tn_loop_carried(in->node);
  const tn_info *condition = tn_infer_input(in, 1);
  TN_TRY(check_count(in->node->output_count - 1, 2 + carried, "inputs"));
  TN_TRY(tn_infer_check_single(in, 0, TN_INDICES));
  TN_TRY(tn_infer_check_single(in, 1, 1 << TN_BOOL));
  *in->out = TOKEN;
  *tn_infer_output(in, 1) = (tn_info){.type = TN_INT64};
  tn_info *going = tn_infer_output(in, 2);
  *going = (tn_info){.type = TN_BOOL, .rank = condition ? condition->rank : 0};
  for (int axis = 0; axis < going->rank; axis++) going->dims[axis] = tn_dim_of(1);
  for (int i = 0; i < carried; i++) {
    if (!tn_infer_input(in, 2 + i))
      return tn_error(TN_INVALID_FORMAT, "input %d is missing", 2 + i);
    tn_info *info = tn_infer_output(in, 3 + i);
    *info = tn_infer_afresh(in, tn_infer_input(in, 2 + i));
    for (int axis = 0; axis < info->rank; axis++) info->dims[axis] = tn_dim_unknown(in->algebra);
  }
  return NULL;
}

static tn_status scan_infer(tn_infer *in) {
  int count = in->node->input_count;
  int64_t scanned = tn_node_int(in->node, "num_scan_inputs", 0);
  if (scanned < 1 || scanned > count)
    return tn_error(TN_INVALID_FORMAT, "num_scan_inputs is %" PRId64 ", but it has %d inputs",
                    scanned, count);
  TN_TRY(check_count(in->node->output_count - 1, count, "inputs"));
  *in->out = TOKEN;
  for (int i = 0, carried = tn_loop_carried(in->node); i < count; i++) {
    tn_info *info = tn_infer_output(in, 1 + i);
    tn_course course;
    TN_TRY(tn_infer_check_sequence(in, i, false));
    *info = *tn_infer_input(in, i);
    info->constant = NULL;
    info->elements = NULL;
    if (i < carried) continue;
    TN_TRY(tn_loop_course(in->node, false, i - carried, info->rank, &course));
    tn_infer_drop_axis(info, course.axis);
  }
  return NULL;
}

static tn_status count_iterations(tn_infer *in, const tn_node *opener, tn_dim *out_count) {
  *out_count = tn_dim_unknown(in->algebra);
  if (opener->op != &tn_op_scan) return NULL;
  const tn_info *first = &tn_node_input(opener, tn_loop_carried(opener))->info;
  tn_course course;
  TN_TRY(tn_loop_course(opener, false, 0, first->rank, &course));
  *out_count = first->dims[course.axis];
  return NULL;
}

static tn_status infer_stack(tn_infer *in, int input, int n, tn_dim iterations, tn_info *stack) {
  const tn_node *opener = tn_marker_previous(in->node);
  const tn_info *layer = tn_infer_input(in, input);
  tn_course course;
  TN_TRY(tn_infer_check_sequence(in, input, false));
  *stack = tn_infer_afresh(in, layer);
  for (int axis = 0, where; axis < layer->rank; axis++)
    if (tn_loop_witness(opener, layer->dims[axis], &where)) stack->dims[axis] = layer->dims[axis];
  TN_TRY(tn_loop_course(opener, true, n, layer->rank + 1, &course));
  return tn_infer_add_axis(stack, course.axis, iterations);
}

static tn_status end_loop_infer(tn_infer *in) {
  const tn_node *opener = tn_marker_previous(in->node);
  bool is_loop = opener->op == &tn_op_loop;
  int carried = tn_loop_carried(opener), first = is_loop ? 2 : 1;
  int count = (int)tn_max(in->node->output_count, carried);
  tn_dim iterations;
  TN_TRY(check_count(in->node->input_count - 1, first - 1 + count, "outputs"));
  if (is_loop) TN_TRY(tn_infer_check_single(in, 1, 1 << TN_BOOL));
  TN_TRY(count_iterations(in, opener, &iterations));
  for (int i = 0; i < carried; i++) {
    const tn_info *start = &tn_node_input(opener, (is_loop ? 2 : 0) + i)->info;
    tn_info *end = tn_infer_output(in, i);
    *end = *start;
    TN_TRY(tn_infer_either(in, end, tn_infer_input(in, first + i)));
    // A Scan's state keeps its shape, which each iteration checks.
    if (!is_loop) memcpy(end->dims, start->dims, sizeof end->dims);
  }
  for (int i = carried; i < count; i++)
    TN_TRY(infer_stack(in, first + i, i - carried, iterations, tn_infer_output(in, i)));
  return NULL;
}

static tn_status sequence_map_infer(tn_infer *in) {
  TN_TRY(check_count(in->node->output_count - 1, in->node->input_count, "inputs"));
  TN_TRY(tn_infer_check_sequence(in, 0, true));
  *in->out = TOKEN;
  for (int i = 0; i < in->node->input_count; i++) {
    const tn_info *given = tn_infer_input(in, i);
    if (!given || given->lacks_rank)
      return tn_error(TN_UNSUPPORTED, "input %d is missing, or is always empty", i);
    *tn_infer_output(in, 1 + i) = tn_infer_afresh(in, given);
    tn_infer_output(in, 1 + i)->is_sequence = false;
  }
  return NULL;
}

static tn_status end_sequence_map_infer(tn_infer *in) {
  TN_TRY(check_count(in->node->input_count - 1, in->node->output_count, "outputs"));
  for (int i = 0; i < in->node->output_count; i++) {
    TN_TRY(tn_infer_check_sequence(in, 1 + i, false));
    *tn_infer_output(in, i) = tn_infer_afresh(in, tn_infer_input(in, 1 + i));
    tn_infer_output(in, i)->is_sequence = true;
  }
  return NULL;
}

#define MARKER(id, onnx_name, rule, ...)                \
  const tn_op tn_op_##id = {.name = (onnx_name),        \
                            .max_outputs = TN_VARIADIC, \
                            .types = TN_ANY_TYPE,       \
                            .kind = TN_OP_DIRECTS,      \
                            .infer = (rule),            \
                            __VA_ARGS__};
#define CLOSER .is_internal = true, .max_inputs = TN_VARIADIC

// clang-format off
MARKER(if, "If", if_infer, .min_inputs = 1, .max_inputs = 1)
MARKER(else, "Else", if_infer, CLOSER)
MARKER(end_if, "EndIf", end_if_infer, CLOSER)
MARKER(loop, "Loop", loop_infer, .max_inputs = TN_VARIADIC)
MARKER(end_loop, "EndLoop", end_loop_infer, CLOSER)
MARKER(scan, "Scan", scan_infer, .since = 9, .max_inputs = TN_VARIADIC,
       .attributes = "num_scan_inputs:i scan_input_axes:I scan_input_directions:I "
                     "scan_output_axes:I scan_output_directions:I")
MARKER(end_scan, "EndScan", end_loop_infer, CLOSER)
MARKER(sequence_map, "SequenceMap", sequence_map_infer, .since = 17, .max_inputs = TN_VARIADIC)
MARKER(end_sequence_map, "EndSequenceMap", end_sequence_map_infer, CLOSER)
// clang-format on
