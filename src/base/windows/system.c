#include "base/system.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/windows/wide.h"

double tn_system_seconds(void) {
  LARGE_INTEGER count, rate;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&rate);
  return (double)count.QuadPart / (double)rate.QuadPart;
}

// The mask is empty for a process that spans several groups of 64 processors.
int tn_system_cpus(void) {
  DWORD_PTR allowed = 0, all;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed ? __builtin_popcountll(allowed)
                 : (int)tn_max(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

size_t tn_system_memory(void) {
  MEMORYSTATUSEX memory = {sizeof memory};
  return GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : SIZE_MAX;
}

size_t tn_system_free_memory(void) {
  MEMORYSTATUSEX memory = {sizeof memory};
  return GlobalMemoryStatusEx(&memory) ? memory.ullAvailPhys : 0;
}

void *tn_system_allocate(size_t alignment, size_t bytes) {
  return _aligned_malloc(bytes, alignment);
}

void tn_system_free(void *memory) { _aligned_free(memory); }

// Large pages need a privilege, and the heap's pages are not ours to give back.
void tn_system_prefer_huge_pages(void *memory, size_t bytes) { (void)memory, (void)bytes; }
void tn_system_discard(tn_span bytes) { (void)bytes; }

// Windows has no fork.
int64_t tn_system_process(void) { return 0; }

tn_status tn_system_watch_forks(void (*in_child)(void)) {
  (void)in_child;
  return NULL;
}

const char *tn_system_variable(const char *name) {
  static _Thread_local char text[TN_PATH_BYTES];
  const wchar_t *value = _wgetenv(tn_wide_path(name).text);
  return value && tn_narrow(value, text) ? text : NULL;
}

void tn_system_cache_folder(tn_text *out_path) {
  const char *folder = tn_system_variable("LOCALAPPDATA");
  if (folder) tn_text_add(out_path, "%s", folder);
}

// The C library has no strtof_l, so the text gets the locale's separator.
float tn_system_parse_float(const char *text, const char **out_end) {
  char copy[400], *end;
  snprintf(copy, sizeof copy, "%s", text);
  char *point = strchr(copy, '.');
  if (point) *point = *localeconv()->decimal_point;
  float value = strtof(copy, &end);
  *out_end = text + (end - copy);
  return value;
}
