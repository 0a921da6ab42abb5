// TensorRT's ONNX parser, on Tenon.
#pragma once

#include "NvInfer.h"

namespace nvonnxparser {

enum class ErrorCode : int32_t {
  kSUCCESS,
  kINTERNAL_ERROR,
  kMEM_ALLOC_FAILED,
  kMODEL_DESERIALIZE_FAILED,
  kINVALID_VALUE,
  kINVALID_GRAPH,
  kINVALID_NODE,
  kUNSUPPORTED_GRAPH,
  kUNSUPPORTED_NODE
};

// The description names the node, so the error has no place of its own.
class IParserError {
 public:
  explicit IParserError(tn_status status)
      : code_(tn_status_code(status)), description_(tn_status_message(status)) {}

  ErrorCode code() const noexcept {
    if (code_ == TN_OUT_OF_MEMORY) return ErrorCode::kMEM_ALLOC_FAILED;
    return code_ == TN_UNSUPPORTED ? ErrorCode::kUNSUPPORTED_NODE
                                   : ErrorCode::kMODEL_DESERIALIZE_FAILED;
  }
  const char *desc() const noexcept { return description_.c_str(); }
  const char *file() const noexcept { return ""; }
  const char *func() const noexcept { return ""; }
  int line() const noexcept { return 0; }
  int node() const noexcept { return -1; }

 private:
  tn_code code_;
  std::string description_;
};

class IParser : public tenon_compat::Object {
 public:
  IParser(std::shared_ptr<tenon_compat::Network> network, tenon_compat::Log log)
      : network_(std::move(network)), log_(std::move(log)) {}

  // The logger decides what is shown.
  bool parseFromFile(const char *path, int /*verbosity*/) noexcept {
    return fill([&](tn_network **out) { return tn_network_load(path, nullptr, out); });
  }

  // External weights are found from the model's path, so a model that has them is read from there.
  bool parse(const void *model, size_t size, const char *path = nullptr) noexcept {
    return fill([&](tn_network **out) {
      tn_status status = tn_network_load_from_memory(model, size, nullptr, out);
      if (!path || tn_status_code(status) != TN_INVALID_ARGUMENT) return status;
      tn_status_destroy(status);
      return tn_network_load(path, nullptr, out);
    });
  }

  int32_t getNbErrors() const noexcept { return static_cast<int32_t>(errors_.size()); }
  const IParserError *getError(int32_t index) const noexcept {
    return log_.isAmong(index, getNbErrors(), "error") ? &errors_[static_cast<size_t>(index)]
                                                       : nullptr;
  }
  void clearErrors() noexcept { errors_.clear(); }

 private:
  template <typename Load>
  bool fill(Load load) noexcept {
    return log_.guard([&] {
      if (network_->handle)
        return log_.refuse({"cannot parse: the network already holds a model; create another"});
      const tenon_compat::Listener listener(log_);
      tn_network *network = nullptr;
      tn_buffer *json = nullptr;
      tn_status status = load(&network);
      tenon_compat::Handle<tn_network> parsed(network);
      if (!status) status = tn_network_describe(network, &json);
      const tenon_compat::Handle<tn_buffer> description(json);
      if (status) tenon_compat::completes([&] { errors_.emplace_back(status); });
      if (!log_.accepts(status)) return false;
      network_->adopt(std::move(parsed), tenon_compat::Json::parse(description.get()));
      return true;
    });
  }

  std::shared_ptr<tenon_compat::Network> network_;
  tenon_compat::Log log_;
  std::vector<IParserError> errors_;
};

inline IParser *createParser(nvinfer1::INetworkDefinition &network,
                             nvinfer1::ILogger &logger) noexcept {
  const tenon_compat::Log log(logger);
  return log.guard([&] { return new IParser(network.shared(), log); });
}

}  // namespace nvonnxparser
