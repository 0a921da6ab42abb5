// Runs a step's program on a tile of its results while they are in the cache, and stores it.
#pragma once

#include "backends/cpu/tactics/matrix.h"

typedef struct {
  const tn_job *job;
  const tn_isa *isa;
  tn_matrix out, operands[TN_MAX_OPERANDS];
  // What kernels do themselves, with no `data`.
  tn_sink sink;
  // The rest. Only one of these two is set: a program that needs more than float32 is left to the
  // portable interpreter, which runs over the finished output.
  const tn_program *program, *afterwards;

  tn_program condensed;
  unsigned read_operands;  // A bit for each.
  bool reads_results, is_crossed;
  tn_vector_function functions[TN_MAX_INSTRUCTIONS];
  float literals[TN_MAX_INSTRUCTIONS][TN_MAX_ARGUMENTS];
} tn_epilogue;

bool tn_program_is_of_floats(const tn_program *program);

// The matrices' columns are the last `column_axes` in `order`. `program` may be NULL.
void tn_epilogue_init(tn_epilogue *e, const tn_job *job, const int *order, int column_axes,
                      const tn_program *program);
// For a kernel that obeys a sink: moves a clamp to it, and gives it an operand to add, or -1.
void tn_epilogue_fill_sink(tn_epilogue *e, int residual);

// `results` holds the tile's, from its first element on. It is NULL if they are in the output, or
// the program reads none.
void tn_epilogue_finish(const tn_epilogue *e, tn_tile tile, const tn_reals *results);
