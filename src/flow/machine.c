#include "flow/machine.h"

#include "base/system.h"
#include "ops/flow/region.h"

tn_status tn_machine_create(tn_flow *flow, tn_machine **out_machine) {
  tn_machine *machine;
  *out_machine = NULL;
  TN_TRY(TN_ALLOC(machine, 1));
  machine->store = (tn_store){flow, {flow->depot.backend}};
  tn_status status = TN_ALLOC(machine->items, flow->graph->values.count);
  if (!status) status = TN_ALLOC(machine->states, flow->stages.count);
  if (status) tn_machine_destroy(machine);
  *out_machine = status ? NULL : machine;
  return status;
}

void tn_machine_destroy(tn_machine *machine) {
  if (!machine) return;
  const tn_flow *flow = machine->store.flow;
  for (size_t i = 0; machine->items && i < flow->graph->values.count; i++)
    tn_item_release(&machine->store, machine->items[i]);
  for (size_t i = 0; machine->states && i < flow->stages.count; i++) {
    tn_replays_clear(&machine->states[i].replays);
    tn_invocation_clear(&machine->states[i].invocation);
  }
  tn_blocks_give_back(&machine->store.blocks, machine->arena);
  tn_blocks_trim(&machine->store.blocks, 0);
  tn_free(machine->items);
  tn_free(machine->states);
  tn_free(machine);
}

void tn_machine_set(tn_machine *machine, const tn_value *value, tn_item *item) {
  tn_item_release(&machine->store, machine->items[value->id]);
  machine->items[value->id] = item;
}

tn_item **tn_machine_place(tn_machine *machine, const tn_value *value) {
  tn_machine_set(machine, value, NULL);
  return &machine->items[value->id];
}

// A constant becomes an item when it is first needed, and stays one.
static tn_status provide(tn_machine *machine, const tn_value *value) {
  if (!value || !value->info.constant || machine->items[value->id]) return NULL;
  return tn_item_of_tensor(tn_tensor_share(value->info.constant), &machine->items[value->id]);
}

static tn_status run_host_function(tn_machine *machine, const tn_node *node) {
  const tn_tensor *inputs[TN_KERNEL_INPUTS] = {0};
  tn_tensor outputs[TN_HOST_OUTPUTS] = {0};
  for (int i = 0; i < node->input_count; i++) {
    tn_item *item = tn_machine_input(machine, node, i);
    if (item) TN_TRY(tn_item_fetch(&machine->store, item));
    inputs[i] = item ? &item->tensor : NULL;
  }
  tn_status status = node->op->host(node, inputs, outputs);
  for (int i = 0; i < TN_HOST_OUTPUTS; i++) {
    if (!status && i < node->output_count)
      status = tn_item_of_tensor(outputs[i], tn_machine_place(machine, node->outputs[i]));
    else
      tn_tensor_release(&outputs[i]);
  }
  return status;
}

static tn_status run_node(tn_machine *machine, const tn_node *node) {
  for (int i = 0; i < node->input_count; i++) TN_TRY(provide(machine, tn_node_input(node, i)));
  if (node->op->host) return run_host_function(machine, node);
  return tn_op_is_marker(node->op) ? tn_machine_run_marker(machine, node)
                                   : tn_machine_run_sequence(machine, node);
}

static tn_status run_single(tn_machine *machine, const tn_stage *stage) {
  tn_status status = stage->plugin ? tn_machine_run_plugin(machine, stage->plugin)
                                   : run_node(machine, stage->part.first);
  // The model passed its rules when it was built, so the inputs are at fault.
  status = tn_status_recode(status, TN_INVALID_FORMAT, TN_INVALID_ARGUMENT);
  return tn_status_annotate(status, "%s", tn_node_phrase(stage->part.first).text);
}

// With the stream idle before and after, so that it has the clock to itself.
static tn_status time_single(tn_machine *machine, const tn_stage *stage) {
  tn_timing *timing = &machine->profiler->stages[machine->stage];
  TN_TRY(tn_store_wait(&machine->store));
  double start = tn_system_seconds();
  TN_TRY(run_single(machine, stage));
  TN_TRY(tn_store_wait(&machine->store));
  timing->seconds += (tn_system_seconds() - start - timing->seconds) / (double)++timing->runs;
  return NULL;
}

static tn_status run_stage(tn_machine *machine, const tn_stage *stage) {
  if (stage->segment) return tn_machine_run_segment(machine);
  return machine->profiler ? time_single(machine, stage) : run_single(machine, stage);
}

tn_status tn_machine_run(tn_machine *machine, const tn_shape *input_shapes,
                         const tn_addresses *addresses, void *stream) {
  const tn_flow *flow = machine->store.flow;
  const tn_graph *graph = flow->graph;
  machine->store.stream = stream;
  machine->store.fault = addresses->fault;
  machine->store.blocks.runs++;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_value *input = graph->inputs.items[i];
    TN_TRY(tn_item_create(&machine->store, input->info.type, &input_shapes[i], addresses->inputs[i],
                          tn_machine_place(machine, input)));
  }
  for (machine->stage = 0; machine->stage < flow->stages.count; machine->stage = machine->next) {
    const tn_stage *stage = &flow->stages.items[machine->stage];
    machine->next = machine->stage + 1;
    TN_TRY(run_stage(machine, stage));
    for (size_t i = 0; machine->next > machine->stage && i < stage->spent.count; i++)
      tn_machine_set(machine, stage->spent.items[i], NULL);
  }
  for (size_t i = 0; i < graph->outputs.count; i++)
    TN_TRY(provide(machine, graph->outputs.items[i]));
  return NULL;
}

const tn_item *tn_machine_output(const tn_machine *machine, size_t index) {
  return tn_machine_item(machine, machine->store.flow->graph->outputs.items[index]);
}

void tn_machine_finish(tn_machine *machine, bool is_idle) {
  enum { IDLE_RUNS = 16 };
  const tn_flow *flow = machine->store.flow;
  for (size_t i = 0; i < flow->graph->inputs.count; i++)
    tn_machine_set(machine, flow->graph->inputs.items[i], NULL);
  for (size_t i = 0; i < flow->stages.count; i++) {
    const tn_excerpt *part = &flow->stages.items[i].part;
    for (size_t j = 0; j < part->output_count; j++) tn_machine_set(machine, part->outputs[j], NULL);
  }
  if (is_idle && !machine->store.was_captured) tn_blocks_trim(&machine->store.blocks, IDLE_RUNS);
}
