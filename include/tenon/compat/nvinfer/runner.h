// Runs a Tenon context on bare pointers. Their sizes are asked of the driver at every run, since a
// program may have freed one and been given the same address again.
#pragma once

#include "loaded.h"

namespace nvinfer1 {

// Gives an output its memory once its size is known. A program overrides either `reallocate`.
class IOutputAllocator {
 public:
  virtual void *reallocateOutput(const char * /*tensorName*/, void * /*currentMemory*/,
                                 uint64_t /*size*/, uint64_t /*alignment*/) {
    return nullptr;
  }
  virtual void *reallocateOutputAsync(const char *tensorName, void *currentMemory, uint64_t size,
                                      uint64_t alignment, cudaStream_t /*stream*/) {
    return reallocateOutput(tensorName, currentMemory, size, alignment);
  }
  virtual void notifyShape(const char *tensorName, const Dims &dims) = 0;
  virtual ~IOutputAllocator() = default;
};

}  // namespace nvinfer1

namespace tenon_compat {

// What a context holds for one of the engine's ports.
struct Slot {
  void *address = nullptr;
  nvinfer1::IOutputAllocator *allocator = nullptr;
  tn_shape shape = {-1, {}};   // An input's, once the program has set it.
  size_t boundBytes = 0;       // At the latest run.
  bool dependsOnData = false;  // An output's size.
};

class Runner {
 public:
  Runner(std::shared_ptr<const Loaded> loaded, Handle<tn_context> context)
      : loaded_(std::move(loaded)), context_(std::move(context)), slots_(loaded_->ports.size()) {}

  const Loaded &loaded() const { return *loaded_; }
  Slot &slot(const Port &port) { return slots_[port.index]; }
  const Slot &slot(const Port &port) const { return slots_[port.index]; }

  bool lacksShape(const Port &port) const {
    return port.isInput && !isStatic(port.shape) && slot(port).shape.rank < 0;
  }

  bool hasAllShapes() const {
    return std::none_of(loaded_->ports.begin(), loaded_->ports.end(),
                        [&](const Port &port) { return lacksShape(port); });
  }

  bool setShape(const Port &port, const tn_shape &shape) {
    if (!log().accepts(tn_context_set_input_shape(context_.get(), port.name, &shape))) return false;
    isNews_ |= !areEqual(slot(port).shape, shape);
    slot(port).shape = shape;
    return true;
  }

  // As far as it is known. The rank is -1 if the model cannot take the inputs' shapes.
  tn_shape shapeOf(const Port &port) const {
    if (port.isInput) return slot(port).shape.rank < 0 ? port.shape : slot(port).shape;
    tn_shape shape = port.shape;
    if (!isStatic(shape) && hasAllShapes() &&
        !log().accepts(tn_context_get_output_shape(context_.get(), port.name, &shape)))
      shape.rank = -1;
    return shape;
  }

  // Queues a run on `*stream`. Without one, runs and waits.
  bool run(const cudaStream_t *stream) {
    const bool isDone = bindAll(stream) && launch(stream) && deliverAll(stream);
    isNews_ = !isDone;
    return isDone;
  }

  bool wait() { return log().accepts(tn_context_wait(context_.get())); }

 private:
  const Log &log() const { return loaded_->log; }
  tn_device *device() const { return tn_engine_device(loaded_->engine.get()); }

  static size_t bytesOf(const Port &port, const tn_shape &shape) {
    size_t bytes = 0;
    if (isStatic(shape)) tn_status_destroy(tn_shape_bytes(&shape, toType(port.type), &bytes));
    return bytes;
  }

  // The CPU has no driver to ask, so there the memory is taken to be as large as is needed.
  Handle<tn_buffer> wrap(const Port &port, const tn_shape &shape) const {
    void *address = slot(port).address;
    const size_t needed = bytesOf(port, shape);
    if (!address && (needed || !isStatic(shape))) {
      log().refuse({"cannot run: the address of ", port.isInput ? "input '" : "output '", port.name,
                    "' is null; give it memory, and check that the allocation succeeded"});
      return nullptr;
    }
    tn_buffer *buffer = nullptr;
    log().accepts(address && loaded_->isOnGpu ? tn_buffer_wrap_pointer(device(), address, &buffer)
                                              : tn_buffer_wrap(device(), TN_PLACE_DEVICE, address,
                                                               needed, nullptr, nullptr, &buffer),
                  port.name);
    return Handle<tn_buffer>(buffer);
  }

