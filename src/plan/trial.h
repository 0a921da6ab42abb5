// Runs one step of a plan alone, on random inputs, to time a choice or to check it against the
// portable kernel. The output, the workspace and what lies between an input's rows are poisoned,
// and all lie between guards.
#pragma once

#include "plan/plan.h"

typedef struct tn_trial tn_trial;

// The reference covers at least `samples` elements of the output, spread over it, or else all.
tn_status tn_trial_create(tn_plan *plan, size_t step, int64_t samples, tn_trial **out_trial);
void tn_trial_destroy(tn_trial *trial);

// For a back end with a device. Launches overlap as they do in a plan.
tn_status tn_trial_time(tn_trial *trial, const tn_choice *choice, double *out_seconds);

// Each error is infinite where a NaN stands for a number, or an integer is wrong.
typedef struct {
  double overall;  // Relative, in the 2-norm.
  double worst;    // Of one element, relative to its own size plus the root mean square of all.
  bool wrote_outside;
} tn_verdict;

tn_status tn_trial_check(tn_trial *trial, const tn_choice *choice, tn_verdict *out_verdict);
