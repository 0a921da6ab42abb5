// Named ranges for a profiler that speaks NVTX, such as Nsight Systems. Without one they do
// nothing.
#pragma once

#include <stdbool.h>

bool tn_nvtx_is_attached(void);
// Ranges nest within a thread.
void tn_nvtx_push(const char *name);
void tn_nvtx_pop(void);
