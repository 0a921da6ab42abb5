// Cheaper expressions, by kernels/quick.cuh, for a program in float32 whose value is stored as
// float16.
#pragma once

#include "ops/program.h"

// For one of its instructions, or NULL if that must keep its own.
const char *tn_quick_expression(const tn_program *program, int index);
