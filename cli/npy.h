// NumPy's .npy files.
#pragma once

#include "cli.h"

typedef struct {
  tn_type type;
  tn_shape shape;
  int64_t strides[TN_MAX_RANK];  // In elements.
  tn_buffer *buffer;             // In host memory, and in the host's byte order.
} array;

typedef struct {
  char text[600];
} npy_reason;

// Reads versions 1 to 3, in either order of bytes and of axes, or says why it cannot.
bool npy_parse(FILE *file, array *out_array, npy_reason *out_reason);
// The same, but a refusal ends the process.
array npy_read(const char *path);
// For a dense, row-major array. A file that was there is replaced only by a whole one.
void npy_write(const char *path, const array *a);

// A copy of what the latest run wrote.
array fetch_output(tn_context *context, const tn_tensor_info *info);

// Element `index` of a dense array, as near as a double can hold it.
double array_element(const array *a, size_t index);
