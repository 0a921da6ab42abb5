// Runs a plugin's stage, on the items that earlier stages have left.
#include "flow/machine.h"

// The rule runs again only when the inputs' shapes change.
static tn_status find_shapes(tn_machine *machine, const tn_plugin_stage *stage) {
  tn_stage_state *state = &machine->states[machine->stage];
  tn_invocation *v = &state->invocation;
  bool is_current = state->has_shapes;
  for (int i = 0; i < stage->node->input_count && is_current; i++) {
    const tn_item *item = tn_machine_input(machine, stage->node, i);
    is_current = !item || tn_shape_equal(&v->inputs[i].shape, &item->tensor.shape);
  }
  if (is_current) return NULL;
  state->has_shapes = false;
  tn_invocation_clear(v);
  TN_TRY(tn_invocation_init(v, stage->node));
  for (int i = 0; i < stage->node->input_count; i++) {
    const tn_item *item = tn_machine_input(machine, stage->node, i);
    if (item) v->inputs[i].shape = item->tensor.shape;
  }
  TN_TRY(tn_invocation_find_shapes(v, stage->depot->workspace_limit));
  state->has_shapes = true;
  return NULL;
}

static tn_status find_inputs(tn_machine *machine, const tn_plugin_stage *stage, bool on_gpu,
                             tn_invocation *v) {
  for (int i = 0; i < stage->node->input_count; i++) {
    const tn_value *value = tn_node_input(stage->node, i);
    tn_item *item = tn_machine_item(machine, value);
    if (value && value->info.constant) {
      v->inputs[i].data = on_gpu ? stage->weights[i] : value->info.constant->data;
    } else if (item) {
      TN_TRY(on_gpu ? tn_item_send(&machine->store, item) : tn_item_fetch(&machine->store, item));
      v->inputs[i].data = on_gpu ? item->device : item->tensor.data;
    }
  }
  return NULL;
}

// Where the stage runs.
static tn_status make_item(tn_store *store, const tn_plugin_stage *stage, tn_plugin_tensor *wanted,
                           tn_item **out_item) {
  if (stage->is_on_gpu || !store->blocks.backend->device) {
    TN_TRY(tn_item_create(store, wanted->type, &wanted->shape, NULL, out_item));
    wanted->data = (*out_item)->device;
    return NULL;
  }
  tn_tensor tensor;
  TN_TRY(tn_tensor_create(wanted->type, &wanted->shape, &tensor));
  wanted->data = tensor.data;
  return tn_item_of_tensor(tensor, out_item);
}

tn_status tn_machine_run_plugin(tn_machine *machine, const tn_plugin_stage *stage) {
  tn_store *store = &machine->store;
  tn_invocation *v = &machine->states[machine->stage].invocation;
  TN_TRY(find_shapes(machine, stage));
  if (machine->audit) {
    TN_TRY(find_inputs(machine, stage, false, v));
    TN_TRY(tn_plugin_stage_try(stage, v, true));
  }
  TN_TRY(find_inputs(machine, stage, stage->is_on_gpu, v));
  for (int i = 0; i < stage->node->output_count; i++)
    TN_TRY(make_item(store, stage, &v->outputs[i],
                     tn_machine_place(machine, stage->node->outputs[i])));
  tn_plugin_tensor workspace = {TN_UINT8, {1, {(int64_t)v->call.workspace_bytes}}};
  tn_item *scratch = NULL;
  if (v->call.workspace_bytes) TN_TRY(make_item(store, stage, &workspace, &scratch));
  v->call.workspace = workspace.data;
  tn_status status = tn_plugin_stage_launch(stage, v, store->stream);
  tn_item_release(store, scratch);
  return status;
}
