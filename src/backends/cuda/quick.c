#include "backends/cuda/quick.h"

#include "passes/keep.h"

static const struct {
  const tn_op *op;
  const char *expression;
} expressions[] = {
    {&tn_op_relu, "quick_relu(a)"},
    {&tn_op_tanh, "quick_tanh(a)"},
    {&tn_op_erf, "quick_erf(a)"},
    {&tn_op_sigmoid, "quick_sigmoid(a)"},
    {&tn_op_swish, "a * quick_gate(a * b)"},
    {&tn_op_hard_swish, "a * __saturatef(a * (1.0f / 6) + 0.5f)"},
    {&tn_op_gelu, "0.5f * a * (1 + quick_erf(a * 0.70710678f))"},
    {&tn_op_gelu_by_tanh, "a * quick_gate(a * (1.5957691f + 0.071354816f * a * a))"},
};

// Whether an operator's other arguments, or later ones, could magnify a small absolute error.
static bool magnifies(const tn_instruction *instruction) {
  if (instruction->op == &tn_op_div) return instruction->arguments[1].source != TN_FROM_LITERAL;
  for (size_t i = 0; i < TN_COUNT(expressions); i++)
    if (expressions[i].op == instruction->op) return false;
  return !TN_OP_IS(instruction->op, &tn_op_add, &tn_op_sub, &tn_op_mul, &tn_op_clip, &tn_op_prelu,
                   &tn_op_leaky_relu, &tn_op_hard_sigmoid, &tn_op_identity, &tn_op_cast);
}

// Whether the next instruction multiplies by it.
static bool is_factor(const tn_program *program, int index) {
  const tn_instruction *next = &program->instructions[index + 1];
  for (int i = 0; i < 2 && index + 1 < program->count && next->op == &tn_op_mul; i++)
    if (next->arguments[i].source == TN_FROM_INSTRUCTION && next->arguments[i].index == index)
      return next->arguments[!i].source != TN_FROM_LITERAL;
  return false;
}

const char *tn_quick_expression(const tn_program *program, int index) {
  const tn_instruction *instruction = &program->instructions[index];
  for (int i = index; i < program->count; i++)
    if (magnifies(&program->instructions[i])) return NULL;
  if (instruction->op == &tn_op_div)
    return isnormal(1 / (float)instruction->arguments[1].literal) ? "a * (1 / b)" : NULL;
  if (instruction->op == &tn_op_sigmoid && is_factor(program, index)) return "quick_gate(a)";
  for (size_t i = 0; i < TN_COUNT(expressions); i++)
    if (expressions[i].op == instruction->op) return expressions[i].expression;
  return NULL;
}
