// Runs one segment of a flow, on the items that earlier stages have left.
#include "flow/machine.h"

typedef struct {
  tn_machine *machine;
  const tn_stage *stage;
  tn_shape *shapes;
  const tn_tensor **keys;
  void **ports;  // The inputs, and then the outputs.
} launch;

static tn_status gather_inputs(const launch *l) {
  const tn_schedule *schedule = l->stage->segment->schedule;
  for (size_t i = 0; i < l->stage->part.input_count; i++) {
    tn_item *item = tn_machine_item(l->machine, l->stage->part.inputs[i]);
    if (tn_schedule_input(schedule, i)->is_key) TN_TRY(tn_item_fetch(&l->machine->store, item));
    if (tn_schedule_input(schedule, i)->is_read) TN_TRY(tn_item_send(&l->machine->store, item));
    l->shapes[i] = item->tensor.shape;
    l->keys[i] = &item->tensor;
    l->ports[i] = item->device;
  }
  return NULL;
}

static tn_status find_plan(const launch *l, tn_replay **out_replay) {
  tn_replays *replays = &l->machine->states[l->machine->stage].replays;
  tn_feed feed = {l->shapes, l->keys};
  if ((*out_replay = tn_replays_find(replays, &feed))) return NULL;
  if (l->machine->store.is_captured) return tn_refuse_to_allocate();
  if (tn_replays_are_full(replays, TN_FEWEST_PLANS)) TN_TRY(tn_store_wait(&l->machine->store));
  return tn_replays_add(replays, TN_FEWEST_PLANS, l->stage->segment, &feed, out_replay);
}

static tn_status make_room(const launch *l, const tn_plan *plan) {
  tn_machine *machine = l->machine;
  const tn_excerpt *part = &l->stage->part;
  if (!machine->arena || machine->arena->bytes < plan->arena_bytes) {
    tn_blocks_give_back(&machine->store.blocks, machine->arena);
    machine->arena = NULL;
    // Not a spare one, which the same run would then lack when it is repeated under capture.
    TN_TRY(tn_store_allocate(&machine->store, plan->arena_bytes, &machine->arena));
  }
  for (size_t i = 0; i < part->output_count; i++) {
    tn_shape shape = tn_plan_output_shape(plan, i);
    tn_item **item = tn_machine_place(machine, part->outputs[i]);
    TN_TRY(tn_item_create(&machine->store, part->outputs[i]->info.type, &shape, NULL, item));
    l->ports[part->input_count + i] = (*item)->device;
  }
  return NULL;
}

static tn_status run(const launch *l) {
  tn_store *store = &l->machine->store;
  tn_replay *replay;
  TN_TRY(gather_inputs(l));
  TN_TRY(find_plan(l, &replay));
  // Shapes that come from data may never come again, and short segments are mostly boundary, which
  // is patched at the cost of a launch. Neither repays making a graph.
  enum { SHORT = 16 };
  bool one_by_one = !replay->is_prepared || l->stage->segment->schedule->steps.count < SHORT;
  if (store->is_captured && !replay->is_prepared) return tn_refuse_to_allocate();
  replay->is_captured |= store->is_captured;
  TN_TRY(tn_replay_prepare(replay));
  TN_TRY(make_room(l, replay->plan));
  tn_addresses addresses = {l->machine->arena->data, l->ports,
                            l->ports + l->stage->part.input_count, store->fault};
  if (l->machine->profiler)
    TN_TRY(tn_profiler_time_plan(l->machine->profiler, replay->plan, &addresses, store->stream));
  tn_audit *audit = l->machine->audit;
  TN_TRY(audit
             ? tn_audit_run(audit, replay->plan, &addresses, store->stream)
             : tn_replay_run(replay, &addresses, store->stream, one_by_one || store->is_captured));
  return store->blocks.backend->device ? NULL : tn_store_wait(store);
}

tn_status tn_machine_run_segment(tn_machine *machine) {
  launch l = {machine, &machine->store.flow->stages.items[machine->stage]};
  size_t inputs = l.stage->part.input_count;
  tn_status status = TN_ALLOC(l.shapes, inputs);
  if (!status) status = TN_ALLOC(l.keys, inputs);
  if (!status) status = TN_ALLOC(l.ports, inputs + l.stage->part.output_count);
  if (!status) status = run(&l);
  tn_free(l.shapes);
  tn_free((void *)l.keys);
  tn_free(l.ports);
  return status;
}
