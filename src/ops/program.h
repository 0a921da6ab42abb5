// Programs: chains of elementwise operators that run without tensors between them.
#pragma once

#include "ops/op.h"
#include "ops/program_limits.h"

// The C type in which elements are computed.
typedef enum { TN_AS_FLOAT, TN_AS_DOUBLE, TN_AS_INT64, TN_AS_UINT64, TN_AS_COUNT } tn_register;

static inline tn_register tn_register_for(tn_type type) {
  if (tn_is_real(type)) return type == TN_FLOAT64 ? TN_AS_DOUBLE : TN_AS_FLOAT;
  return type == TN_UINT64 ? TN_AS_UINT64 : TN_AS_INT64;
}

// Evaluates an expression for `count` elements. `out` overlaps no argument.
typedef void (*tn_block_fn)(const void *const *arguments, void *out, int count,
                            tn_reporter reporter);

// An elementwise operator's expressions in `a`, `b` and `c`, of type `T`: as text for NVRTC, and
// compiled for the CPU. They may also use `is_signed` and `reporter`.
struct tn_scalar {
  const char *real, *integer;
  tn_block_fn blocks[TN_AS_COUNT];
  // Where there is no such input, an argument is this attribute, or else its fallback.
  struct {
    const char *attribute;
    float fallback;
  } defaults[TN_MAX_ARGUMENTS];
};

typedef enum {
  TN_FROM_NOWHERE = 0,
  TN_FROM_RESULT,  // Of the node's own operator.
  TN_FROM_OPERAND,
  TN_FROM_INSTRUCTION,
  TN_FROM_LITERAL,
} tn_source;

typedef struct {
  tn_source source;
  int index;
  double literal;
} tn_argument;

typedef struct {
  const tn_op *op;
  const char *label;  // Of the node that it was.
  tn_type argument_type, type;
  tn_argument arguments[TN_MAX_ARGUMENTS];
} tn_instruction;

// Its value is its last instruction's or, if it has none, the operator's result.
struct tn_program {
  int count;
  tn_instruction instructions[TN_MAX_INSTRUCTIONS];
};

// The instruction for an elementwise node, whose nth input is its nth operand.
tn_instruction tn_instruction_of_node(const tn_node *node);

// The program that gives its one operand.
tn_program tn_program_of_copy(tn_type type, const char *label);

// Whether its value must pass through its own type: a cast, or an integer that may wrap round.
// Chains of float16 operators keep their float32 values instead.
bool tn_instruction_converts(const tn_instruction *instruction);

// If all that the program does with the operator's result is to add an operand, gives that
// operand's index and the program that takes the sum as its result. Otherwise returns -1.
int tn_program_split_addend(const tn_program *program, tn_program *out_rest);

bool tn_program_reads_operand(const tn_program *program, int operand);
// How many operands it reads. It may be NULL.
int tn_program_operands(const tn_program *program);
// Whether every instruction takes and gives types from this set.
bool tn_program_uses_only(const tn_program *program, unsigned types);
uint64_t tn_program_hash(uint64_t seed, const tn_program *program);
