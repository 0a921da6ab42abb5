// A parsed network, and what programs change in it: its inputs, its outputs and their names.
#pragma once

#include <map>

#include "handles.h"
#include "json.h"
#include "log.h"

namespace tenon_compat {
struct Network;
}

namespace nvinfer1 {

// Owned by its network.
class ITensor {
 public:
  ITensor(tenon_compat::Network &network, std::string name)
      : network_(&network), name_(std::move(name)) {}

  const char *getName() const noexcept { return name_.c_str(); }
  inline Dims getDimensions() const noexcept;
  inline DataType getType() const noexcept;
  inline bool isNetworkInput() const noexcept;
  inline bool isNetworkOutput() const noexcept;
  bool isShapeTensor() const noexcept { return false; }

  // These cannot return a refusal, so after one the network does not build.
  inline void setName(const char *name) noexcept;
  inline void setDimensions(const Dims &dims) noexcept;
  inline void setType(DataType type) noexcept;

  // Row-major is the only format that can be named.
  void setAllowedFormats(TensorFormats /*formats*/) noexcept {}

 private:
  inline bool find(tn_type &type, tn_shape &shape) const;
  inline bool castOutput(tn_type type);

  tenon_compat::Network *network_;
  std::string name_;
};

// One of the model's nodes. Owned by its network.
class ILayer {
 public:
  ILayer(std::string name, std::vector<ITensor *> inputs, std::vector<ITensor *> outputs)
      : name_(std::move(name)), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  const char *getName() const noexcept { return name_.c_str(); }
  int32_t getNbInputs() const noexcept { return static_cast<int32_t>(inputs_.size()); }
  int32_t getNbOutputs() const noexcept { return static_cast<int32_t>(outputs_.size()); }
  ITensor *getInput(int32_t index) const noexcept { return at(inputs_, index); }
  ITensor *getOutput(int32_t index) const noexcept { return at(outputs_, index); }

 private:
  static ITensor *at(const std::vector<ITensor *> &tensors, int32_t index) {
    return static_cast<size_t>(index) < tensors.size() ? tensors[static_cast<size_t>(index)]
                                                       : nullptr;
  }

  std::string name_;
  std::vector<ITensor *> inputs_, outputs_;
};

}  // namespace nvinfer1

namespace tenon_compat {

// Shared by the definition and its parser, so that either may end first.
struct Network {
  using Tensors = std::vector<nvinfer1::ITensor *>;

  explicit Network(Log to) : log(std::move(to)) {}

  void adopt(Handle<tn_network> parsed, const Json &description) {
    isSpoiled = true;  // Until it is whole.
    handle = std::move(parsed);
    for (size_t i = 0; tn_network_input(handle.get(), i); i++)
      inputs.push_back(tensor(tn_network_input(handle.get(), i)));
    for (size_t i = 0; tn_network_output(handle.get(), i); i++)
      outputs.push_back(tensor(tn_network_output(handle.get(), i)));
    for (const Json &node : description["nodes"].items)
      layers.emplace_back(node["name"].text, tensorsOf(node["inputs"]), tensorsOf(node["outputs"]));
    isSpoiled = false;
  }

  template <typename Change>
  void change(Change attempt) noexcept {
    isSpoiled |= !log.guard(attempt);
  }

  Log log;
  Handle<tn_network> handle;  // Null until a model is parsed.
  Tensors inputs, outputs;
  std::vector<nvinfer1::ILayer> layers;
  int casts = 0;           // Of outputs, to number the tensors that they add.
  bool isSpoiled = false;  // By a refused change.

 private:
  nvinfer1::ITensor *tensor(const std::string &name) {
    return name.empty() ? nullptr
                        : &tensors_.emplace(name, nvinfer1::ITensor(*this, name)).first->second;
  }

  Tensors tensorsOf(const Json &names) {
    Tensors result;
    for (const Json &name : names.items) result.push_back(tensor(name.text));
    return result;
  }

  std::map<std::string, nvinfer1::ITensor> tensors_;  // By their names in the model.
};

}  // namespace tenon_compat

