// Random data, to time and to check kernels on.
#pragma once

#include "ops/call.h"

// Reals lie between -1 and 1. Integers are never zero, so that they can divide, unless they are
// indices, which are valid on any axis that is not empty.
void tn_fill_randomly(char *data, size_t bytes, tn_type type, uint64_t seed, bool is_index);
