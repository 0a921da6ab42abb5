// Shared libraries that are opened at run time.
#pragma once

#include "base/text.h"

// Libraries stay open: a GPU's driver does not survive being unloaded.
tn_status tn_library_open(const char *name, void **out_library);
// The file that the loader chose.
tn_phrase tn_library_path(void *library);
// NULL if it is absent.
void *tn_library_find(void *library, const char *name);

typedef struct {
  const char *name;
  size_t offset;  // Of the function pointer in the table.
  bool optional;
} tn_symbol;

// Fills a table of function pointers. Returns the first required name that is absent, or NULL.
const char *tn_library_resolve(void *library, const tn_symbol *symbols, size_t count, void *table);

// The variable that adds folders to the loader's search.
#ifdef _WIN32
#define TN_LIBRARY_PATH "PATH"
#else
#define TN_LIBRARY_PATH "LD_LIBRARY_PATH"
#endif
