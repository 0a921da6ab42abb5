#include "plan/replays.h"

// A plan's memory grows with its values, and its graph's with its steps. This is room for a large
// transformer's plans at every length up to 512.
size_t tn_replays_room_for(const tn_executable *executable) {
  enum { MOST_PLANS = 1024, MOST_WEIGHT = 1 << 20, STEP_WEIGHT = 4 };
  const tn_schedule *schedule = executable->schedule;
  size_t weight = 1 + schedule->slots.count + STEP_WEIGHT * schedule->steps.count;
  return (size_t)tn_clamp((int64_t)(MOST_WEIGHT / weight), TN_FEWEST_PLANS, MOST_PLANS);
}

static tn_replay *move_to_end(tn_replays *replays, size_t index) {
  tn_replay *items = replays->items, moved = items[index];
  size_t last = replays->count - 1;
  memmove(items + index, items + index + 1, (last - index) * sizeof *items);
  items[last] = moved;
  return &items[last];
}

tn_replay *tn_replays_find(tn_replays *replays, const tn_feed *feed) {
  for (size_t i = replays->count; i--;)
    if (tn_plan_is_for(replays->items[i].plan, feed)) return move_to_end(replays, i);
  return NULL;
}

// The one that gives way to a new plan, or `count` if none has to or can.
static size_t next_to_go(const tn_replays *replays, size_t room) {
  size_t index = replays->count < room ? replays->count : 0;
  while (index < replays->count && replays->items[index].is_captured) index++;
  return index;
}

bool tn_replays_are_full(const tn_replays *replays, size_t room) {
  size_t index = next_to_go(replays, room);
  return index < replays->count && replays->items[index].plan->uploaded;
}

tn_status tn_replays_add(tn_replays *replays, size_t room, const tn_executable *executable,
                         const tn_feed *feed, tn_replay **out_replay) {
  tn_replay fresh = {0};
  *out_replay = NULL;
  TN_TRY(tn_plan_create(executable, feed, &fresh.plan));
  if (next_to_go(replays, room) < replays->count) {
    tn_replay_clear(move_to_end(replays, next_to_go(replays, room)));
    replays->count--;
  }
  tn_status status = TN_PUSH(*replays, fresh);
  if (status) tn_replay_clear(&fresh);
  *out_replay = status ? NULL : &replays->items[replays->count - 1];
  return status;
}

void tn_replays_clear(tn_replays *replays) {
  for (size_t i = 0; i < replays->count; i++) tn_replay_clear(&replays->items[i]);
  tn_free(replays->items);
}
