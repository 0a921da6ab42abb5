// The second half of making a plan: choices, memory, and the jobs that come of them.
#include "plan/plan.h"

static const tn_schedule *schedule_of(const tn_plan *plan) { return plan->executable->schedule; }

void tn_plan_destroy(tn_plan *plan) {
  if (!plan) return;
  for (size_t i = 0; i < plan->computed.count; i++) tn_tensor_release(plan->computed.items[i]);
  tn_backend_release(plan->executable->backend, TN_PLACE_DEVICE, plan->uploaded);
  tn_free(plan->computed.items);
  tn_region_clear(&plan->region);
  tn_free(plan);
}

static void *address_of(const tn_plan *plan, const tn_slot *owner, const tn_addresses *addresses) {
  const tn_placement *placement = &plan->placements[owner->owner->id];
  switch (owner->home) {
    case TN_IN_ARENA: return addresses->arena + placement->offset;
    case TN_IN_INPUT: return addresses->inputs[owner->port];
    case TN_IN_OUTPUT: return addresses->outputs[owner->port];
    default: return placement->address;
  }
}

static tn_view view_of(const tn_plan *plan, const tn_value *value, const tn_addresses *addresses) {
  const tn_schedule *schedule = schedule_of(plan);
  const tn_format *format = tn_schedule_format(schedule, value);
  char *data = NULL;
  if (addresses)
    data = tn_schedule_address(schedule, value, format->type,
                               address_of(plan, tn_schedule_owner(schedule, value), addresses));
  return tn_format_view(format, &plan->infos[value->id], data);
}

void tn_plan_call(const tn_plan *plan, size_t step, const tn_addresses *addresses,
                  tn_call *out_call) {
  const tn_node *node = schedule_of(plan)->steps.items[step];
  tn_kernel_args *args = &out_call->args;
  out_call->op = node->op;
  out_call->params = plan->placements[tn_node_output(node)->id].params;
  out_call->program = node->program;
  out_call->operand_count = node->operand_count;
  args->input_count = tn_node_own_inputs(node);
  args->reporter = (tn_reporter){addresses ? addresses->fault : NULL,
                                 (int)(plan->executable->first_step + step)};
  args->out = view_of(plan, tn_node_output(node), addresses);
  for (int i = 0; i < args->input_count; i++)
    args->in[i] =
        tn_node_reads(node, i) ? view_of(plan, tn_node_input(node, i), addresses) : (tn_view){0};
  for (int i = args->input_count; i < TN_KERNEL_INPUTS; i++) args->in[i].data = NULL;
  for (int i = 0; i < node->operand_count; i++) {
    tn_view operand = view_of(plan, tn_node_operand(node, i), addresses);
    out_call->operands[i] = tn_view_broadcast(&operand, &args->out);
  }
}

void tn_plan_job(const tn_plan *plan, size_t step, const tn_addresses *addresses, tn_job *out_job) {
  const tn_step *planned = &plan->steps[step];
  out_job->site = tn_executable_site(plan->executable, step);
  tn_plan_call(plan, step, addresses, &out_job->call);
  out_job->choice = planned->choice;
  out_job->kernel = planned->kernel;
  out_job->packed = planned->packed;
  out_job->workspace = addresses ? addresses->arena + planned->workspace_offset : NULL;
  out_job->position = step;
  out_job->follows = planned->follows;
}

tn_status tn_plan_add_to_graph(const tn_plan *plan, size_t first, size_t end,
                               const tn_addresses *addresses, void *graph) {
  for (size_t step = first; step < end; step++) {
    tn_job job;
    tn_plan_job(plan, step, addresses, &job);
    TN_TRY(plan->executable->backend->device->graph_add(graph, &job));
  }
  return NULL;
}

uint64_t tn_plan_signature(const tn_plan *plan, size_t step) {
  tn_site site = tn_executable_site(plan->executable, step);
  tn_call call;
  tn_plan_call(plan, step, NULL, &call);
  return tn_step_signature(&site, &call);
}

