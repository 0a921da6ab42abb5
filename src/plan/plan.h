// A plan is an executable at one set of input shapes: every shape, each step's choice, and each
// tensor's place in the arena.
#pragma once

#include "plan/executable.h"

typedef struct {
  tn_choice choice;
  void *kernel;
  const void *packed;
  size_t workspace_offset;
  // The steps that must end before it starts, and the fewest of those that imply the rest.
  tn_earlier awaits, follows;
  bool begins_wave;
  bool is_boundary;  // It touches an input or an output.
} tn_step;

// A value in a plan, by its id.
typedef struct {
  void *params;   // Of its producer.
  size_t offset;  // If it is in the arena.
  void *address;  // On the device, if it is in the weights or in the plan.
} tn_placement;

typedef struct {
  const tn_executable *executable;
  tn_region region;
  tn_info *infos;  // By value id.
  tn_placement *placements;
  tn_step *steps;
  size_t arena_bytes;
  TN_LIST(tn_tensor *) computed;  // The keys, and the values that are TN_IN_PLAN.
  void *uploaded;                 // Those of them that steps read, on a GPU.
} tn_plan;

// What a plan is made for, by input. Only the keys need their tensors.
typedef struct {
  const tn_shape *shapes;
  const tn_tensor *const *tensors;
} tn_feed;

// That the inputs of an engine's graph agree on the axes that they name alike.
tn_status tn_check_shared_axes(const tn_graph *graph, const tn_shape *input_shapes);

// Infers the shapes, and touches no device. Each input's shape must fit its declaration.
tn_status tn_plan_create(const tn_executable *executable, const tn_feed *feed, tn_plan **out_plan);
bool tn_plan_is_for(const tn_plan *plan, const tn_feed *feed);
// Chooses tactics from the tuning cache or else the cost model, lays out the arena, and brings the
// kernels and weights to the device. Never compiles.
tn_status tn_plan_prepare(tn_plan *plan);
void tn_plan_destroy(tn_plan *plan);

// Where a run's memory is. Each tensor is dense, and aligned to 16 bytes.
typedef struct {
  char *arena;
  void **inputs, **outputs;
  tn_fault *fault;
} tn_addresses;

// Without `addresses`, the call has none.
void tn_plan_call(const tn_plan *plan, size_t step, const tn_addresses *addresses,
                  tn_call *out_call);
void tn_plan_job(const tn_plan *plan, size_t step, const tn_addresses *addresses, tn_job *out_job);

// Adds the steps from `first` to before `end` to a graph of the plan's device.
tn_status tn_plan_add_to_graph(const tn_plan *plan, size_t first, size_t end,
                               const tn_addresses *addresses, void *graph);

// Under which the tuning cache has the step's choice.
uint64_t tn_plan_signature(const tn_plan *plan, size_t step);
// For the tuner: makes a choice the step's own, and brings what it needs to the device.
tn_status tn_plan_prepare_step(tn_plan *plan, size_t step, const tn_choice *choice);

// For waves.c and place.c, in this order, once each step has its choice.
tn_status tn_plan_find_waves(tn_plan *plan);
tn_status tn_plan_place(tn_plan *plan);
// Whether the step may write its output over this input, if nothing else still needs that.
bool tn_site_can_overwrite(const tn_site *site, int index);

static inline tn_shape tn_plan_shape(const tn_plan *plan, const tn_value *value) {
  return tn_info_shape(&plan->infos[value->id]);
}

static inline tn_shape tn_plan_output_shape(const tn_plan *plan, size_t index) {
  return tn_plan_shape(plan, plan->executable->schedule->graph->outputs.items[index]);
}
