// One build: turns profiles into Tenon's shapes and bounds.
#pragma once

#include "loaded.h"
#include "network.h"

namespace tenon_compat {

class Order {
 public:
  Order(const Network &network, std::vector<Profile> profiles)
      : network_(network), profiles_(std::move(profiles)) {}
  Order(const Order &) = delete;
  Order &operator=(const Order &) = delete;

  // The network may be built again with other profiles.
  ~Order() {
    for (const Input &input : narrowed_) declare(input);
  }

  // Null after a refusal.
  tn_engine *build(tn_precision precision, size_t workspace) {
    if (!profiles_.empty() && !addInputs()) return nullptr;
    std::vector<const char *> outputs(network_.outputs.size());
    for (size_t i = 0; i < outputs.size(); i++) outputs[i] = network_.outputs[i]->getName();
    const std::string record = writeProfiles(profiles_);
    const tn_metadata metadata = {kProfilesKey, record.c_str()};
    tn_build_options options = {};
    options.struct_size = sizeof options;
    options.device = kDevice;
    options.precision = precision;
    options.workspace = workspace ? workspace : 1;  // To Tenon, 0 is the default.
    options.outputs = outputs.data();
    options.output_count = outputs.size();
    options.shapes = tuned_.data();
    options.shape_count = tuned_.size();
    options.min_shapes = least_.data();
    options.min_shape_count = least_.size();
    options.max_shapes = most_.data();
    options.max_shape_count = most_.size();
    options.metadata = &metadata;
    options.metadata_count = 1;
    tn_engine *engine = nullptr;
    network_.log.accepts(tn_engine_build_from_network(network_.handle.get(), &options, &engine));
    return engine;
  }

 private:
  struct Input {
    const char *name;
    tn_type type;
    tn_shape shape;
  };

  bool declare(const Input &input) const {
    return network_.log.accepts(
        tn_network_set_input(network_.handle.get(), input.name, input.type, &input.shape));
  }

  // Programs that build for one size never set it, and size their buffers from the engine.
  bool narrow(const Input &input, const Range &bounds) {
    Input narrower = input;
    for (int axis = 0; axis < input.shape.rank && bounds.least.rank == input.shape.rank; axis++)
      if (input.shape.dims[axis] == TN_DYNAMIC && bounds.least.dims[axis] == bounds.most.dims[axis])
        narrower.shape.dims[axis] = bounds.least.dims[axis];
    if (areEqual(narrower.shape, input.shape)) return true;
    narrowed_.push_back(input);
    return declare(narrower);
  }

  // The engine's bounds cover all the profiles. A static input may be left out of them.
  bool add(const Input &input) {
    Range bounds;
    for (Profile &profile : profiles_) {
      Range &range = profile[input.name];
      if (range.tuned.rank < 0) range.least = range.tuned = range.most = input.shape;
      if (!isStatic(range.tuned))
        return network_.log.refuse(
            {"cannot build: input '", input.name, "' is dynamic, so every profile needs it"});
      tuned_.push_back({input.name, range.tuned});
      if (bounds.tuned.rank < 0) bounds = range;
      for (int axis = 0; axis < range.tuned.rank; axis++) {
        bounds.least.dims[axis] = (std::min)(bounds.least.dims[axis], range.least.dims[axis]);
        bounds.most.dims[axis] = (std::max)(bounds.most.dims[axis], range.most.dims[axis]);
      }
    }
    least_.push_back({input.name, bounds.least});
    most_.push_back({input.name, bounds.most});
    return narrow(input, bounds);
  }

  bool addInputs() {
    for (const nvinfer1::ITensor *tensor : network_.inputs) {
      Input input = {tensor->getName(), {}, {}};
      if (!network_.log.accepts(
              tn_network_find(network_.handle.get(), input.name, &input.type, &input.shape)) ||
          !add(input))
        return false;
    }
    for (const Profile &profile : profiles_)
      if (profile.size() > network_.inputs.size())
        network_.log.say(Severity::kWARNING, {"a profile has a name that is not an input's"});
    return true;
  }

  const Network &network_;
  std::vector<Profile> profiles_;
  std::vector<tn_named_shape> tuned_, least_, most_;
  std::vector<Input> narrowed_;  // As they were.
};

}  // namespace tenon_compat
