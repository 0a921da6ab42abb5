#include "ops/program.h"

#include "base/hash.h"

const tn_op tn_op_program = {.name = "Elementwise"};

tn_instruction tn_instruction_of_node(const tn_node *node) {
  tn_instruction instruction = {.op = node->op,
                                .label = tn_node_label(node),
                                .argument_type = tn_node_input(node, 0)->info.type,
                                .type = tn_node_output(node)->info.type};
  for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    const char *attribute = node->op->scalar->defaults[i].attribute;
    float fallback = node->op->scalar->defaults[i].fallback;
    if (tn_node_input(node, i))
      instruction.arguments[i] = (tn_argument){.source = TN_FROM_OPERAND, .index = i};
    else if (attribute)
      instruction.arguments[i] = (tn_argument){.source = TN_FROM_LITERAL,
                                               .literal = tn_node_float(node, attribute, fallback)};
  }
  return instruction;
}

tn_program tn_program_of_copy(tn_type type, const char *label) {
  return (tn_program){1, {{&tn_op_identity, label, type, type, {{.source = TN_FROM_OPERAND}}}}};
}

bool tn_instruction_converts(const tn_instruction *instruction) {
  return instruction->type != instruction->argument_type ||
         (!tn_is_real(instruction->type) && tn_type_size(instruction->type) < 8);
}

int tn_program_split_addend(const tn_program *program, tn_program *out_rest) {
  int reader = -1, addend = -1, reads = 0;
  for (int i = 0; i < program->count; i++) {
    const tn_instruction *instruction = &program->instructions[i];
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      if (instruction->arguments[j].source != TN_FROM_RESULT) continue;
      reads++;
      reader = i;
      if (instruction->op == &tn_op_add && instruction->arguments[!j].source == TN_FROM_OPERAND)
        addend = instruction->arguments[!j].index;
    }
  }
  if (reads != 1 || addend < 0) return -1;

  tn_program rest = {0};
  for (int i = 0; i < program->count; i++) {
    if (i == reader) continue;
    tn_instruction *instruction = &rest.instructions[rest.count++];
    *instruction = program->instructions[i];
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      tn_argument *argument = &instruction->arguments[j];
      if (argument->source != TN_FROM_INSTRUCTION || argument->index < reader) continue;
      if (argument->index-- == reader) *argument = (tn_argument){.source = TN_FROM_RESULT};
    }
  }
  *out_rest = rest;
  return addend;
}

bool tn_program_reads_operand(const tn_program *program, int operand) {
  for (int i = 0; program && i < program->count; i++)
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      const tn_argument *argument = &program->instructions[i].arguments[j];
      if (argument->source == TN_FROM_OPERAND && argument->index == operand) return true;
    }
  return false;
}

int tn_program_operands(const tn_program *program) {
  int count = 0;
  for (int i = 0; program && i < TN_MAX_OPERANDS; i++)
    count += tn_program_reads_operand(program, i);
  return count;
}

bool tn_program_uses_only(const tn_program *program, unsigned types) {
  for (int i = 0; program && i < program->count; i++)
    if (!tn_type_in(program->instructions[i].argument_type, types) ||
        !tn_type_in(program->instructions[i].type, types))
      return false;
  return true;
}

uint64_t tn_program_hash(uint64_t seed, const tn_program *program) {
  for (int i = 0; program && i < program->count; i++) {
    const tn_instruction *instruction = &program->instructions[i];
    seed = tn_hash_int(tn_hash_text(seed, instruction->op->name), instruction->type);
    for (int j = 0; j < TN_MAX_ARGUMENTS; j++) {
      const tn_argument *argument = &instruction->arguments[j];
      seed = tn_hash_int(tn_hash_int(seed, argument->source), argument->index);
      seed = tn_hash(seed, &argument->literal, sizeof argument->literal);
    }
  }
  return seed;
}