static tn_status choose(tn_plan *plan, size_t step, tn_choices *choices) {
  tn_site site = tn_executable_site(plan->executable, step);
  tn_call call;
  tn_plan_call(plan, step, NULL, &call);
  TN_TRY(tn_executable_propose(plan->executable, step, &call, true, choices));
  const uint64_t *tuned =
      tn_tuning_choice(plan->executable->depot->tuning, tn_step_signature(&site, &call));
  plan->steps[step].choice = choices->list.items[0];
  for (size_t i = 0; tuned && i < choices->list.count; i++)
    if (tn_choice_id(&choices->list.items[i]) == *tuned)
      plan->steps[step].choice = choices->list.items[i];
  return NULL;
}

static const tn_tensor *computed_for_steps(const tn_plan *plan, size_t id) {
  const tn_slot *slot = &schedule_of(plan)->slots.items[id];
  return slot->home == TN_IN_PLAN && slot->is_read ? plan->infos[id].constant : NULL;
}

static tn_status upload_computed(tn_plan *plan) {
  const tn_backend *backend = plan->executable->backend;
  size_t count = schedule_of(plan)->slots.count, bytes = 0;
  if (plan->uploaded) return NULL;
  for (size_t id = 0; id < count; id++)
    if (computed_for_steps(plan, id)) bytes += tn_aligned_size(plan->infos[id].constant->bytes);
  if (!bytes) return NULL;
  TN_TRY(tn_backend_allocate(backend, TN_PLACE_DEVICE, bytes, &plan->uploaded));
  for (size_t id = 0, offset = 0; id < count; id++) {
    const tn_tensor *tensor = computed_for_steps(plan, id);
    if (!tensor) continue;
    plan->placements[id].address = (char *)plan->uploaded + offset;
    TN_TRY(tn_backend_copy(backend, plan->placements[id].address, tensor->data, tensor->bytes));
    offset += tn_aligned_size(tensor->bytes);
  }
  return NULL;
}

static tn_status provide_locked(tn_plan *plan, size_t first, size_t end) {
  const tn_executable *executable = plan->executable;
  tn_status status = NULL;
  for (size_t step = first; step < end && !status; step++) {
    tn_site site = tn_executable_site(executable, step);
    status =
        tn_weights_request(&executable->depot->weights, &site, plan->steps[step].choice.tactic);
  }
  TN_TRY(
      tn_status_first(status, tn_weights_upload(&executable->depot->weights, executable->backend)));
  for (size_t step = first; step < end; step++) {
    tn_step *planned = &plan->steps[step];
    uint64_t key = tn_executable_kernel(executable, step, &planned->choice)->key;
    TN_TRY(tn_depot_load(executable->depot, key, &planned->kernel));
    const tn_node *node = schedule_of(plan)->steps.items[step];
    planned->packed = tn_weights_packed(&executable->depot->weights, node, planned->choice.tactic);
    for (int i = 0; i < node->input_count; i++) {
      const tn_slot *owner = tn_schedule_touched(schedule_of(plan), node, i);
      if (owner && owner->home == TN_IN_WEIGHTS)
        plan->placements[owner->owner->id].address =
            tn_weights_constant(&executable->depot->weights, executable->backend, owner->owner);
    }
  }
  return NULL;
}

// Brings to the device what a range of steps needs for their choices.
static tn_status provide(tn_plan *plan, size_t first, size_t end) {
  TN_TRY(upload_computed(plan));
  tn_mutex_lock(&plan->executable->depot->mutex);
  tn_status status = provide_locked(plan, first, end);
  tn_mutex_unlock(&plan->executable->depot->mutex);
  return status;
}

tn_status tn_plan_prepare(tn_plan *plan) {
  size_t steps = schedule_of(plan)->steps.count;
  tn_choices choices = {0};
  tn_status status = NULL;
  for (size_t step = 0; step < steps && !status; step++) status = choose(plan, step, &choices);
  tn_free(choices.list.items);
  if (status) return status;
  TN_TRY(tn_plan_find_waves(plan));
  TN_TRY(tn_plan_place(plan));
  return provide(plan, 0, steps);
}

tn_status tn_plan_prepare_step(tn_plan *plan, size_t step, const tn_choice *choice) {
  plan->steps[step].choice = *choice;
  return provide(plan, step, step + 1);
}
