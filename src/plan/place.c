// Gives each block of memory, and each workspace, its place in a plan's arena.
#include "plan/arena.h"
#include "plan/plan.h"

// By its owner's id.
typedef struct {
  size_t touches;  // The reads and writes that are still to come.
  bool is_placed;
} block;

typedef struct {
  tn_plan *plan;
  const tn_schedule *schedule;
  tn_arena arena;
  block *blocks;
  TN_LIST(tn_extent) spent;  // In this wave, whose other steps may run at the same time.
} placer;

// Whether each element of an input lies in its block where the output's does in its own.
static bool mirrors_output(const tn_site *site, int index) {
  const tn_value *input = site->node->inputs[index].value, *output = tn_node_output(site->node);
  const tn_format *a = tn_site_format(site, input), *b = tn_site_format(site, output);
  return tn_info_same_shape(&input->info, &output->info) && a->type == b->type &&
         a->padded == b->padded && !a->pitch && !b->pitch &&
         tn_format_follows(a, &input->info, b->order);
}

bool tn_site_can_overwrite(const tn_site *site, int index) {
  const tn_node *node = site->node;
  const tn_slot *owner = tn_schedule_touched(site->schedule, node, index);
  // On the CPU an operator's result reaches the program by way of the output.
  if (!site->backend->device && node->op != &tn_op_program) return false;
  if (!owner || owner->home != TN_IN_ARENA) return false;
  for (int i = 0; i < node->input_count; i++)
    if (tn_schedule_touched(site->schedule, node, i) == owner &&
        (i < tn_node_own_inputs(node) || !mirrors_output(site, i)))
      return false;
  return true;
}

static block *block_of(const placer *p, const tn_slot *owner) {
  return &p->blocks[owner->owner->id];
}

static tn_extent extent_of(const placer *p, const tn_slot *owner) {
  size_t id = owner->owner->id;
  return (tn_extent){p->plan->placements[id].offset,
                     tn_aligned_size(tn_format_bytes(&owner->format, &p->plan->infos[id]))};
}

// Whether a step that may run at the same time as this one touches a block.
static bool is_contested(const placer *p, size_t step, const tn_slot *owner) {
  tn_earlier rivals = ~p->plan->steps[step].awaits;
  for (; rivals; rivals >>= 1) {
    const tn_node *node = p->schedule->steps.items[--step];
    for (int i = -1; rivals & 1 && i < node->input_count; i++)
      if (tn_schedule_touched(p->schedule, node, i) == owner) return true;
  }
  return false;
}

// An operand that the output can replace, which keeps one tensor fewer in the cache. Or NULL.
static const tn_slot *spent_operand(const placer *p, size_t step, const tn_site *site) {
  for (int i = tn_node_own_inputs(site->node); i < site->node->input_count; i++) {
    const tn_slot *owner = tn_schedule_touched(p->schedule, site->node, i);
    if (tn_site_can_overwrite(site, i) && !block_of(p, owner)->touches &&
        !is_contested(p, step, owner))
      return owner;
  }
  return NULL;
}

static tn_status place_output(placer *p, size_t step, const tn_site *site) {
  const tn_slot *output = tn_schedule_touched(p->schedule, site->node, -1);
  if (output->home != TN_IN_ARENA || block_of(p, output)->is_placed) return NULL;
  block_of(p, output)->is_placed = true;
  size_t *offset = &p->plan->placements[output->owner->id].offset;
  const tn_slot *spent = spent_operand(p, step, site);
  if (!spent) return tn_arena_take(&p->arena, extent_of(p, output).bytes, offset);
  *offset = extent_of(p, spent).offset;
  block_of(p, spent)->is_placed = false;
  return NULL;
}

static tn_status place_step(placer *p, size_t step) {
  tn_step *planned = &p->plan->steps[step];
  tn_site site = tn_executable_site(p->plan->executable, step);
  while (planned->begins_wave && p->spent.count)
    TN_TRY(tn_arena_give_back(&p->arena, p->spent.items[--p->spent.count]));
  for (int i = -1; i < site.node->input_count; i++) {
    const tn_slot *owner = tn_schedule_touched(p->schedule, site.node, i);
    if (!owner) continue;
    planned->is_boundary |= owner->home == TN_IN_INPUT || owner->home == TN_IN_OUTPUT;
    block_of(p, owner)->touches--;
  }
  TN_TRY(place_output(p, step, &site));
  size_t workspace = tn_aligned_size(planned->choice.workspace);
  TN_TRY(tn_arena_take(&p->arena, workspace, &planned->workspace_offset));
  TN_TRY(TN_PUSH(p->spent, ((tn_extent){planned->workspace_offset, workspace})));
  for (int i = -1; i < site.node->input_count; i++) {
    const tn_slot *owner = tn_schedule_touched(p->schedule, site.node, i);
    if (!owner || !block_of(p, owner)->is_placed || block_of(p, owner)->touches) continue;
    block_of(p, owner)->is_placed = false;
    TN_TRY(TN_PUSH(p->spent, extent_of(p, owner)));
  }
  return NULL;
}

static void count_touches(const placer *p) {
  for (size_t step = 0; step < p->schedule->steps.count; step++) {
    const tn_node *node = p->schedule->steps.items[step];
    for (int i = -1; i < node->input_count; i++) {
      const tn_slot *owner = tn_schedule_touched(p->schedule, node, i);
      if (owner) block_of(p, owner)->touches++;
    }
  }
}

tn_status tn_plan_place(tn_plan *plan) {
  placer p = {plan, plan->executable->schedule};
  TN_TRY(TN_ALLOC(p.blocks, p.schedule->slots.count));
  count_touches(&p);
  tn_status status = NULL;
  for (size_t step = 0; step < p.schedule->steps.count && !status; step++)
    status = place_step(&p, step);
  plan->arena_bytes = p.arena.bytes;
  tn_free(p.arena.gaps.items);
  tn_free(p.spent.items);
  tn_free(p.blocks);
  return status;
}
