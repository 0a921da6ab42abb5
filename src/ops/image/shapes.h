// Checks that this family's shape rules and host functions share.
#pragma once

#include "ops/infer.h"

// That the first input has a batch, channels, and one to three further axes.
tn_status tn_check_image(const tn_infer *in);

// Reads an integer attribute that must be from `least` to `most`.
tn_status tn_read_bounded(const tn_node *node, const char *name, int64_t fallback, int64_t least,
                          int64_t most, int64_t *out_value);
