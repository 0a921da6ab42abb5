// Timing work on a device.
#pragma once

#include "plan/backend.h"

enum { TN_MOST_TIMED_RUNS = 100 };

// The median of `runs` back-to-back launches, or the lower of the middle two, after one to warm up.
tn_status tn_time_graph(const tn_backend *backend, void *graph, int runs, double *out_seconds);
