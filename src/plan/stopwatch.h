// Timing work.
#pragma once

#include "plan/backend.h"

enum { TN_MOST_TIMED_RUNS = 100 };

// Sorts them. Of an even count, it is the lower of the middle two.
double tn_median(double *times, size_t count);

// The median of `runs` back-to-back launches, after one to warm up.
tn_status tn_time_graph(const tn_backend *backend, void *graph, int runs, double *out_seconds);
