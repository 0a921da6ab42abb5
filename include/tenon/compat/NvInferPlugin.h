// Programs call this whether or not they use a plugin. Tenon's operators need no registration.
#pragma once

#include "NvInfer.h"

inline bool initLibNvInferPlugins(void * /*logger*/, const char * /*libNamespace*/) noexcept {
  return true;
}
