// The CUDA back end.
#pragma once

#include "plan/backend.h"

// `as_arch` is 0 or, for tests, an older architecture whose kernels the GPU is to run.
tn_status tn_cuda_open(int ordinal, int as_arch, tn_backend **out_backend);

// The GPU of the CUDA context that is current on this thread, or 0 if there is none.
int tn_cuda_current_ordinal(void);

// After an attempt to open a GPU: whether there was a driver at all.
bool tn_cuda_has_driver(void);

// A GPU that need not exist, such as "sm_87". It can only have kernels compiled for it.
tn_status tn_cuda_open_target(const char *target, tn_backend **out_backend);

// For the log: the driver's version, and the NVRTC that compiles for this back end.
void tn_cuda_log_driver(void);
void tn_cuda_log_compiler(const tn_backend *backend);

// Adds the members "driver", "gpus" and "nvrtc" to a JSON object.
void tn_cuda_describe(tn_text *json);
