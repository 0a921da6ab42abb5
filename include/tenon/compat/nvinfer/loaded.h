// A Tenon engine as TensorRT would show it. An ICudaEngine and its contexts share one.
#pragma once

#include "handles.h"
#include "log.h"
#include "profiles.h"

namespace tenon_compat {

// Never "auto", which could give the CPU a pointer from cudaMalloc.
constexpr const char *kDevice = "current";

// An input or an output.
struct Port {
  const char *name;
  size_t index;  // The inputs come first.
  bool isInput;
  DataType type;
  tn_shape shape;
};

class Loaded {
 public:
  // Null if the engine has a tensor that the API cannot describe.
  static std::shared_ptr<const Loaded> adopt(Handle<tn_engine> engine, const Log &log) {
    const auto loaded = std::make_shared<Loaded>(std::move(engine), log);
    return loaded->listPorts() && loaded->describe() ? loaded : nullptr;
  }

  Loaded(Handle<tn_engine> handle, Log to)
      : engine(std::move(handle)),
        log(std::move(to)),
        isOnGpu(std::strcmp(tn_device_name(tn_engine_device(engine.get())), "cpu") != 0) {}

  int32_t portCount() const { return static_cast<int32_t>(ports.size()); }
  int32_t profileCount() const { return static_cast<int32_t>(profiles.size()); }
  int32_t bindingCount() const { return static_cast<int32_t>(bindingNames.size()); }

  // These log a refusal and give null.
  const Port *find(int32_t binding) const { return find(binding, bindingCount()); }
  const Port *find(int32_t index, int32_t count) const {
    return log.isAmong(index, count, "tensor") ? &ports[static_cast<size_t>(index % portCount())]
                                               : nullptr;
  }
  const Port *findName(const char *name) const {
    for (const Port &port : ports)
      if (name && std::strcmp(port.name, name) == 0) return &port;
    refuseName(name);
    return nullptr;
  }

  void refuseName(const char *name) const {
    log.guard([&] {
      std::string known;
      for (const Port &port : ports) known.append(port.index ? "', '" : "").append(port.name);
      return log.refuse({"there is no tensor '", name, "'; the engine has '", known.c_str(), "'"});
    });
  }

  // Without the batch, if that is implicit.
  Dims shown(const tn_shape &shape) const { return toDims(shape, maxBatch && shape.rank ? 1 : 0); }

  Dims profileDims(const Port *port, int32_t profile, OptProfileSelector which) const {
    if (!port || !log.isAmong(profile, profileCount(), "profile")) return noDims();
    if (!port->isInput) {
      log.refuse({"'", port->name, "' is an output, and only inputs are in a profile"});
      return noDims();
    }
    const Range *range = findRange(profiles[static_cast<size_t>(profile)], port->name);
    return shown(range ? (*range)[which] : port->shape);
  }

  Handle<tn_engine> engine;
  Log log;
  bool isOnGpu;
  std::string networkName;
  std::vector<Port> ports;
  std::vector<Profile> profiles;  // At least one.
  std::vector<std::string> bindingNames;
  int32_t maxBatch = 0;  // Of an engine whose batch is implicit.
  int32_t steps = 0;
  size_t arenaBytes = 0;

 private:
  bool listPorts() {
    const size_t inputs = tn_engine_input_count(engine.get());
    for (size_t i = 0; i < inputs + tn_engine_output_count(engine.get()); i++) {
      const tn_tensor_info *info = i < inputs ? tn_engine_input(engine.get(), i)
                                              : tn_engine_output(engine.get(), i - inputs);
      Port port = {info->name, i, i < inputs, DataType::kFLOAT, info->shape};
      if (!toDataType(info->type, port.type))
        return log.refuse({"tensor '", info->name, "' is ", tn_type_name(info->type),
                           ", which is not a DataType; cast it, or use Tenon's own API"});
      if (!isValid(toDims(info->shape)))
        return log.refuse({"the shape of tensor '", info->name,
                           "' does not fit Dims, with its 8 axes; use Tenon's own API"});
      ports.push_back(port);
    }
    return true;
  }

  bool describe() {
    tn_buffer *json = nullptr;
    if (!log.accepts(tn_engine_describe(engine.get(), &json))) return false;
    const Handle<tn_buffer> text(json);
    const Json description = Json::parse(json);
    steps = static_cast<int32_t>(description["steps"].items.size());
    for (const Json &plan : description["plans"].items)
      arenaBytes = (std::max)(arenaBytes, static_cast<size_t>(plan["arena_bytes"].number()));
    networkName = description["metadata"]["tensorrt.name"].text;
    maxBatch = readMaxBatch(description);
    profiles = readProfiles(description);
    for (size_t n = 0; n < profiles.size(); n++)
      for (const Port &port : ports)
        bindingNames.push_back(port.name + (n ? " [profile " + std::to_string(n) + "]" : ""));
    return true;
  }
};

}  // namespace tenon_compat
