// Runs a flow that is not plain, stage by stage. A context has one, which keeps its plans and its
// memory from run to run. Every call needs the back end entered.
#pragma once

#include "flow/item.h"
#include "plan/audit.h"
#include "plan/profiler.h"
#include "plan/replays.h"

typedef struct {
  tn_replays replays;             // Of a segment.
  int64_t iteration, iterations;  // Of a loop. The latter is a bound.
  tn_invocation invocation;       // Of a plugin, for the latest shapes if `has_shapes`.
  bool has_shapes;
} tn_stage_state;

typedef struct {
  tn_store store;
  tn_item **items;         // By the id of a value in the flow's graph.
  tn_stage_state *states;  // By stage.
  size_t stage, next;      // The one that is running, and the one to follow it.
  tn_block *arena;
  tn_audit *audit;        // If set, it runs the segments.
  tn_profiler *profiler;  // If set, it times the stages.
} tn_machine;

tn_status tn_machine_create(tn_flow *flow, tn_machine **out_machine);
void tn_machine_destroy(tn_machine *machine);

// Of `addresses`, uses the inputs and the fault. Call tn_machine_finish afterwards, even on
// failure.
tn_status tn_machine_run(tn_machine *machine, const tn_shape *input_shapes,
                         const tn_addresses *addresses, void *stream);
// Valid after a run, until it is finished.
const tn_item *tn_machine_output(const tn_machine *machine, size_t index);
// Lets go of the run's items and, if the stream is idle, of memory that has long been unused.
void tn_machine_finish(tn_machine *machine, bool is_idle);

// ---- For the files that run stages ----

// NULL for a value that is left out.
static inline tn_item *tn_machine_item(const tn_machine *machine, const tn_value *value) {
  return value ? machine->items[value->id] : NULL;
}
static inline tn_item *tn_machine_input(const tn_machine *machine, const tn_node *node, int index) {
  return tn_machine_item(machine, tn_node_input(node, index));
}
// Takes over the reference to `item`, which may be NULL.
void tn_machine_set(tn_machine *machine, const tn_value *value, tn_item *item);
// Empties a value's place, and gives it for a new item to be made in.
tn_item **tn_machine_place(tn_machine *machine, const tn_value *value);

tn_status tn_machine_run_segment(tn_machine *machine);
tn_status tn_machine_run_plugin(tn_machine *machine, const tn_plugin_stage *stage);
tn_status tn_machine_run_marker(tn_machine *machine, const tn_node *node);
tn_status tn_machine_run_sequence(tn_machine *machine, const tn_node *node);
