// Exporters spell SiLU, hard-swish and GELU out in up to five operators. A program runs each of
// them as a pass over its block, so it pays to put them together again.
#pragma once

#include "ops/program.h"

void tn_program_condense(const tn_program *program, tn_program *out_program);
