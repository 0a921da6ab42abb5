#include "plan/schedule.h"

#include "plan/views.h"

bool tn_schedule_has_rows(const tn_schedule *schedule, const tn_value *value, const int *order) {
  const tn_format *format = tn_schedule_format(schedule, value);
  return schedule->policy.aligns_rows ? tn_format_has_aligned_rows(format, &value->info, order)
                                      : tn_format_follows(format, &value->info, order);
}

bool tn_node_reads(const tn_node *node, int index) {
  bool is_own = index < tn_node_own_inputs(node);
  return node->inputs[index].value && !(is_own && node->op->shape_inputs >> index & 1);
}

const tn_slot *tn_schedule_touched(const tn_schedule *schedule, const tn_node *node, int index) {
  if (index >= 0 && !tn_node_reads(node, index)) return NULL;
  return tn_schedule_owner(schedule, index < 0 ? tn_node_output(node) : node->inputs[index].value);
}

int tn_node_channel_axis(const tn_node *node, const tn_info *tensor) {
  if (!tn_is_real(tensor->type)) return -1;
  if (node->op->convolves) return 1;
  if (node->op == &tn_op_fused_attention) return tensor->rank - 1;
  bool of_matrices = node->op == &tn_op_matmul && tn_node_input(node, 0)->info.rank > 1 &&
                     tn_node_input(node, 1)->info.rank > 1;
  return of_matrices ? tensor->rank - 1 : -1;
}

static tn_status add_slot(tn_schedule *schedule, const tn_value *value) {
  tn_slot slot = {.format = tn_format_row_major(value->info.type, value->info.rank),
                  .owner = value,
                  .home = value->info.constant ? TN_IN_WEIGHTS : TN_IN_ARENA};
  return TN_PUSH(schedule->slots, slot);
}

tn_status tn_schedule_add_copy(tn_schedule *schedule, tn_node *before, tn_value *value,
                               tn_value **out_copy) {
  tn_graph *graph = schedule->graph;
  tn_node *node;
  TN_TRY(tn_graph_add_value(graph, value->name, out_copy));
  tn_info *info = &(*out_copy)->info;
  *info = value->info;
  info->constant = NULL;
  info->elements = NULL;
  TN_TRY(add_slot(schedule, *out_copy));
  tn_slot *slot = &schedule->slots.items[(*out_copy)->id];
  slot->is_read = slot->is_step = true;

  TN_TRY(tn_graph_add_node(graph, before, 1, &node));
  TN_TRY(TN_REGION_ALLOC(&graph->region, node->program, 1));
  *node->program = tn_program_of_copy(info->type, value->name);
  node->op = &tn_op_program;
  node->op_type = tn_op_identity.name;
  node->operand_count = 1;
  tn_node_set_output(node, 0, *out_copy);
  return tn_node_set_inputs(graph, node, &value, 1);
}

// Works back from the outputs, to find what each run and each plan must compute.
static void trace_needs(tn_schedule *schedule) {
  tn_slot *slots = schedule->slots.items;
  for (const tn_node *node = schedule->graph->last; node; node = node->previous) {
    const tn_value *output = tn_node_output(node);
    tn_slot *slot = &slots[output->id];
    slot->is_read |= output->is_output;
    if (node->op->kind == TN_OP_MEASURES) {
      slot->home = TN_IN_PLAN;
      continue;
    }
    for (int i = 0; i < node->input_count; i++) {
      const tn_value *input = node->inputs[i].value;
      if (!input) continue;
      if (slot->home != TN_IN_PLAN && tn_node_reads(node, i))
        slots[input->id].is_read |= slot->is_read;
      else if (input->is_input)
        slots[input->id].is_key = true;
      else if (!input->info.constant)
        slots[input->id].home = TN_IN_PLAN;
    }
  }
}

static tn_status place_ports(tn_schedule *schedule) {
  tn_graph *graph = schedule->graph;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tn_slot *slot = &schedule->slots.items[graph->inputs.items[i]->id];
    slot->home = TN_IN_INPUT;
    slot->port = i;
  }
  for (size_t i = 0; i < graph->outputs.count; i++) {
    tn_value **output = &graph->outputs.items[i];
    // An output that no step computes still has to reach the caller's buffer.
    if (schedule->slots.items[(*output)->id].home != TN_IN_ARENA) {
      schedule->slots.items[(*output)->id].is_read = true;
      (*output)->is_output = false;
      TN_TRY(tn_schedule_add_copy(schedule, NULL, *output, output));
      (*output)->is_output = true;
    }
    tn_slot *slot = &schedule->slots.items[(*output)->id];
    slot->home = TN_IN_OUTPUT;
    slot->port = i;
  }
  return NULL;
}

// Formats are not chosen yet, but rows are nearly always channels or the last axis.
static bool is_likely_view(const tn_node *node) {
  tn_cut cut;
  return tn_cut_of_node(node, &cut) &&
         (cut.axis == 1 || cut.axis == tn_node_output(node)->info.rank - 1);
}

static tn_status list_steps(tn_schedule *schedule) {
  TN_EACH_NODE(node, schedule->graph) {
    if (schedule->slots.items[tn_node_output(node)->id].is_step)
      TN_TRY(TN_PUSH(schedule->steps, node));
  }
  return NULL;
}

static tn_status fill(tn_schedule *schedule, const tn_graph *source, const tn_excerpt *part) {
  TN_TRY(tn_graph_copy(source, part, &schedule->graph));
  tn_graph *graph = schedule->graph;
  TN_TRY(tn_graph_infer(graph));
  tn_abilities abilities = schedule->policy.abilities;
  if (abilities.merges) TN_TRY(tn_graph_merge_layers(graph, abilities));
  TN_TRY(tn_graph_fuse(graph, is_likely_view));
  tn_graph_compact(graph);
  for (size_t i = 0; i < graph->values.count; i++)
    TN_TRY(add_slot(schedule, graph->values.items[i]));
  trace_needs(schedule);
  TN_TRY(place_ports(schedule));
  TN_TRY(tn_schedule_find_wide(schedule));
  TN_TRY(tn_schedule_lay_out(schedule));
  TN_TRY(tn_schedule_share_rows(schedule));
  TN_TRY(list_steps(schedule));
  return tn_graph_verify(graph);
}

tn_status tn_schedule_create(const tn_graph *source, const tn_excerpt *part, tn_policy policy,
                             tn_schedule **out_schedule) {
  tn_schedule *schedule;
  *out_schedule = NULL;
  TN_TRY(TN_ALLOC(schedule, 1));
  schedule->policy = policy;
  tn_status status = fill(schedule, source, part);
  if (status) tn_schedule_destroy(schedule);
  *out_schedule = status ? NULL : schedule;
  return status;
}

void tn_schedule_destroy(tn_schedule *schedule) {
  if (!schedule) return;
  tn_graph_destroy(schedule->graph);
  tn_free(schedule->slots.items);
  tn_free((void *)schedule->steps.items);
  tn_free(schedule);
}
