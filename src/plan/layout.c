// Chooses formats. Any step can write any format, so a backward sweep asks each value's readers
// what they wish for, and a forward sweep grants that. A copy is added only where a convolution or
// a matrix product is still unserved, and a reshape or a transpose is a view wherever it can be.
#include "plan/schedule.h"
#include "plan/views.h"

typedef enum { NO_WISH = 0, FOR_ANY_VIEW, FOR_VIEW, FOR_PRODUCT, FOR_CALLER } strength;

typedef struct {
  strength strength;
  tn_format format;        // With no type if any will do.
  const tn_node *reshape;  // With FOR_ANY_VIEW: any format will do of which this is a view.
  tn_value *converted;     // A copy that already serves a product.
} wish;

static tn_type stored_type(const tn_policy *policy, tn_type type) {
  switch (type) {
    case TN_FLOAT32: return policy->abilities.float32_as;
    case TN_FLOAT16: return policy->float16_as;
    case TN_BFLOAT16: return TN_FLOAT32;
    default: return type;
  }
}

static tn_format product_format(const tn_schedule *schedule, const tn_node *node,
                                const tn_info *info) {
  return tn_format_with_innermost(stored_type(&schedule->policy, info->type), info,
                                  tn_node_channel_axis(node, info), schedule->policy.aligns_rows);
}

// A product computes in the type of its first input, and packs its weights to match.
static tn_format product_input_format(const tn_schedule *schedule, const tn_node *node, int index) {
  tn_format format = product_format(schedule, node, &tn_node_input(node, index)->info);
  if (node->keeps) format.type = tn_type_widened(format.type);
  return format;
}

static bool is_computed(const tn_schedule *schedule, const tn_node *node) {
  const tn_slot *slot = &schedule->slots.items[tn_node_output(node)->id];
  return slot->is_read && slot->home != TN_IN_PLAN;
}

static void express(wish *wishes, const tn_value *value, strength how_much, tn_format format) {
  if (how_much > wishes[value->id].strength) wishes[value->id] = (wish){how_much, format};
}

static void wish_for_reshape(wish *wishes, const tn_node *node) {
  const tn_value *input = tn_node_input(node, 0), *output = tn_node_output(node);
  const wish *after = &wishes[output->id];
  tn_format format;
  if (after->strength && tn_format_reshaped(&after->format, &output->info, &input->info, &format))
    express(wishes, input, FOR_VIEW, format);
  else if (!wishes[input->id].strength)
    wishes[input->id] =
        (wish){FOR_ANY_VIEW, tn_format_row_major(after->format.type, input->info.rank), node};
}

// A node that may need no step asks for what would let it give its own readers their wish.
static void pass_wish_back(wish *wishes, const tn_node *node) {
  const wish *after = &wishes[tn_node_output(node)->id];
  if (node->op->kind == TN_OP_RESHAPES) {
    wish_for_reshape(wishes, node);
  } else if (after->strength && node->op->kind == TN_OP_TRANSPOSES) {
    express(wishes, tn_node_input(node, 0), FOR_VIEW,
            tn_format_transposed(after->format, node, true));
  } else if (after->strength > FOR_ANY_VIEW && tn_node_cuts_rows(node, &after->format)) {
    for (int i = 0; i < node->input_count; i++)
      if (tn_node_reads(node, i)) express(wishes, tn_node_input(node, i), FOR_VIEW, after->format);
  }
}

static void gather_wishes(const tn_schedule *schedule, wish *wishes) {
  for (const tn_node *node = schedule->graph->last; node; node = node->previous) {
    if (!is_computed(schedule, node)) continue;
    const tn_value *output = tn_node_output(node);
    if (output->is_output)
      express(wishes, output, FOR_CALLER,
              tn_format_row_major(output->info.type, output->info.rank));
    for (int i = 0; i < tn_node_own_inputs(node); i++)
      if (tn_node_sums_channels_of(node, i))
        express(wishes, tn_node_input(node, i), FOR_PRODUCT,
                product_input_format(schedule, node, i));
    // A Stem reads any format, and this one is the smallest.
    if (node->op == &tn_op_stem)
      express(wishes, tn_node_input(node, 0), FOR_VIEW,
              tn_format_row_major(TN_FLOAT16, tn_node_input(node, 0)->info.rank));
    pass_wish_back(wishes, node);
  }
}

// Follows the inputs, so that a chain of steps stays in the format that a product gave it.
static tn_format natural_format(const tn_schedule *schedule, const tn_node *node) {
  const tn_info *info = &tn_node_output(node)->info;
  if (tn_node_is_product(node)) return product_format(schedule, node, info);
  // A norm's statistics need all their digits, and are cut in two along their channels.
  if (node->op == &tn_op_group_moments) return tn_format_with_innermost(TN_FLOAT32, info, 1, true);
  tn_format format = tn_format_row_major(info->type, info->rank);
  bool has_order = node->op->kind != TN_OP_COMPUTES;
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *input = node->inputs[i].value;
    if (!tn_node_reads(node, i) || input->info.type != info->type) continue;
    const tn_format *given = tn_schedule_format(schedule, input);
    if (given->type != info->type) format.type = given->type;
    if (has_order || input->info.rank != info->rank ||
        tn_schedule_owner(schedule, input)->home != TN_IN_ARENA)
      continue;
    has_order = true;
    memcpy(format.order, given->order, sizeof format.order);
    if (schedule->policy.aligns_rows &&
        tn_format_has_aligned_rows(given, &input->info, given->order))
      tn_format_align(&format, info);
  }
  return format;
}

