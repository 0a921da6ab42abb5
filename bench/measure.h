// What the benchmarks in C share.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/system.h"
#include "plan/stopwatch.h"

static inline void check(tn_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tn_status_message(status));
  exit(1);
}
