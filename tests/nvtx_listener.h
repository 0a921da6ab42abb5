#pragma once

// Each is NVTX_ and its name in NVIDIA's headers.
#define LISTENER_CONSTANTS(X) \
  X(ETID_CALLBACKS, 1)        \
  X(CB_MODULE_CORE, 1) X(CBID_CORE_RangePushA, 9) X(CBID_CORE_RangePop, 11) X(CBID_CORE_SIZE, 16)

#define LISTENER_CONSTANT(name, value) LISTENER_##name = (value),
enum { LISTENER_CONSTANTS(LISTENER_CONSTANT) };
