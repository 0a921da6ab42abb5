#include "ops/program.h"
#include "passes/passes.h"

// A program that is being put together from others.
typedef struct {
  tn_program program;
  tn_value *operands[TN_MAX_OPERANDS];
  int operand_count;
  bool overflowed;
} draft;

static tn_argument operand(draft *d, tn_value *value) {
  int index = 0;
  while (index < d->operand_count && d->operands[index] != value) index++;
  if (index == TN_MAX_OPERANDS)
    d->overflowed = true;
  else if (index == d->operand_count)
    d->operands[d->operand_count++] = value;
  return (tn_argument){.source = TN_FROM_OPERAND, .index = index};
}

// Appends a node's program, in which `replacement` stands for the operand `replaced`.
static void append(draft *d, const tn_node *node, const tn_value *replaced,
                   tn_argument replacement) {
  int base = d->program.count;
  d->overflowed |= base + node->program->count > TN_MAX_INSTRUCTIONS;
  for (int i = 0; i < node->program->count && !d->overflowed; i++) {
    tn_instruction instruction = node->program->instructions[i];
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      tn_argument *argument = &instruction.arguments[j];
      if (argument->source == TN_FROM_INSTRUCTION) argument->index += base;
      if (argument->source != TN_FROM_OPERAND) continue;
      tn_value *value = tn_node_operand(node, argument->index);
      *argument = value == replaced ? replacement : operand(d, value);
    }
    d->program.instructions[d->program.count++] = instruction;
  }
}

// Makes the node being looked at `anchor`, or nothing, followed by the draft.
static tn_status commit(tn_rewriter *rw, const draft *d, const tn_node *anchor) {
  tn_node *node = rw->node;
  if (!node->program) TN_TRY(TN_REGION_ALLOC(&rw->graph->region, node->program, 1));
  *node->program = d->program;
  node->op = anchor ? anchor->op : &tn_op_program;
  tn_value *inputs[TN_KERNEL_INPUTS + TN_MAX_OPERANDS];
  int count = 0;
  if (anchor) {
    node->name = tn_node_label(anchor);
    tn_node_keep(node, anchor->keeps);
    node->op_type = anchor->op_type;
    node->opset = anchor->opset;
    node->attributes = anchor->attributes;
    node->attribute_count = anchor->attribute_count;
    node->params = anchor->params;
    for (; count < anchor->input_count; count++) inputs[count] = tn_node_input(anchor, count);
  }
  for (int i = 0; i < d->operand_count; i++) inputs[count++] = d->operands[i];
  node->operand_count = d->operand_count;
  tn_rewriter_set_inputs(rw, inputs, count);
  return NULL;
}

// A single real number, which does not give the result its rank.
static bool is_literal(const tn_node *node, const tn_info *info) {
  if (!info->constant || !tn_is_real(info->type) || tn_info_count(info) != 1) return false;
  for (int i = 0; i < node->input_count; i++) {
    const tn_value *other = tn_node_input(node, i);
    if (other && !other->info.constant && other->info.rank >= info->rank) return true;
  }
  return false;
}

static tn_status make_program(tn_rewriter *rw, tn_node *node) {
  if (!node->op->scalar) return NULL;
  draft d = {.program = {1, {tn_instruction_of_node(node)}}};
  for (int i = 0; i < node->input_count; i++) {
    tn_value *input = tn_node_input(node, i);
    if (!input) continue;
    const tn_info *info = &input->info;
    d.program.instructions[0].arguments[i] =
        is_literal(node, info)
            ? (tn_argument){.source = TN_FROM_LITERAL,
                            .literal = tn_get_real(info->type, info->constant->data, 0)}
            : operand(&d, input);
  }
  return commit(rw, &d, NULL);
}

// Whether `value` certainly repeats in `result`, so that fusing would compute it many times.
static bool is_repeated(const tn_info *value, const tn_info *result) {
  for (int axis = 0; axis < result->rank; axis++)
    if (tn_dim_is(tn_info_aligned_dim(value, result->rank, axis), 1) &&
        !tn_dim_is(result->dims[axis], 1))
      return true;
  return false;
}

static tn_status join_programs(tn_rewriter *rw, tn_node *node) {
  for (int i = 0; node->op == &tn_op_program && i < node->operand_count; i++) {
    tn_value *value = tn_node_operand(node, i);
    const tn_node *producer = tn_value_producer_if(value, &tn_op_program);
    if (!producer || tn_value_sole_user(value) != node ||
        is_repeated(&value->info, &tn_node_output(node)->info))
      continue;
    draft d = {0};
    append(&d, producer, NULL, (tn_argument){0});
    append(&d, node, value,
           (tn_argument){.source = TN_FROM_INSTRUCTION, .index = d.program.count - 1});
    if (d.overflowed) continue;
    tn_node_keep(node, producer->keeps);
    return commit(rw, &d, NULL);
  }
  return NULL;
}

typedef struct {
  bool (*may_be_free)(const tn_node *node);
} attaching_options;

static tn_status attach_program(tn_rewriter *rw, tn_node *node) {
  const attaching_options *options = rw->context;
  const tn_info *result = &tn_node_output(node)->info;
  // Tuned kernels take no other types, and losing them costs far more than a step of its own.
  unsigned types = 1u << result->type | 1 << TN_FLOAT32 | 1 << TN_FLOAT16;
  if (!tn_program_uses_only(node->program, types)) return NULL;
  for (int i = 0; node->op == &tn_op_program && i < node->operand_count; i++) {
    tn_value *value = tn_node_operand(node, i);
    const tn_node *anchor = value->producer;
    if (!anchor || !anchor->op->takes_program || anchor->program ||
        tn_value_sole_user(value) != node || value->info.type != result->type ||
        !tn_info_same_shape(&value->info, result) || options->may_be_free(anchor))
      continue;
    // On the CPU the result reaches the program by way of the output, which may have 16 bits.
    if (anchor->keeps >= TN_KEEPS_RESULT && tn_type_size(result->type) == 2) continue;
    draft d = {0};
    append(&d, node, value, (tn_argument){.source = TN_FROM_RESULT});
    return commit(rw, &d, anchor);
  }
  return NULL;
}

tn_status tn_graph_fuse(tn_graph *graph, bool (*may_be_free)(const tn_node *node)) {
  // Two sweeps: a value that is read twice, as in x * sigmoid(x), has one user only once the
  // programs are whole.
  static const tn_rule joining[] = {make_program, join_programs}, attaching[] = {attach_program};
  TN_TRY(tn_rewrite(graph, joining, TN_COUNT(joining), NULL));
  return tn_rewrite(graph, attaching, TN_COUNT(attaching), &(attaching_options){may_be_free});
}
