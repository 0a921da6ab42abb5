// The recent plans of one executable.
#pragma once

#include "plan/replay.h"

// With the most recently used last. Zero is empty.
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
