// Holds Tenon's declarations of the driver and of NVRTC against NVIDIA's headers. It only has to
// compile. C++, because a template can compare two functions' parameters.
#define __CUDA_API_VERSION_INTERNAL  // Declares every ABI version under its own name.
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>
#include <type_traits>

#define _Alignas(bytes) alignas(bytes)
#include "backends/cuda/driver.h"
#include "backends/cuda/nvrtc_symbols.h"

// The same size, and both or neither a pointer. A CUdeviceptr passes as a pointer does.
template <typename Ours, typename Theirs>
constexpr bool passes_alike() {
  if constexpr (sizeof(Ours) != sizeof(Theirs)) return false;
  using Mine = std::remove_pointer_t<Ours>;
  using Pointee = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<Mine>)
    return std::is_pointer_v<Theirs> && sizeof(Mine) == sizeof(Pointee);
  return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> ||
         std::is_same_v<Theirs, CUdeviceptr>;
}

template <typename... Ours, typename Result, typename... Theirs>
constexpr bool called_alike(int (*)(Ours...), Result (*)(Theirs...)) {
  return sizeof(Result) == sizeof(int) && (passes_alike<Ours, Theirs>() && ...);
}

#define CHECK_SYMBOL(field, symbol, parameters) \
  static_assert(called_alike((int(*) parameters) nullptr, (decltype(&symbol))nullptr), #symbol);
TN_CUDA_SYMBOLS(CHECK_SYMBOL, CHECK_SYMBOL)
TN_NVRTC_SYMBOLS(CHECK_SYMBOL)

#define CHECK_CONSTANT(name, value) static_assert((name) == (value), #name);
TN_CUDA_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(ours, our_field, theirs, their_field)                       \
  static_assert(sizeof(ours) == sizeof(theirs) &&                               \
                    offsetof(ours, our_field) == offsetof(theirs, their_field), \
                #our_field)
CHECK_FIELD(tn_cu_launch_attribute, value, CUlaunchAttribute, value);
CHECK_FIELD(tn_cu_launch_config, block, CUlaunchConfig, blockDimX);
CHECK_FIELD(tn_cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
CHECK_FIELD(tn_cu_launch_config, stream, CUlaunchConfig, hStream);
CHECK_FIELD(tn_cu_launch_config, attributes, CUlaunchConfig, attrs);
CHECK_FIELD(tn_cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
CHECK_FIELD(tn_cu_kernel_node, grid, CUDA_KERNEL_NODE_PARAMS_v2, gridDimX);
CHECK_FIELD(tn_cu_kernel_node, block, CUDA_KERNEL_NODE_PARAMS_v2, blockDimX);
CHECK_FIELD(tn_cu_kernel_node, shared_bytes, CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes);
CHECK_FIELD(tn_cu_kernel_node, arguments, CUDA_KERNEL_NODE_PARAMS_v2, kernelParams);
CHECK_FIELD(tn_cu_edge, from_port, CUgraphEdgeData, from_port);
CHECK_FIELD(tn_cu_edge, type, CUgraphEdgeData, type);

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include "nvtx_listener.h"
#define CHECK_NVTX(name, value) static_assert(NVTX_##name == (value), #name);
LISTENER_CONSTANTS(CHECK_NVTX)
#endif
