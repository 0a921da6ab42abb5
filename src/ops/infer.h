// Shape rules. One rule serves a graph, where dimensions are symbolic, and a plan, where they are
// numbers: it refuses only what is certainly wrong, so the plan catches the rest.
#pragma once

#include "ops/op.h"

struct tn_infer {
  const tn_node *node;
  tn_algebra *algebra;
  tn_region *region;
  const tn_info *infos;  // By value id. NULL: the values' own.
  // Starts with the first input's type and shape.
  tn_info *out;
  void *params;  // Zeroed, of the operator's `params_size`.
  tn_info absent;
};

// Runs the node's rule, and its program's. Messages name the node.
tn_status tn_infer_node(tn_infer *in);
// The rule that gives a node in a graph its output's shape and its parameters.
tn_status tn_infer_rule(tn_rewriter *rw, tn_node *node);

// For an operator with a host function: the nth output, to be filled in. The node may lack it.
tn_info *tn_infer_output(tn_infer *in, int index);

// NULL if the input is left out.
const tn_info *tn_infer_input(const tn_infer *in, int index);
// "'image' [1,3,224,224]"
tn_phrase tn_infer_phrase(const tn_infer *in, int index);

// A short list of integers.
typedef struct {
  int count;
  tn_dim items[TN_MAX_RANK];
  bool given;
} tn_ints;

// From the attribute `name` if there is one, or else from an input. Either may be absent (NULL or
// -1). Elements that are not known yet get new terms.
tn_status tn_infer_ints(tn_infer *in, const char *name, int input, tn_ints *out_ints);
// As above, for distinct axes of a tensor of rank `rank`, which come out >= 0. If some are not
// known until a run, only their count means anything: see tn_ints_are_known.
tn_status tn_infer_axes(tn_infer *in, const char *name, int input, int rank, tn_ints *out_axes);
bool tn_ints_are_known(const tn_ints *ints);
// Gives the output this rank, with a new term for every dimension.
void tn_infer_unknown(tn_infer *in, int rank);
tn_status tn_infer_axis(int64_t axis, int rank, int *out_axis);
// Gives the index of a string attribute's value in a list that ends with NULL, or 0 if absent.
tn_status tn_infer_choice(const tn_infer *in, const char *name, const char *const *choices,
                          int *out_choice);

// Widens `shape` to what it and `other` broadcast to. False, and no change, if they cannot.
bool tn_infer_broadcast(tn_infer *in, tn_info *shape, const tn_info *other);

enum { TN_CARRIED = TN_INDICES | 1 << TN_BOOL };

// The elements of a small tensor of those types, if they are constant or made from shapes.
bool tn_info_elements(const tn_info *info, tn_ints *out_elements);
// Records the output's elements.
tn_status tn_infer_carry(tn_infer *in, const tn_ints *elements);

// ---- Checks of an input ----

tn_status tn_infer_check_rank(const tn_infer *in, int index, int least, int most);
// That the input, if present, has the first input's type.
tn_status tn_infer_check_type(const tn_infer *in, int index);
// That the input, if present, is a tensor of a type in the set.
tn_status tn_infer_check_type_in(const tn_infer *in, int index, unsigned types);
// The same, and that it can have exactly one element.
tn_status tn_infer_check_single(const tn_infer *in, int index, unsigned types);
// That a tensor may have the type and shape of `wanted`. `role` is its name in the specification.
tn_status tn_infer_check_operand(const tn_info *given, const char *role, const tn_info *wanted);
// TN_CHECK_OPERAND(rois, "rois", TN_FLOAT32, count, tn_dim_of(4))
#define TN_CHECK_OPERAND(given, role, type, ...) \
  tn_infer_check_operand(given, role, &TN_INFO(type, __VA_ARGS__))
#define TN_INFO(type, ...) \
  ((tn_info){type, (int)TN_COUNT(((const tn_dim[]){__VA_ARGS__})), {__VA_ARGS__}})
