// Shapes at run time, made from the sizes of a graph's inputs instead of those of its activations.
#pragma once

#include "passes/merge/rules.h"

// Whether each dimension is a constant times axes of the graph's inputs, or of `near` if given.
bool tn_can_emit_shape(tn_rewriter *rw, const tn_info *shape, tn_value *near);
// `x` in a shape for which that holds, with `x` as `near`.
tn_value *tn_emit_reshaped(tn_rewriter *rw, tn_value *x, const tn_info *shape);
