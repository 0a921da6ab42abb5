// The least that a step has to compute and to move, whatever its tactic.
#pragma once

#include "plan/tactic.h"

typedef struct {
  // Two for each term of a convolution, a matrix product or attention. Other work counts as none.
  double operations;
  // Each tensor once, in the type in which it is stored.
  double bytes;
} tn_workload;

tn_workload tn_job_workload(tn_job *job);
