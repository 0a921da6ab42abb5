#include "backends/cpu/tactics/idioms.h"

// Files hold 1/6 and the like rounded to float32.
static bool is_about(double number, double wanted) {
  return fabs(number - wanted) <= 3e-7 * wanted;
}

static bool is_literal(tn_argument a, double wanted) {
  return a.source == TN_FROM_LITERAL && is_about(a.literal, wanted);
}

static bool are_same(tn_argument a, tn_argument b) {
  return a.source == b.source && a.source != TN_FROM_LITERAL && a.index == b.index;
}

// The arguments of the `op` that gives this value, or NULL.
static const tn_argument *made_by(const tn_program *p, tn_argument value, const tn_op *op) {
  bool is_op = value.source == TN_FROM_INSTRUCTION && p->instructions[value.index].op == op;
  return is_op ? p->instructions[value.index].arguments : NULL;
}

// Takes constant factors off a value, and multiplies `factor` by them.
static tn_argument unscaled(const tn_program *p, tn_argument value, double *factor) {
  for (;;) {
    const tn_argument *mul = made_by(p, value, &tn_op_mul), *div = made_by(p, value, &tn_op_div);
    int side = mul && mul[0].source == TN_FROM_LITERAL ? 0 : 1;
    if ((!mul && !div) || (mul ? mul : div)[side].source != TN_FROM_LITERAL) return value;
    *factor *= mul ? mul[side].literal : 1 / div[side].literal;
    value = (mul ? mul : div)[!side];
  }
}

// The x of x + addend, or nothing.
static tn_argument before_adding(const tn_program *p, tn_argument value, double addend) {
  const tn_argument *add = made_by(p, value, &tn_op_add);
  for (int side = 0; add && side < 2; side++)
    if (is_literal(add[side], addend)) return add[!side];
  return (tn_argument){0};
}

// The operator that gives factor * x * gate, or NULL.
static const tn_op *activation_for(const tn_program *p, double factor, tn_argument x,
                                   tn_argument gate) {
  const tn_argument *a;
  if ((a = made_by(p, gate, &tn_op_sigmoid)))
    return are_same(a[0], x) && is_about(factor, 1) ? &tn_op_swish : NULL;
  if ((a = made_by(p, gate, &tn_op_hard_sigmoid)))
    return are_same(a[0], x) && is_literal(a[1], 1.0 / 6) && is_literal(a[2], 0.5) &&
                   is_about(factor, 1)
               ? &tn_op_hard_swish
               : NULL;
  if ((a = made_by(p, gate, &tn_op_clip)))
    return are_same(before_adding(p, a[0], 3), x) && is_literal(a[1], 0) && is_literal(a[2], 6) &&
                   is_about(factor, 1.0 / 6)
               ? &tn_op_hard_swish
               : NULL;
  double scale = 1;
  a = made_by(p, before_adding(p, gate, 1), &tn_op_erf);
  return a && are_same(unscaled(p, a[0], &scale), x) && is_about(scale, M_SQRT1_2) &&
                 is_about(factor, 0.5)
             ? &tn_op_gelu
             : NULL;
}

static void recognise(const tn_program *p, int index, tn_instruction *instruction) {
  double outer = 1;
  tn_argument whole = unscaled(p, (tn_argument){TN_FROM_INSTRUCTION, index}, &outer);
  const tn_argument *mul = made_by(p, whole, &tn_op_mul);
  for (int side = 0; mul && side < 2; side++) {
    double factor = outer;
    tn_argument x = unscaled(p, mul[side], &factor), gate = unscaled(p, mul[!side], &factor);
    const tn_op *op = activation_for(p, factor, x, gate);
    if (!op) continue;
    instruction->op = op;
    instruction->arguments[0] = x;
    instruction->arguments[1] = (tn_argument){TN_FROM_LITERAL, .literal = 1};  // Swish's alpha.
    return;
  }
}

void tn_program_condense(const tn_program *program, tn_program *out_program) {
  tn_instruction *out = out_program->instructions;
  bool is_read[TN_MAX_INSTRUCTIONS] = {0};
  for (int i = program->count - 1; i >= 0; i--) {
    if (!(is_read[i] |= i == program->count - 1)) continue;
    out[i] = program->instructions[i];
    recognise(program, i, &out[i]);
    for (const tn_argument *a = out[i].arguments; a < out[i].arguments + TN_MAX_ARGUMENTS; a++)
      if (a->source == TN_FROM_INSTRUCTION) is_read[a->index] = true;
  }
  int places[TN_MAX_INSTRUCTIONS] = {0};
  out_program->count = 0;
  for (int i = 0; i < program->count; i++) {
    if (!is_read[i]) continue;
    for (tn_argument *a = out[i].arguments; a < out[i].arguments + TN_MAX_ARGUMENTS; a++)
      if (a->source == TN_FROM_INSTRUCTION) a->index = places[a->index];
    out[places[i] = out_program->count++] = out[i];
  }
}
