// An engine's queries, by binding and by name.
#pragma once

#include "loaded.h"

namespace nvinfer1 {

class IExecutionContext;

class ICudaEngine : public tenon_compat::Object {
 public:
  explicit ICudaEngine(std::shared_ptr<const tenon_compat::Loaded> loaded)
      : loaded_(std::move(loaded)) {}

  // Defined beside IExecutionContext.
  inline IExecutionContext *createExecutionContext() const noexcept;

  IHostMemory *serialize() const noexcept {
    return loaded_->log.guard([&]() -> IHostMemory * {
      tn_buffer *saved = nullptr;
      if (!loaded_->log.accepts(tn_engine_save_to_memory(loaded_->engine.get(), &saved)))
        return nullptr;
      tenon_compat::Handle<tn_buffer> buffer(saved);
      return new IHostMemory(std::move(buffer));
    });
  }

  const char *getName() const noexcept { return loaded_->networkName.c_str(); }
  int32_t getNbLayers() const noexcept { return loaded_->steps; }
  size_t getDeviceMemorySize() const noexcept { return loaded_->arenaBytes; }
  int32_t getNbOptimizationProfiles() const noexcept { return loaded_->profileCount(); }
  bool hasImplicitBatchDimension() const noexcept { return loaded_->maxBatch > 0; }
  int32_t getMaxBatchSize() const noexcept { return loaded_->maxBatch ? loaded_->maxBatch : 1; }

  // ---- By binding. Each profile has its own bindings of all the tensors. ----

  int32_t getNbBindings() const noexcept { return loaded_->bindingCount(); }

  int32_t getBindingIndex(const char *name) const noexcept {
    for (int32_t binding = 0; name && binding < getNbBindings(); binding++)
      if (std::strcmp(getBindingName(binding), name) == 0) return binding;
    loaded_->refuseName(name);
    return -1;
  }

  const char *getBindingName(int32_t binding) const noexcept {
    return loaded_->find(binding) ? loaded_->bindingNames[static_cast<size_t>(binding)].c_str()
                                  : nullptr;
  }
  bool bindingIsInput(int32_t binding) const noexcept {
    return modeOf(loaded_->find(binding)) == TensorIOMode::kINPUT;
  }
  Dims getBindingDimensions(int32_t binding) const noexcept {
    return dimsOf(loaded_->find(binding));
  }
  DataType getBindingDataType(int32_t binding) const noexcept {
    return typeOf(loaded_->find(binding));
  }
  Dims getProfileDimensions(int32_t binding, int32_t profile,
                            OptProfileSelector which) const noexcept {
    return loaded_->profileDims(loaded_->find(binding), profile, which);
  }

  // ---- By name ----

  int32_t getNbIOTensors() const noexcept { return loaded_->portCount(); }

  const char *getIOTensorName(int32_t index) const noexcept {
    const tenon_compat::Port *port = loaded_->find(index, getNbIOTensors());
    return port ? port->name : nullptr;
  }
  TensorIOMode getTensorIOMode(const char *name) const noexcept {
    return modeOf(loaded_->findName(name));
  }
  Dims getTensorShape(const char *name) const noexcept { return dimsOf(loaded_->findName(name)); }
  DataType getTensorDataType(const char *name) const noexcept {
    return typeOf(loaded_->findName(name));
  }
  Dims getProfileShape(const char *name, int32_t profile, OptProfileSelector which) const noexcept {
    return loaded_->profileDims(loaded_->findName(name), profile, which);
  }

  // ---- What holds for every tensor: it is row-major, on the device, and never a mere shape ----

  TensorFormat getBindingFormat(int32_t) const noexcept { return TensorFormat::kLINEAR; }
  TensorFormat getTensorFormat(const char *) const noexcept { return TensorFormat::kLINEAR; }
  int32_t getBindingVectorizedDim(int32_t) const noexcept { return -1; }
  int32_t getTensorVectorizedDim(const char *) const noexcept { return -1; }
  int32_t getBindingComponentsPerElement(int32_t) const noexcept { return 1; }
  int32_t getTensorComponentsPerElement(const char *) const noexcept { return 1; }
  TensorLocation getLocation(int32_t) const noexcept { return TensorLocation::kDEVICE; }
  TensorLocation getTensorLocation(const char *) const noexcept { return TensorLocation::kDEVICE; }
  bool isExecutionBinding(int32_t) const noexcept { return true; }
  bool isShapeBinding(int32_t) const noexcept { return false; }
  bool isShapeInferenceIO(const char *) const noexcept { return false; }

 private:
  static TensorIOMode modeOf(const tenon_compat::Port *port) {
    if (!port) return TensorIOMode::kNONE;
    return port->isInput ? TensorIOMode::kINPUT : TensorIOMode::kOUTPUT;
  }
  static DataType typeOf(const tenon_compat::Port *port) {
    return port ? port->type : DataType::kFLOAT;
  }
  Dims dimsOf(const tenon_compat::Port *port) const {
    return port ? loaded_->shown(port->shape) : tenon_compat::noDims();
  }

  std::shared_ptr<const tenon_compat::Loaded> loaded_;
};

}  // namespace nvinfer1