  bool bind(const Port &port, const tn_shape &shape) {
    const Handle<tn_buffer> buffer = wrap(port, shape);
    if (!buffer) return false;
    Slot &state = slot(port);
    isNews_ |= state.boundBytes != tn_buffer_size(buffer.get());
    state.boundBytes = tn_buffer_size(buffer.get());
    tn_binding binding = {};
    binding.struct_size = sizeof binding;
    binding.buffer = buffer.get();
    // A program that has set a shape means it, however much more its buffer holds.
    binding.shape = state.shape.rank < 0 ? nullptr : &state.shape;
    return log().accepts((port.isInput ? tn_context_bind_input : tn_context_bind_output)(
        context_.get(), port.name, &binding));
  }

  void askAllocator(const Port &port, const tn_shape &shape, const cudaStream_t *stream) {
    Slot &state = slot(port);
    if (!state.allocator) return;
    const uint64_t alignment = 256;
    state.address = state.allocator->reallocateOutputAsync(
        port.name, state.address, bytesOf(port, shape), alignment, stream ? *stream : nullptr);
    state.allocator->notifyShape(port.name, loaded_->shown(shape));
  }

  // Such an output goes to Tenon's memory first, since the program's cannot be sized beforehand.
  bool isLate(const Port &port) const {
    return slot(port).dependsOnData && (slot(port).allocator || !loaded_->isOnGpu);
  }

  bool bindOutput(const Port &port, const cudaStream_t *stream) {
    const tn_shape shape = shapeOf(port);
    if (shape.rank < 0) return false;
    // After a run, the context gives that run's sizes, so this is remembered.
    slot(port).dependsOnData |= !isStatic(shape);
    if (isLate(port))
      return log().accepts(tn_context_bind_output(context_.get(), port.name, nullptr));
    askAllocator(port, shape, stream);
    return bind(port, shape);
  }

  // Without all the shapes the outputs are left alone, and the run says which is missing.
  bool bindAll(const cudaStream_t *stream) {
    const bool knowsOutputs = hasAllShapes();
    for (const Port &port : loaded_->ports)
      if (port.isInput ? !bind(port, shapeOf(port)) : knowsOutputs && !bindOutput(port, stream))
        return false;
    return true;
  }

  // Letting go of a stream waits for Tenon's work on it, so the last few are kept.
  tn_stream *wrapStream(cudaStream_t handle) {
    for (const Handle<tn_stream> &known : streams_)
      if (known && tn_stream_handle(known.get()) == handle) return known.get();
    tn_stream *stream = nullptr;
    if (log().accepts(tn_stream_wrap(device(), handle, &stream)))
      streams_[wrapped_++ % kStreams].reset(stream);
    return stream;
  }

  bool launchQuietly(const cudaStream_t *handle) {
    if (!handle) return log().accepts(tn_context_run(context_.get()));
    tn_stream *stream = wrapStream(*handle);
    return stream && log().accepts(tn_context_enqueue(context_.get(), stream));
  }

  // A run like the last has nothing to add to the log, and so pays nothing for it.
  bool launch(const cudaStream_t *stream) {
    if (!isNews_) return launchQuietly(stream);
    const Listener listener(log());
    return launchQuietly(stream);
  }

  bool deliver(const Port &port, const cudaStream_t *stream) {
    tn_buffer *result = nullptr;
    if (!log().accepts(tn_context_get_output(context_.get(), port.name, &result))) return false;
    const Handle<tn_buffer> from(result);
    const tn_shape shape = shapeOf(port);
    askAllocator(port, shape, stream);
    const Handle<tn_buffer> to = wrap(port, shape);
    return to &&
           log().accepts(tn_buffer_copy(to.get(), 0, result, 0, tn_buffer_size(result), nullptr),
                         port.name);
  }

  bool deliverAll(const cudaStream_t *stream) {
    return std::all_of(loaded_->ports.begin(), loaded_->ports.end(),
                       [&](const Port &port) { return !isLate(port) || deliver(port, stream); });
  }

  enum { kStreams = 16 };
  std::shared_ptr<const Loaded> loaded_;
  Handle<tn_context> context_;
  std::vector<Slot> slots_;
  Handle<tn_stream> streams_[kStreams];
  size_t wrapped_ = 0;
  bool isNews_ = true;  // The next run differs from the last in a shape or a size.
};

}  // namespace tenon_compat
