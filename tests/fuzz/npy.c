// Parses a .npy file, and reads the array through its strides.
#include "../../cli/npy.h"

#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

static void parse(FILE *file) {
  array a;
  reason why;
  if (!file) abort();
  fuzz_renew_bounds();
  bool is_array = npy_parse(file, &a, &why);
  fuzz_lift_bounds();
  fclose(file);
  if (!is_array) return;
  size_t count = tn_buffer_size(a.buffer) / tn_type_size(a.type), last = 0;
  for (int axis = 0; count && axis < a.shape.rank; axis++)
    last += (size_t)((a.shape.dims[axis] - 1) * a.strides[axis]);
  if (count && last != count - 1) abort();
  if (count) array_element(&a, last);
  tn_buffer_destroy(a.buffer);
}

// Once as a pipe would give it, and once as a file whose length is known.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  parse(fmemopen((void *)data, size, "rb"));
  int descriptor = memfd_create("npy", 0);
  if (descriptor < 0 || pwrite(descriptor, data, size, 0) != (ssize_t)size) abort();
  parse(fdopen(descriptor, "rb"));
  return 0;
}
