// A schedule is all that can be decided before shapes are known: the fused graph, which of its
// nodes are steps, and the format and home of every tensor.
#pragma once

#include "passes/passes.h"
#include "plan/format.h"

// What a back end asks of the tensors round convolutions and matrix products.
typedef struct {
  tn_abilities abilities;
  tn_type float16_as;  // bfloat16 is stored as float32.
  bool aligns_rows;
  bool overlaps_branches;  // It can run steps at the same time.
} tn_policy;

typedef enum {
  TN_IN_ARENA = 0,
  TN_IN_INPUT,
  TN_IN_OUTPUT,
  TN_IN_WEIGHTS,
  TN_IN_PLAN,  // Computed on the host when a plan is made, since a shape depends on it.
} tn_home;

typedef struct {
  tn_format format;
  // The value that stands for the block of memory in which it lies. Only an owner has a home.
  const tn_value *owner;
  int64_t offset;  // In that block, in elements.
  tn_home home;
  size_t port;   // Which input or output.
  bool is_step;  // Its node is one.
  bool is_read;  // By a step, or by the caller.
  bool is_key;   // An input on whose elements a shape depends, so that each plan is for just those.
  bool is_wide;  // It may hold what float16 cannot.
} tn_slot;

typedef struct {
  tn_graph *graph;
  tn_policy policy;
  TN_LIST(tn_slot) slots;  // By value id.
  TN_LIST(const tn_node *) steps;
} tn_schedule;

// `source` must outlive the result.
tn_status tn_schedule_create(const tn_graph *source, const tn_excerpt *part, tn_policy policy,
                             tn_schedule **out_schedule);
void tn_schedule_destroy(tn_schedule *schedule);

static inline const tn_format *tn_schedule_format(const tn_schedule *schedule,
                                                  const tn_value *value) {
  return &schedule->slots.items[value->id].format;
}

static inline const tn_slot *tn_schedule_input(const tn_schedule *schedule, size_t index) {
  return &schedule->slots.items[schedule->graph->inputs.items[index]->id];
}

// The slot that says where a value's memory is.
static inline const tn_slot *tn_schedule_owner(const tn_schedule *schedule, const tn_value *value) {
  return &schedule->slots.items[schedule->slots.items[value->id].owner->id];
}

// Where a value starts, if its block starts at `block` and holds elements of `type`.
static inline char *tn_schedule_address(const tn_schedule *schedule, const tn_value *value,
                                        tn_type type, char *block) {
  int64_t offset = schedule->slots.items[value->id].offset;
  return offset ? block + offset * (int64_t)tn_type_size(type) : block;
}

// Whether a value's axes lie in this order, and its rows are aligned if the policy aligns any.
bool tn_schedule_has_rows(const tn_schedule *schedule, const tn_value *value, const int *order);

// Whether the step reads this input's memory, and not just the shape rule its elements.
bool tn_node_reads(const tn_node *node, int index);

// The owner of the memory that a step reads as input `index`, or writes if that is -1. Or NULL.
const tn_slot *tn_schedule_touched(const tn_schedule *schedule, const tn_node *node, int index);

// The axis that a convolution, a matrix product or attention sums over in its first input, and
// along which its output is innermost. -1 for other nodes.
int tn_node_channel_axis(const tn_node *node, const tn_info *tensor);

static inline bool tn_node_is_product(const tn_node *node) {
  return tn_node_channel_axis(node, &tn_node_output(node)->info) >= 0;
}

// Whether the node is a product that wants this input in its own format.
static inline bool tn_node_sums_channels_of(const tn_node *node, int index) {
  return tn_node_is_product(node) && tn_node_input(node, index) &&
         node->op->channel_inputs >> index & 1;
}

// For range.c: sets `is_wide` in the slots.
tn_status tn_schedule_find_wide(tn_schedule *schedule);
// For layout.c: gives each value its format, and marks the steps.
tn_status tn_schedule_lay_out(tn_schedule *schedule);
// For share.c: puts slices and the parts of concatenations into the rows of their wholes.
tn_status tn_schedule_share_rows(tn_schedule *schedule);
// Adds a step, before `before` or at the end, that copies `value`.
tn_status tn_schedule_add_copy(tn_schedule *schedule, tn_node *before, tn_value *value,
                               tn_value **out_copy);
