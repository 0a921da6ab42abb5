// What every function of the public API does at its edge.
#pragma once

#include "base/status.h"

// Logs a failure on its way out. Functions of the API return through this, and never call each
// other, so that one mistake is one message.
tn_status tn_api_result(tn_status status);

#define TN_REQUIRE(pointer)                                                                        \
  do {                                                                                             \
    if (!(pointer))                                                                                \
      return tn_api_result(tn_error(TN_INVALID_ARGUMENT, "%s: '%s' is NULL", __func__, #pointer)); \
  } while (0)

// Requires a place for a result, and zeroes it.
#define TN_REQUIRE_OUT(pointer) \
  do {                          \
    TN_REQUIRE(pointer);        \
    *(pointer) = 0;             \
  } while (0)

// Copies a struct that starts with its size, from a program built against any release. `given`
// may be NULL. `first_size` is the struct's size in the release that introduced it.
tn_status tn_api_read_struct(const void *given, const char *type, size_t first_size, void *out,
                             size_t size);

tn_status tn_api_check_list(const void *items, size_t count, const char *name);

// The size of a struct up to and including a field.
#define TN_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
