// Stands in for CUDA's runtime where there is no GPU. Device memory is the stand-in driver's, which
// the host can read, or plain memory if there is no driver.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

using cudaStream_t = struct CUstream_st *;
enum cudaMemcpyKind : char { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

inline void *driver() {
  static void *const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

template <typename... Arguments>
int callDriver(const char *name, Arguments... arguments) {
  return driver() ? reinterpret_cast<int (*)(Arguments...)>(dlsym(driver(), name))(arguments...)
                  : 0;
}

inline int cudaSetDevice(int device) {
  void *context = nullptr;
  return callDriver("cuInit", 0U) || callDriver("cuDevicePrimaryCtxRetain", &context, device) ||
         callDriver("cuCtxPushCurrent_v2", context);
}

inline int cudaMalloc(void **out, size_t bytes) {
  if (driver()) return callDriver("cuMemAlloc_v2", out, bytes);
  *out = std::calloc(bytes, 1);
  return !*out;
}

inline int cudaFree(void *data) {
  if (driver()) return callDriver("cuMemFree_v2", data);
  std::free(data);
  return 0;
}

inline int cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind /*kind*/,
                           cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return 0;
}

inline int cudaStreamCreate(cudaStream_t *out) {
  *out = nullptr;
  return callDriver("cuStreamCreate", out, 0U);
}
inline int cudaStreamSynchronize(cudaStream_t s) { return callDriver("cuStreamSynchronize", s); }
inline int cudaStreamDestroy(cudaStream_t s) { return callDriver("cuStreamDestroy_v2", s); }