static bool try_view(tn_schedule *schedule, const tn_node *node) {
  if (node->op->kind != TN_OP_RESHAPES && node->op->kind != TN_OP_TRANSPOSES) return false;
  const tn_value *input = tn_node_input(node, 0), *output = tn_node_output(node);
  tn_slot *slots = schedule->slots.items, *slot = &slots[output->id];
  tn_slot *owner = &slots[slots[input->id].owner->id];
  tn_format format = slots[input->id].format;
  if (node->op->kind == TN_OP_TRANSPOSES)
    format = tn_format_transposed(format, node, false);
  else if (!tn_format_reshaped(&slots[input->id].format, &input->info, &output->info, &format))
    return false;
  if (output->is_output) {
    if (owner->home != TN_IN_ARENA || format.type != output->info.type ||
        !tn_format_is_dense(&format, &output->info))
      return false;
    // The step that computes the owner writes straight into the caller's buffer.
    owner->home = TN_IN_OUTPUT;
    owner->port = slot->port;
  }
  slot->format = format;
  slot->owner = owner->owner;
  slot->is_step = false;
  return true;
}

static bool serves(const tn_schedule *schedule, const tn_value *value, const tn_format *wanted) {
  return tn_schedule_format(schedule, value)->type == wanted->type &&
         tn_schedule_has_rows(schedule, value, wanted->order);
}

static tn_status serve_product(tn_schedule *schedule, tn_node *node, int index, wish *wishes) {
  tn_value *input = tn_node_input(node, index), **copy = &wishes[input->id].converted;
  tn_format wanted = product_input_format(schedule, node, index);
  if (serves(schedule, input, &wanted)) return NULL;
  if (!*copy || !serves(schedule, *copy, &wanted)) {
    TN_TRY(tn_schedule_add_copy(schedule, node, input, copy));
    schedule->slots.items[(*copy)->id].format = wanted;
  }
  tn_use_set(&node->inputs[index], *copy);
  return NULL;
}

static bool is_content(const wish *wished, const tn_format *format, const tn_info *info) {
  tn_format view;
  return !wished->strength ||
         (wished->strength == FOR_ANY_VIEW &&
          tn_format_reshaped(format, info, &tn_node_output(wished->reshape)->info, &view));
}

static tn_format granted_format(const tn_schedule *schedule, const tn_node *node,
                                const wish *wished) {
  const tn_value *output = tn_node_output(node);
  tn_format natural = natural_format(schedule, node);
  tn_format format = is_content(wished, &natural, &output->info) ? natural : wished->format;
  format.type = wished->format.type ? wished->format.type : natural.type;
  bool is_wide = schedule->slots.items[output->id].is_wide || node->keeps >= TN_KEEPS_RESULT;
  if (is_wide && wished->strength != FOR_CALLER) format.type = tn_type_widened(format.type);
  return format;
}

// A copy has faster kernels than a reshape, which divides to find each element.
static tn_status reshape_by_copy(tn_schedule *schedule, tn_node *node) {
  tn_value *input = tn_node_input(node, 0), *output = tn_node_output(node), *copy;
  tn_format format;
  if (!tn_format_reshaped(tn_schedule_format(schedule, output), &output->info, &input->info,
                          &format))
    return NULL;
  TN_TRY(tn_schedule_add_copy(schedule, node, input, &copy));
  schedule->slots.items[copy->id].format = format;
  copy->producer->name = tn_node_label(node);
  tn_use_set(&node->inputs[0], copy);
  try_view(schedule, node);
  return NULL;
}

static tn_status grant_wishes(tn_schedule *schedule, wish *wishes) {
  TN_EACH_NODE(node, schedule->graph) {
    if (!is_computed(schedule, node) || try_view(schedule, node)) continue;
    for (int i = 0; i < tn_node_own_inputs(node); i++)
      if (tn_node_sums_channels_of(node, i)) TN_TRY(serve_product(schedule, node, i, wishes));
    size_t id = tn_node_output(node)->id;
    schedule->slots.items[id].format = granted_format(schedule, node, &wishes[id]);
    schedule->slots.items[id].is_step = true;
    if (node->op->kind == TN_OP_RESHAPES) TN_TRY(reshape_by_copy(schedule, node));
  }
  return NULL;
}

tn_status tn_schedule_lay_out(tn_schedule *schedule) {
  wish *wishes;
  TN_TRY(TN_ALLOC(wishes, schedule->graph->values.count));
  gather_wishes(schedule, wishes);
  tn_status status = grant_wishes(schedule, wishes);
  tn_free(wishes);
  return status;
}
