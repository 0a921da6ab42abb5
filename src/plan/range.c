// Finds the tensors that must not be stored as float16, though a product's result flows into them.
//
// float16 suits activations. It does not suit their squares, exponentials and sums, which is what
// an exporter splits norms and softmax into; nor masks, indices and coordinates, which come from
// elsewhere than a product. Those are wide, and so is all that is computed from them, until a
// function bounds it or a product takes it in.
#include "passes/keep.h"
#include "plan/schedule.h"

typedef enum { UNKNOWN = 0, BOUNDED, ORDINARY, WIDE } range;

// Of a value, by its id.
typedef struct {
  range range;
  bool follows_product;
  bool is_image;  // It reaches a convolution before it meets any product's result.
  // These three look through views.
  bool feeds_product, feeds_other, is_summed;
} trace;

static range wider(range a, range b) { return a > b ? a : b; }

static range range_of_number(double x) {
  enum { LARGEST_EXACT_INTEGER = 2048 };
  if (!isfinite(x)) return ORDINARY;  // float16 has these too.
  return fabs(x) > LARGEST_EXACT_INTEGER ? WIDE : BOUNDED;
}

// A constant is read only when that is asked for, which leaves out the weights of products.
static range range_of_value(trace *traces, const tn_value *value) {
  trace *t = &traces[value->id];
  const tn_tensor *constant = value->info.constant;
  if (t->range) return t->range;
  if (!constant) return t->is_image ? ORDINARY : WIDE;
  t->range = BOUNDED;
  for (int64_t i = tn_is_real(constant->type) ? tn_shape_count(&constant->shape) : 0; i--;)
    t->range = wider(t->range, range_of_number(tn_get_real(constant->type, constant->data, i)));
  return t->range;
}

static bool can_outgrow(const tn_op *op) {
  return TN_OP_IS(op, &tn_op_exp, &tn_op_pow, &tn_op_sinh, &tn_op_cosh, &tn_op_reduce_sum,
                  &tn_op_reduce_sum_square, &tn_op_reduce_l1, &tn_op_reduce_l2, &tn_op_reduce_prod,
                  &tn_op_cum_sum, &tn_op_cum_prod, &tn_op_lp_pool, &tn_op_global_lp_pool,
                  &tn_op_row_deviation, &tn_op_fourier_pass, &tn_op_range);
}

// Its other inputs only say where to look in the first.
static bool samples(const tn_op *op) {
  return TN_OP_IS(op, &tn_op_grid_sample, &tn_op_roi_align, &tn_op_roi_align_10,
                  &tn_op_max_roi_pool, &tn_op_resize, &tn_op_resize_filter,
                  &tn_op_deformed_patches);
}

static range range_of_operator(trace *traces, const tn_node *node) {
  if (tn_node_is_product(node)) return ORDINARY;
  if (tn_op_is_bounded(node->op)) return BOUNDED;
  if (can_outgrow(node->op)) return WIDE;
  // A norm gives ordinary numbers for any input, but for what its scale and bias make of them.
  bool is_norm = node->op == &tn_op_standardize;
  range widest = is_norm ? ORDINARY : UNKNOWN;
  for (int i = is_norm; i < (samples(node->op) ? 1 : tn_node_own_inputs(node)); i++)
    if (tn_node_reads(node, i) && tn_is_real(tn_node_input(node, i)->info.type))
      widest = wider(widest, range_of_value(traces, tn_node_input(node, i)));
  return widest ? widest : WIDE;
}

static range range_of_instruction(const tn_instruction *instruction, const range *of,
                                  bool is_summed) {
  const tn_op *op = instruction->op;
  const tn_argument *a = instruction->arguments;
  range widest = wider(wider(of[0], of[1]), of[2]);
  if (instruction->argument_type != instruction->type)
    return tn_type_size(instruction->argument_type) == 1 ? BOUNDED : WIDE;
  if (tn_op_is_bounded(op)) return BOUNDED;
  if (can_outgrow(op)) return WIDE;
  if (op == &tn_op_clip) return of[1] == BOUNDED && of[2] == BOUNDED ? BOUNDED : of[0];
  if (op == &tn_op_min && widest != WIDE && (of[0] == BOUNDED || of[1] == BOUNDED)) return BOUNDED;
  // The last step of a norm.
  if (op == &tn_op_div && of[0] == ORDINARY) return ORDINARY;
  if (op != &tn_op_mul || of[0] == BOUNDED || of[1] == BOUNDED) return widest;
  // A square, or the terms of a dot product. Any other factor is taken for a gate.
  return is_summed || (a[0].source == a[1].source && a[0].index == a[1].index) ? WIDE : widest;
}

