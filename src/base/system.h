// What the operating system knows. posix/ and windows/ each define all of it.
#pragma once

#include "base/text.h"

// A monotonic clock.
double tn_system_seconds(void);
// The CPUs that this process may use, by its affinity and its container's quota.
int tn_system_cpus(void);
// Physical memory, in bytes.
size_t tn_system_memory(void);
size_t tn_system_free_memory(void);
// Not zeroed, or NULL. Only tn_system_free takes it back.
void *tn_system_allocate(size_t alignment, size_t bytes);
void tn_system_free(void *memory);
// A hint, for memory that will all be used. Such pages take fewer faults and translations.
void tn_system_prefer_huge_pages(void *memory, size_t bytes);
// Gives back the whole pages within allocated memory whose content will not be read again.
void tn_system_discard(tn_span bytes);
// Differs between a process and the children that it forks later.
int64_t tn_system_process(void);
// Has `in_child` called in every child that this process forks from now on.
tn_status tn_system_watch_forks(void (*in_child)(void));
// An environment variable, or NULL. Valid until the thread's next call.
const char *tn_system_variable(const char *name);
// Adds the folder of the user's caches, if there is one.
void tn_system_cache_folder(tn_text *out_path);
// As strtof, but with a decimal point whatever the program's locale.
float tn_system_parse_float(const char *text, const char **out_end);
