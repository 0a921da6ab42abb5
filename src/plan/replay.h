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

// The recent plans of one executable, with the most recently used last. Zero is empty.
typedef TN_LIST(tn_replay) tn_replays;

// How many to keep. A flow may have any number of segments, so each of those keeps the fewest.
enum { TN_FEWEST_PLANS = 32 };
size_t tn_replays_room_for(const tn_executable *executable);

// NULL if there is none for these inputs. The result is valid until the next call.
tn_replay *tn_replays_find(tn_replays *replays, const tn_feed *feed);
// Whether adding another would free memory on the device, so that queued work must end first.
bool tn_replays_are_full(const tn_replays *replays, size_t room);
tn_status tn_replays_add(tn_replays *replays, size_t room, const tn_executable *executable,
                         const tn_feed *feed, tn_replay **out_replay);
void tn_replays_clear(tn_replays *replays);
