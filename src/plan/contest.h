// The tuner's choice among the ways to run one kind of step.
#pragma once

#include "plan/plan.h"

// Stands for all the steps that share a key, in any of the tuned plans.
typedef struct {
  tn_plan *plan;
  size_t step;
  uint64_t key;
  tn_choices choices;  // The best first: by their estimates, and after timing by their times.
} tn_contest;

// Keeps only the choices that are worth compiling and timing, or just the first.
void tn_contest_shortlist(tn_contest *contest, bool timed);
// Times each choice alone if `timed`. Then drops the first for as long as it disagrees with the
// portable kernel, until only the general kernel is left.
tn_status tn_contest_hold(tn_contest *contest, bool timed);

// The same for all steps of one contest. Steps that launch alike may still have been proved to need
// different kernels, so it covers those too.
uint64_t tn_contest_key(const tn_plan *plan, size_t step);
