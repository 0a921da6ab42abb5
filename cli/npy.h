// NumPy's .npy files.
#pragma once

#include "array.h"

// Reads versions 1 to 3, in either order of bytes and of axes, or says why it cannot.
bool npy_parse(FILE *file, array *out_array, reason *why);
// The same, but a refusal ends the process.
array npy_read(const char *path);
// For a dense, row-major array.
void npy_write(const char *path, const array *a);
