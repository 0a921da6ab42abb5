// For the tactics whose kernels include kernels/activation.cuh.
#pragma once

#include "backends/cuda/codegen.h"
#include "ops/image/activation.kernel.h"

// Defines `name` as the activation.
static inline void tn_source_activation(tn_text *source, const char *name, const tn_activation *f) {
  const float numbers[] = {f->scale, f->shift, f->low, f->high};
  tn_text_add(source, "#define %s tn_activation{%d, %d", name, f->is_sigmoid, f->is_factor);
  for (size_t i = 0; i < TN_COUNT(numbers); i++)
    tn_text_add(source, ", __uint_as_float(%" PRIu32 "u)", tn_float_bits(numbers[i]));
  tn_text_add(source, "}\n");
}
