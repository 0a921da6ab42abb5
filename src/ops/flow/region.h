// Subgraphs lie inline in their graph, as regions between marker nodes. So a body sees the outer
// values, their symbolic shapes and the constants as any node does, and passes need no recursion.
//
// Each marker's first output is a token, which is the next marker's first input:
//
//   If(condition)                   Else(results...)   EndIf(results...) -> outputs...
//   Loop(limit, condition, carried...) -> iteration, condition, carried...
//                                   EndLoop(condition, carried..., scanned...) -> outputs...
//   Scan(carried..., scanned...) -> carried..., slices...
//                                   EndScan(carried..., scanned...) -> outputs...
//   SequenceMap(inputs...) -> elements...
//                                   EndSequenceMap(results...) -> sequences...
//
// The last marker has no token of its own, and the first has the attributes.
#pragma once

#include "ops/infer.h"

enum { TN_MAX_DEPTH = 64 };

// A subgraph of an ONNX operator: the marker before it, its attribute, and the marker after it.
typedef struct {
  const tn_op *opener;
  const char *attribute;
  const tn_op *closer;
} tn_region_kind;

// NULL unless a region follows the operator.
const tn_region_kind *tn_region_after(const tn_op *op);

bool tn_op_is_marker(const tn_op *op);

static inline tn_node *tn_marker_next(const tn_node *marker) {
  return tn_node_output(marker)->uses->node;
}
static inline tn_node *tn_marker_previous(const tn_node *marker) {
  return tn_node_input(marker, 0)->producer;
}

// How many values go from one iteration to the next, apart from a Loop's condition.
int tn_loop_carried(const tn_node *opener);

// How a Scan walks its nth scanned input, or any loop stacks its nth scanned output.
typedef struct {
  int axis;
  bool is_reversed;
} tn_course;

// `rank` is that of the whole tensor.
tn_status tn_loop_course(const tn_node *opener, bool of_output, int n, int rank,
                         tn_course *out_course);

// An input of the opener that has an axis of just this size, or NULL. Such a size is known even
// after no iteration at all.
const tn_value *tn_loop_witness(const tn_node *opener, tn_dim dim, int *out_axis);

// ---- For the shape rules of this family ----

// Widens `info` to what holds of `other` too. Refuses another type or rank.
tn_status tn_infer_either(tn_infer *in, tn_info *info, const tn_info *other);
// Without its elements, and with a new term for each size that is not a constant.
tn_info tn_infer_afresh(tn_infer *in, const tn_info *info);
// That an input is present, and is a sequence or else a tensor.
tn_status tn_infer_check_sequence(const tn_infer *in, int index, bool is_sequence);
tn_status tn_infer_add_axis(tn_info *info, int axis, tn_dim size);
void tn_infer_drop_axis(tn_info *info, int axis);
