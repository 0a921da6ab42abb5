// The version that programs are told: 8.6 has both the calls by index and those by name. One that
// needs the 64-bit sizes of later versions is compiled with -DNV_TENSORRT_MAJOR=10.
#pragma once

#ifndef NV_TENSORRT_MAJOR
#define NV_TENSORRT_MAJOR 8
#endif
#ifndef NV_TENSORRT_MINOR
#define NV_TENSORRT_MINOR 6
#endif
#define NV_TENSORRT_PATCH 1
#define NV_TENSORRT_BUILD 0

#define NV_TENSORRT_VERSION                                                                \
  (NV_TENSORRT_MAJOR * (NV_TENSORRT_MAJOR < 10 ? 1000 : 10000) + NV_TENSORRT_MINOR * 100 + \
   NV_TENSORRT_PATCH)

inline int getInferLibVersion() noexcept { return NV_TENSORRT_VERSION; }
