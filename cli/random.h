// Inputs that the user has not given: their shapes, and random values.
#pragma once

#include "json.h"

// The inputs' nth shapes. False after the last. Without --shape they are those that the engine is
// tuned for; with it, an input's nth shape, or its last.
bool choose_shapes(const arguments *args, const tn_engine *engine, const json *description,
                   size_t n, tn_shape *shapes);
void fill_randomly(char *data, size_t bytes, tn_type type);
// In memory on the engine's device.
void bind_random(tn_engine *engine, tn_context *context, const tn_tensor_info *info,
                 const tn_shape *shape);
