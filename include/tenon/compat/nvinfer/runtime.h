// From an engine file's bytes to an engine.
#pragma once

#include "engine.h"

namespace nvinfer1 {

class IRuntime : public tenon_compat::Object {
 public:
  explicit IRuntime(tenon_compat::Log log) : log_(std::move(log)) {}

  // The last parameter was a factory of plugins, which programs give as null.
  ICudaEngine *deserializeCudaEngine(const void *data, size_t size,
                                     std::nullptr_t = nullptr) noexcept {
    return log_.guard([&]() -> ICudaEngine * {
      const tenon_compat::Listener listener(log_);
      tn_load_options options = {};
      options.struct_size = sizeof options;
      options.device = tenon_compat::kDevice;
      tn_engine *engine = nullptr;
      if (!log_.accepts(tn_engine_load_from_memory(data, size, &options, &engine))) return nullptr;
      auto loaded = tenon_compat::Loaded::adopt(tenon_compat::Handle<tn_engine>(engine), log_);
      return loaded ? new ICudaEngine(std::move(loaded)) : nullptr;
    });
  }

  int32_t getNbDLACores() const noexcept { return 0; }
  void setDLACore(int32_t core) noexcept {
    if (core >= 0) log_.say(Severity::kWARNING, {"Tenon does not use a DLA; the GPU runs it all"});
  }

 private:
  using Severity = ILogger::Severity;
  tenon_compat::Log log_;
};

inline IRuntime *createInferRuntime(ILogger &logger) noexcept {
  const tenon_compat::Log log(logger);
  return log.guard([&] { return new IRuntime(log); });
}

}  // namespace nvinfer1
