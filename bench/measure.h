// What the benchmarks in C share.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/system.h"

static inline void check(tn_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tn_status_message(status));
  exit(1);
}

static inline int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

// Sorts them.
static inline double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return values[count / 2];
}
