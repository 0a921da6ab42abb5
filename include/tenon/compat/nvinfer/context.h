// An execution context. Its calls by binding and by name share one state.
#pragma once

#include "engine.h"
#include "runner.h"

namespace nvinfer1 {

class IExecutionContext : public tenon_compat::Object {
 public:
  IExecutionContext(const std::shared_ptr<const tenon_compat::Loaded> &loaded,
                    tenon_compat::Handle<tn_context> context)
      : engine_(loaded), runner_(loaded, std::move(context)) {}

  // Lives as long as the context, even if the program has destroyed its own.
  const ICudaEngine &getEngine() const noexcept { return engine_; }

  // A profile only chooses the bindings: any context runs the shapes of all of them.
  int32_t getOptimizationProfile() const noexcept { return profile_; }
  bool setOptimizationProfile(int32_t profile) noexcept {
    if (!loaded().log.isAmong(profile, loaded().profileCount(), "profile")) return false;
    profile_ = profile;
    return true;
  }
  bool setOptimizationProfileAsync(int32_t profile, cudaStream_t /*stream*/) noexcept {
    return setOptimizationProfile(profile);
  }

  bool allInputDimensionsSpecified() const noexcept { return runner_.hasAllShapes(); }
  bool allInputShapesSpecified() const noexcept { return true; }

  // ---- By binding ----

  bool setBindingDimensions(int32_t binding, const Dims &dims) noexcept {
    return setDims(loaded().find(binding), dims);
  }
  Dims getBindingDimensions(int32_t binding) const noexcept {
    return dimsOf(loaded().find(binding));
  }

  bool executeV2(void *const *bindings) noexcept { return take(bindings) && run(nullptr); }

  // Only CUDA's runtime could record `inputConsumed`. So this waits instead, and then an event
  // that was not recorded counts as reached.
  bool enqueueV2(void *const *bindings, cudaStream_t stream, cudaEvent_t *inputConsumed) noexcept {
    return take(bindings) && run(&stream) && (!inputConsumed || runner_.wait());
  }

  bool execute(int32_t batchSize, void *const *bindings) noexcept {
    return setBatch(batchSize) && executeV2(bindings);
  }
  bool enqueue(int32_t batchSize, void *const *bindings, cudaStream_t stream,
               cudaEvent_t *inputConsumed) noexcept {
    return setBatch(batchSize) && enqueueV2(bindings, stream, inputConsumed);
  }

  // ---- By name ----

  bool setInputShape(const char *name, const Dims &dims) noexcept {
    return setDims(loaded().findName(name), dims);
  }
  Dims getTensorShape(const char *name) const noexcept { return dimsOf(loaded().findName(name)); }

  // Counts the inputs that lack a shape, and names some. -1 if the model cannot take the shapes.
  int32_t inferShapes(int32_t mostNames, const char **names) noexcept {
    int32_t lacking = 0;
    for (const Port &port : loaded().ports) {
      if (runner_.shapeOf(port).rank < 0) return -1;
      if (runner_.lacksShape(port) && lacking++ < mostNames && names)
        names[lacking - 1] = port.name;
    }
    return lacking;
  }

  bool setTensorAddress(const char *name, void *data) noexcept {
    const Port *port = loaded().findName(name);
    if (port) runner_.slot(*port).address = data;
    return port != nullptr;
  }
  bool setInputTensorAddress(const char *name, const void *data) noexcept {
    return findIn(tn_engine_find_input, name) && setTensorAddress(name, const_cast<void *>(data));
  }
  bool setOutputTensorAddress(const char *name, void *data) noexcept {
    return findIn(tn_engine_find_output, name) && setTensorAddress(name, data);
  }
  const void *getTensorAddress(const char *name) const noexcept {
    return getOutputTensorAddress(name);
  }
  void *getOutputTensorAddress(const char *name) const noexcept {
    const Port *port = loaded().findName(name);
    return port ? runner_.slot(*port).address : nullptr;
  }

  bool setOutputAllocator(const char *name, IOutputAllocator *allocator) noexcept {
    const Port *port = findIn(tn_engine_find_output, name);
    if (port) runner_.slot(*port).allocator = allocator;
    return port != nullptr;
  }

  bool enqueueV3(cudaStream_t stream) noexcept { return run(&stream); }

 private:
  using Port = tenon_compat::Port;

  const tenon_compat::Loaded &loaded() const { return runner_.loaded(); }

  // Among the inputs alone, or the outputs.
  const Port *findIn(decltype(&tn_engine_find_input) find, const char *name) const {
    const tn_tensor_info *info = nullptr;
    return loaded().log.accepts(find(loaded().engine.get(), name, &info)) ? loaded().findName(name)
                                                                          : nullptr;
  }

  Dims dimsOf(const Port *port) const {
    return port ? loaded().shown(runner_.shapeOf(*port)) : tenon_compat::noDims();
  }

  bool setDims(const Port *port, const Dims &dims) {
    return port && runner_.setShape(*port, tenon_compat::toShape(dims));
  }

  // A batch that is part of the shapes stands, unless it would leave samples out.
  bool setBatch(int32_t batch) {
    const bool isImplicit = loaded().maxBatch > 0;
    for (const Port &port : loaded().ports) {
      if (!port.isInput || !port.shape.rank) continue;
      tn_shape shape = runner_.shapeOf(port);
      if (!isImplicit && (shape.dims[0] == TN_DYNAMIC || shape.dims[0] >= batch)) continue;
      shape.dims[0] = batch;
      if (!runner_.setShape(port, shape)) return false;
    }
    return true;
  }

  bool take(void *const *bindings) {
    if (!bindings) return loaded().log.refuse({"cannot run: the array of bindings is null"});
    bindings += static_cast<ptrdiff_t>(profile_) * loaded().portCount();
    for (const Port &port : loaded().ports) runner_.slot(port).address = bindings[port.index];
    return true;
  }

  bool run(const cudaStream_t *stream) {
    return loaded().log.guard([&] { return runner_.run(stream); });
  }

  ICudaEngine engine_;
  tenon_compat::Runner runner_;
  int32_t profile_ = 0;
};

IExecutionContext *ICudaEngine::createExecutionContext() const noexcept {
  return loaded_->log.guard([&]() -> IExecutionContext * {
    tn_context *created = nullptr;
    if (!loaded_->log.accepts(tn_context_create(loaded_->engine.get(), &created))) return nullptr;
    tenon_compat::Handle<tn_context> context(created);
    return new IExecutionContext(loaded_, std::move(context));
  });
}

}  // namespace nvinfer1
