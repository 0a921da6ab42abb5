// Tensors in host memory.
#pragma once

#include "cli.h"

typedef struct {
  tn_type type;
  tn_shape shape;
  int64_t strides[TN_MAX_RANK];  // In elements. Only one that was read from a file has them.
  tn_buffer *buffer;             // In the host's byte order.
} array;

// A copy of what the latest run wrote.
array fetch_output(tn_context *context, const tn_tensor_info *info);

bool is_real(tn_type type);
size_t array_count(const array *a);
// These three are for dense arrays. An element is as near as a double can hold it.
double array_element(const array *a, size_t index);
// Rounds to the nearest, and an integer is kept within its type.
void array_set(const array *a, size_t index, float value);
// One slice along the first axis, which stays. It borrows the memory.
array array_sample(const array *a, size_t index);