static range range_of_node(trace *traces, const tn_node *node) {
  range result = range_of_operator(traces, node), ranges[TN_MAX_INSTRUCTIONS], last = result;
  for (int i = 0; node->program && i < node->program->count; i++) {
    const tn_instruction *instruction = &node->program->instructions[i];
    range of[TN_MAX_ARGUMENTS] = {UNKNOWN};
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      const tn_argument *a = &instruction->arguments[j];
      switch (a->source) {
        case TN_FROM_NOWHERE: break;
        case TN_FROM_RESULT: of[j] = result; break;
        case TN_FROM_OPERAND:
          of[j] = range_of_value(traces, tn_node_operand(node, a->index));
          break;
        case TN_FROM_INSTRUCTION: of[j] = ranges[a->index]; break;
        case TN_FROM_LITERAL: of[j] = range_of_number(a->literal);
      }
    }
    last = ranges[i] =
        range_of_instruction(instruction, of, traces[tn_node_output(node)->id].is_summed);
  }
  return last;
}

static void trace_sources(const tn_graph *graph, trace *traces) {
  TN_EACH_NODE(node, graph) {
    trace *t = &traces[tn_node_output(node)->id];
    t->follows_product = tn_node_is_product(node);
    for (int i = 0; i < node->input_count; i++)
      if (tn_node_reads(node, i) && tn_is_real(node->inputs[i].value->info.type))
        t->follows_product |= traces[node->inputs[i].value->id].follows_product;
  }
}

static void trace_reader(const tn_node *node, int input, const trace *after, trace *t) {
  t->is_image |= !t->follows_product && (after->is_image || (node->op->convolves && !input));
  if (node->op->kind == TN_OP_RESHAPES || node->op->kind == TN_OP_TRANSPOSES) {
    t->feeds_product |= after->feeds_product;
    t->feeds_other |= after->feeds_other;
    t->is_summed |= after->is_summed;
    return;
  }
  t->feeds_product |= tn_node_sums_channels_of(node, input);
  t->feeds_other |= !tn_node_is_product(node);
  t->is_summed |= !input && TN_OP_IS(node->op, &tn_op_reduce_sum, &tn_op_reduce_mean);
}

static void trace_readers(const tn_graph *graph, trace *traces) {
  for (const tn_node *node = graph->last; node; node = node->previous)
    for (int i = 0; i < node->input_count && node->op->kind != TN_OP_MEASURES; i++)
      if (tn_node_reads(node, i))
        trace_reader(node, i, &traces[tn_node_output(node)->id],
                     &traces[node->inputs[i].value->id]);
}

tn_status tn_schedule_find_wide(tn_schedule *schedule) {
  trace *traces;
  if (schedule->policy.abilities.float32_as == TN_FLOAT32) return NULL;
  TN_TRY(TN_ALLOC(traces, schedule->graph->values.count));
  trace_sources(schedule->graph, traces);
  trace_readers(schedule->graph, traces);
  TN_EACH_NODE(node, schedule->graph) {
    const tn_value *output = tn_node_output(node);
    trace *t = &traces[output->id];
    // A product rounds its input in any case. Only other readers of exact values merit a copy.
    bool is_rounded = t->is_image || (t->feeds_product && (t->follows_product || !t->feeds_other));
    t->range = range_of_node(traces, node);
    if (is_rounded && t->range == WIDE) t->range = ORDINARY;
    schedule->slots.items[output->id].is_wide = t->range == WIDE && output->info.type == TN_FLOAT32;
  }
  tn_free(traces);
  return NULL;
}
