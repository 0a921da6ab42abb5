// Ownership: of Tenon's handles, and of the objects that a program is given.
#pragma once

#include <memory>
#include <utility>

#include "../../network.h"
#include "types.h"

namespace tenon_compat {

struct Destroy {
  void operator()(tn_buffer *buffer) const { tn_buffer_destroy(buffer); }
  void operator()(tn_context *context) const { tn_context_destroy(context); }
  void operator()(tn_engine *engine) const { tn_engine_destroy(engine); }
  void operator()(tn_network *network) const { tn_network_destroy(network); }
  void operator()(tn_stream *stream) const { tn_stream_destroy(stream); }
};

template <typename T>
using Handle = std::unique_ptr<T, Destroy>;

// The base of all that a program may end with `delete` or, as before version 8, `destroy()`.
class Object {
 public:
  Object(const Object &) = delete;
  Object &operator=(const Object &) = delete;
  virtual ~Object() = default;
  void destroy() noexcept { delete this; }

 protected:
  Object() = default;
};

}  // namespace tenon_compat

namespace nvinfer1 {

class IHostMemory : public tenon_compat::Object {
 public:
  explicit IHostMemory(tenon_compat::Handle<tn_buffer> buffer) : buffer_(std::move(buffer)) {}

  void *data() const noexcept { return tn_buffer_data(buffer_.get()); }
  std::size_t size() const noexcept { return tn_buffer_size(buffer_.get()); }
  DataType type() const noexcept { return DataType::kINT8; }

 private:
  tenon_compat::Handle<tn_buffer> buffer_;
};

}  // namespace nvinfer1
