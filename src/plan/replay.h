// Runs a plan again and again. On a GPU that is one launch of a graph, in which only the steps at
// the boundary are patched when the caller's addresses change.
#pragma once

#include "plan/plan.h"

typedef struct {
  tn_plan *plan;
  bool is_prepared, has_run;
  bool is_captured;  // A caller's graph uses its memory, so it must stay.
  void *graph;
  char *arena;   // That the graph was made for.
  void **ports;  // The inputs and then the outputs that the graph has now.
} tn_replay;

// Prepares the plan, once.
tn_status tn_replay_prepare(tn_replay *replay);
// If `one_by_one`, launches the steps themselves, and makes no graph.
tn_status tn_replay_run(tn_replay *replay, const tn_addresses *addresses, void *stream,
                        bool one_by_one);
void tn_replay_clear(tn_replay *replay);
