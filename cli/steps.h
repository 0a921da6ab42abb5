// Steps, as the library's reports give them.
#pragma once

#include "json.h"

// "Conv+Relu"
short_text operators_text(const json *step);
// Of a step in a profile: all its runs together.
double step_ms(const json *step);

// The first columns of a table of steps: the number, the node and the operators.
typedef struct {
  int name, operators;
} step_columns;

step_columns measure_steps(const json *steps);
void print_step_start(int64_t number, const json *step, step_columns width);
