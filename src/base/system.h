// What the operating system knows, and libraries that are opened at run time.
#pragma once

#include "base/status.h"

// A monotonic clock.
double tn_system_seconds(void);
// The CPUs that this process may use, by its affinity and its container's quota.
int tn_system_cpus(void);
// Physical memory, in bytes.
size_t tn_system_memory(void);
size_t tn_system_free_memory(void);
// A hint, for memory that will all be used. Such pages take fewer faults and translations.
void tn_system_prefer_huge_pages(void *memory, size_t bytes);
// Gives back the whole pages within allocated memory whose content will not be read again.
void tn_system_discard(tn_span bytes);
// Differs between a process and the children that it forks later.
int64_t tn_system_process(void);
// Has `in_child` called in every child that this process forks from now on.
tn_status tn_system_watch_forks(void (*in_child)(void));
// An environment variable, or NULL.
const char *tn_system_variable(const char *name);

// Libraries stay open: a GPU's driver does not survive being unloaded.
tn_status tn_library_open(const char *name, void **out_library);
// The file that the loader chose.
const char *tn_library_path(void *library);

typedef struct {
  const char *name;
  size_t offset;  // Of the function pointer in the table.
  bool optional;
} tn_symbol;

// Fills a table of function pointers. Returns the first required name that is absent, or NULL.
const char *tn_library_resolve(void *library, const tn_symbol *symbols, size_t count, void *table);
