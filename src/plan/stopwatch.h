// Timing work on a device, and data to time it on.
#pragma once

#include "plan/backend.h"

enum { TN_MOST_TIMED_RUNS = 100 };

// The median of `runs` back-to-back launches, or the lower of the middle two, after one to warm up.
tn_status tn_time_graph(const tn_backend *backend, void *graph, int runs, double *out_seconds);

// Reals lie between -1 and 1. Integers are never zero, so that they can divide, unless they are
// indices, which are valid on any axis that is not empty.
void tn_fill_randomly(char *data, size_t bytes, tn_type type, uint64_t seed, bool is_index);