namespace nvinfer1 {

bool ITensor::find(tn_type &type, tn_shape &shape) const {
  return network_->log.accepts(tn_network_find(network_->handle.get(), getName(), &type, &shape));
}

Dims ITensor::getDimensions() const noexcept {
  tn_type type = {};
  tn_shape shape = {};
  return find(type, shape) ? tenon_compat::toDims(shape) : tenon_compat::noDims();
}

DataType ITensor::getType() const noexcept {
  tn_type type = {};
  tn_shape shape = {};
  DataType result = DataType::kFLOAT;
  if (find(type, shape) && !tenon_compat::toDataType(type, result))
    network_->log.refuse({"tensor '", getName(), "' is ", tn_type_name(type), ", not a DataType"});
  return result;
}

bool ITensor::isNetworkInput() const noexcept {
  return std::count(network_->inputs.begin(), network_->inputs.end(), this) > 0;
}

bool ITensor::isNetworkOutput() const noexcept {
  return std::count(network_->outputs.begin(), network_->outputs.end(), this) > 0;
}

void ITensor::setName(const char *name) noexcept {
  network_->change([&] {
    if (name && name_ == name) return true;
    if (!network_->log.accepts(tn_network_rename(network_->handle.get(), getName(), name)))
      return false;
    name_ = name ? name : "";
    return true;
  });
}

void ITensor::setDimensions(const Dims &dims) noexcept {
  network_->change([&] {
    tn_type type = {};
    tn_shape before = {};
    const tn_shape shape = tenon_compat::toShape(dims);
    return find(type, before) && network_->log.accepts(tn_network_set_input(
                                     network_->handle.get(), getName(), type, &shape));
  });
}

// The cast's result takes over the name.
bool ITensor::castOutput(tn_type type) {
  const std::string uncast = name_ + "/uncast" + std::to_string(network_->casts++);
  const char *input = uncast.c_str(), *output = getName();
  const int64_t to = type;
  const tn_plugin_attribute attribute = {"to", false, 1, &to, nullptr, nullptr, nullptr};
  const tn_network_node cast = {sizeof cast, nullptr, nullptr, 0,          "Cast", &input,
                                1,           &output, 1,       &attribute, 1};
  return network_->log.accepts(tn_network_rename(network_->handle.get(), output, input)) &&
         network_->log.accepts(tn_network_add_node(network_->handle.get(), &cast));
}

void ITensor::setType(DataType type) noexcept {
  network_->change([&] {
    const tn_type wanted = tenon_compat::toType(type);
    tn_type before = {};
    tn_shape shape = {};
    if (!find(before, shape)) return false;
    if (before == wanted) return true;
    // With INT8 it would mean a scale from calibration, and not a cast.
    if (type == DataType::kINT8 || !(isNetworkInput() || isNetworkOutput()))
      return network_->log.refuse({"cannot set the type of '", getName(),
                                   "': only inputs and outputs can change, and not to INT8"});
    return isNetworkInput() ? network_->log.accepts(tn_network_set_input(network_->handle.get(),
                                                                         getName(), wanted, &shape))
                            : castOutput(wanted);
  });
}

// Every network has its batch in its shapes, whatever the flags.
enum class NetworkDefinitionCreationFlag : int32_t {
  kEXPLICIT_BATCH = 0,
  kEXPLICIT_PRECISION = 1,
  kSTRONGLY_TYPED = 1
};
using NetworkDefinitionCreationFlags = uint32_t;

class INetworkDefinition : public tenon_compat::Object {
 public:
  explicit INetworkDefinition(const tenon_compat::Log &log)
      : network_(std::make_shared<tenon_compat::Network>(log)) {}

  int32_t getNbInputs() const noexcept { return static_cast<int32_t>(network_->inputs.size()); }
  int32_t getNbOutputs() const noexcept { return static_cast<int32_t>(network_->outputs.size()); }
  int32_t getNbLayers() const noexcept { return static_cast<int32_t>(network_->layers.size()); }
  bool hasImplicitBatchDimension() const noexcept { return false; }

  ITensor *getInput(int32_t index) const noexcept {
    const bool exists = network_->log.isAmong(index, getNbInputs(), "input");
    return exists ? network_->inputs[static_cast<size_t>(index)] : nullptr;
  }
  ITensor *getOutput(int32_t index) const noexcept {
    const bool exists = network_->log.isAmong(index, getNbOutputs(), "output");
    return exists ? network_->outputs[static_cast<size_t>(index)] : nullptr;
  }
  ILayer *getLayer(int32_t index) const noexcept {
    const bool exists = network_->log.isAmong(index, getNbLayers(), "layer");
    return exists ? &network_->layers[static_cast<size_t>(index)] : nullptr;
  }

  void markOutput(ITensor &tensor) noexcept {
    network_->change([&] {
      if (!tensor.isNetworkOutput()) network_->outputs.push_back(&tensor);
      return true;
    });
  }
  void unmarkOutput(ITensor &tensor) noexcept {
    tenon_compat::Network::Tensors &outputs = network_->outputs;
    outputs.erase(std::remove(outputs.begin(), outputs.end(), &tensor), outputs.end());
  }

  // For the parser and the builder.
  const std::shared_ptr<tenon_compat::Network> &shared() const noexcept { return network_; }

 private:
  std::shared_ptr<tenon_compat::Network> network_;
};

}  // namespace nvinfer1
