#include <time.h>

#include "cli.h"

double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_reals(double *values, size_t count) { qsort(values, count, sizeof *values, by_value); }

double median_of(double *values, size_t count) {
  sort_reals(values, count);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
