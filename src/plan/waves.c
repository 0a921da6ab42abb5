// Finds the steps that a GPU may run at the same time. The list of steps is cut into waves. Each
// wave follows all of the one before, and memory is used again only in a later wave, so within one
// a step need follow only those whose results it takes.
#include "plan/plan.h"

// Two waves fit the bits of a tn_earlier. Steps that write more than MOST_BYTES between them fill a
// GPU anyway, and would push each other's tensors out of its cache.
enum { MOST_STEPS = 32, MOST_BYTES = 16 << 20 };

// The steps that a value comes of, as far back as the bits go.
typedef struct {
  size_t end;        // The step after the last of them, or 0 if there is none.
  tn_earlier steps;  // As that step would count them.
} lineage;

static tn_earlier seen_from(lineage l, size_t step) {
  return step - l.end < TN_EARLIER_STEPS ? l.steps << (step - l.end) : 0;
}

static lineage joined(lineage a, lineage b) {
  size_t end = a.end > b.end ? a.end : b.end;
  return (lineage){end, seen_from(a, end) | seen_from(b, end)};
}

// Sets each step's `awaits` to its inputs' lineage, and `reaches` to where that ends.
static void trace(tn_plan *plan, lineage *of_values, size_t *reaches) {
  const tn_schedule *schedule = plan->executable->schedule;
  size_t step = 0;
  TN_EACH_NODE(node, schedule->graph) {
    size_t id = tn_node_output(node)->id;
    const tn_slot *slot = &schedule->slots.items[id];
    lineage l = {0};
    for (int i = 0; i < node->input_count && slot->home != TN_IN_PLAN; i++)
      if (tn_node_reads(node, i)) l = joined(l, of_values[node->inputs[i].value->id]);
    if (slot->is_step) {
      reaches[step] = l.end;
      plan->steps[step].awaits = seen_from(l, step);
      l = joined(l, (lineage){++step, 1});
    }
    of_values[id] = l;
  }
}

// A wave may begin after a step that all later ones come of.
static void cut_at_junctions(tn_plan *plan, const size_t *reaches) {
  size_t least = SIZE_MAX;
  for (size_t step = plan->executable->schedule->steps.count; step--;) {
    if (reaches[step] < least) least = reaches[step];
    plan->steps[step].begins_wave = least >= step;
  }
}

static size_t bytes_written(const tn_plan *plan, size_t step) {
  const tn_schedule *schedule = plan->executable->schedule;
  const tn_value *output = tn_node_output(schedule->steps.items[step]);
  return (size_t)tn_info_count(&plan->infos[output->id]) *
         tn_type_size(tn_schedule_format(schedule, output)->type);
}

// Leaves out each step that another of them awaits.
static tn_earlier nearest_of(const tn_plan *plan, size_t step, tn_earlier steps) {
  for (size_t back = 1; back < TN_EARLIER_STEPS && back <= step; back++)
    if (steps >> (back - 1) & 1) steps &= ~(plan->steps[step - back].awaits << back);
  return step < TN_EARLIER_STEPS ? steps & ~(TN_ALL_EARLIER << step) : steps;
}

static void cut_to_size(tn_plan *plan) {
  size_t first = 0, bytes = 0;
  for (size_t step = 0; step < plan->executable->schedule->steps.count; step++) {
    tn_step *planned = &plan->steps[step];
    size_t own = bytes_written(plan, step) + planned->choice.workspace;
    // Unless that step has joined all the branches, a new wave would wait for them needlessly.
    planned->begins_wave &= !step || plan->steps[step - 1].awaits == TN_ALL_EARLIER;
    planned->begins_wave |= step - first == MOST_STEPS || bytes + own > MOST_BYTES;
    if (planned->begins_wave) first = step, bytes = 0;
    bytes += own;
    planned->awaits |= TN_ALL_EARLIER << (step - first);
    planned->follows = nearest_of(plan, step, planned->awaits);
  }
}

// A step with an empty output launches nothing, so nothing could follow others by way of it.
static bool can_overlap(const tn_plan *plan) {
  const tn_schedule *schedule = plan->executable->schedule;
  for (size_t step = 0; step < schedule->steps.count; step++)
    if (!bytes_written(plan, step)) return false;
  return schedule->policy.overlaps_branches;
}

static tn_status find_junctions(tn_plan *plan) {
  const tn_schedule *schedule = plan->executable->schedule;
  lineage *of_values;
  size_t *reaches = NULL;
  tn_status status = TN_ALLOC(of_values, schedule->slots.count);
  if (!status) status = TN_ALLOC(reaches, schedule->steps.count);
  if (!status) {
    trace(plan, of_values, reaches);
    cut_at_junctions(plan, reaches);
  }
  tn_free(of_values);
  tn_free(reaches);
  return status;
}

tn_status tn_plan_find_waves(tn_plan *plan) {
  for (size_t step = 0; step < plan->executable->schedule->steps.count; step++)
    plan->steps[step].begins_wave = true;
  if (can_overlap(plan)) TN_TRY(find_junctions(plan));
  cut_to_size(plan);
  return NULL;
}
