// Generates kernels' sources. Nothing that a model names ever enters one: only numbers and the
// library's own text do.
#pragma once

#include "backends/cuda/gpu.h"

// Sets what ops/kernel.h leaves open, and includes the common header. Every source calls one.
void tn_source_begin(tn_text *source, int kernel_rank, int kernel_inputs, bool in_double);
void tn_source_begin_tuned(tn_text *source);

// The first line of every source, so that its hash covers the release, the target and the headers.
void tn_source_stamp(const tn_backend *backend, tn_text *source);
void tn_source_define(tn_text *source, const char *name, int64_t value);
// A file of kernels/.
void tn_source_include(tn_text *source, const char *file);

const char *tn_register_name(tn_type type);

// Statements that read `result` and `x0`, `x1` and so on, and leave the program's value in `value`.
// `reporter` must be in scope.
void tn_source_program(tn_text *source, const tn_program *program);
// The same by the expressions of quick.h, after access.cuh.
void tn_source_quick_program(tn_text *source, const tn_program *program);
