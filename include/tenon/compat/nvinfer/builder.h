// From a network and a configuration to an engine.
#pragma once

#include "config.h"
#include "engine.h"
#include "order.h"

namespace nvinfer1 {

class IBuilder : public tenon_compat::Object {
 public:
  explicit IBuilder(tenon_compat::Log log) : log_(std::move(log)), own_(log_) {}

  INetworkDefinition *createNetworkV2(NetworkDefinitionCreationFlags /*flags*/) noexcept {
    return log_.guard([&] { return new INetworkDefinition(log_); });
  }
  IBuilderConfig *createBuilderConfig() noexcept {
    return log_.guard([&] { return new IBuilderConfig(log_); });
  }
  IOptimizationProfile *createOptimizationProfile() noexcept {
    return log_.guard([&] {
      profiles_.push_back(std::make_shared<IOptimizationProfile>(log_));
      return profiles_.back().get();
    });
  }

  ICudaEngine *buildEngineWithConfig(INetworkDefinition &network, IBuilderConfig &config) noexcept {
    return log_.guard([&]() -> ICudaEngine * {
      auto loaded = build(*network.shared(), config);
      return loaded ? new ICudaEngine(std::move(loaded)) : nullptr;
    });
  }
  IHostMemory *buildSerializedNetwork(INetworkDefinition &network,
                                      IBuilderConfig &config) noexcept {
    const std::unique_ptr<ICudaEngine> engine(buildEngineWithConfig(network, config));
    return engine ? engine->serialize() : nullptr;
  }

  // Programs stop if what they were told to use is not fast, and any request for INT8 builds.
  bool platformHasFastFp16() const noexcept { return true; }
  bool platformHasFastInt8() const noexcept { return true; }
  bool platformHasTf32() const noexcept { return true; }
  int32_t getNbDLACores() const noexcept { return 0; }

  // An ONNX model's batch is in its shapes, so TensorRT ignores this too.
  void setMaxBatchSize(int32_t batch) noexcept { maxBatch_ = batch; }
  int32_t getMaxBatchSize() const noexcept { return maxBatch_; }

  // ---- Up to version 7, a builder had settings of its own ----

  INetworkDefinition *createNetwork() noexcept { return createNetworkV2(0); }
  void setMaxWorkspaceSize(size_t bytes) noexcept { own_.setMaxWorkspaceSize(bytes); }
  void setFp16Mode(bool isOn) noexcept { setOwn(BuilderFlag::kFP16, isOn); }
  void setInt8Mode(bool isOn) noexcept { setOwn(BuilderFlag::kINT8, isOn); }
  void setInt8Calibrator(IInt8Calibrator *calibrator) noexcept {
    own_.setInt8Calibrator(calibrator);
  }
  ICudaEngine *buildCudaEngine(INetworkDefinition &network) noexcept {
    return buildEngineWithConfig(network, own_);
  }

 private:
  void setOwn(BuilderFlag flag, bool isOn) { isOn ? own_.setFlag(flag) : own_.clearFlag(flag); }

  tn_precision precisionOf(const IBuilderConfig &config) const {
    if (config.getFlag(BuilderFlag::kINT8))
      log_.say(ILogger::Severity::kWARNING,
               {"Tenon has no INT8 kernels, so this engine is built in float16"});
    if (config.getFlag(BuilderFlag::kFP16) || config.getFlag(BuilderFlag::kINT8))
      return TN_PRECISION_FP16;
    return config.getFlag(BuilderFlag::kTF32) ? TN_PRECISION_TF32 : TN_PRECISION_FP32;
  }

  bool isBuildable(const tenon_compat::Network &network, const IBuilderConfig &config) const {
    if (!network.handle) return log_.refuse({"cannot build: no model has been parsed"});
    if (network.isSpoiled)
      return log_.refuse({"cannot build: an earlier change to the network was refused"});
    if (network.outputs.empty()) return log_.refuse({"cannot build: no output is marked"});
    for (const auto &profile : config.profiles())
      if (const char *input = profile->firstDisordered())
        return log_.refuse({"cannot build: the profile for '", input,
                            "' needs kMIN, kOPT and kMAX, of one rank and in that order of size"});
    return true;
  }

  std::shared_ptr<const tenon_compat::Loaded> build(const tenon_compat::Network &network,
                                                    const IBuilderConfig &config) const {
    if (!isBuildable(network, config)) return nullptr;
    std::vector<tenon_compat::Profile> profiles;
    for (const auto &profile : config.profiles()) profiles.push_back(profile->ranges());
    const tenon_compat::Listener listener(log_);
    tn_engine *engine = tenon_compat::Order(network, std::move(profiles))
                            .build(precisionOf(config), config.getMaxWorkspaceSize());
    if (!engine) return nullptr;
    return tenon_compat::Loaded::adopt(tenon_compat::Handle<tn_engine>(engine), log_);
  }

  tenon_compat::Log log_;
  IBuilderConfig own_;
  std::vector<std::shared_ptr<IOptimizationProfile>> profiles_;
  int32_t maxBatch_ = 1;
};

inline IBuilder *createInferBuilder(ILogger &logger) noexcept {
  const tenon_compat::Log log(logger);
  return log.guard([&] { return new IBuilder(log); });
}

}  // namespace nvinfer1
