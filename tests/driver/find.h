// For tests that play another library which uses the driver.
#pragma once

#include <string.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

static inline void *find_in_driver(const char *name) {
  FARPROC function = GetProcAddress(LoadLibraryA("nvcuda.dll"), name);
  void *address;
  memcpy(&address, &function, sizeof address);
  return address;
}
#else
#include <dlfcn.h>

static inline void *find_in_driver(const char *name) {
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}
#endif
