// Optimization profiles, and their form in an engine's metadata, which Python's stand-in shares.
#pragma once

#include <map>

#include "json.h"

namespace tenon_compat {

using nvinfer1::OptProfileSelector;

// An input's least, tuned and greatest shapes. One that is not set has a rank of -1.
struct Range {
  tn_shape least = {-1, {}}, tuned = {-1, {}}, most = {-1, {}};

  const tn_shape &operator[](OptProfileSelector which) const {
    if (which == OptProfileSelector::kOPT) return tuned;
    return which == OptProfileSelector::kMIN ? least : most;
  }
  tn_shape &operator[](OptProfileSelector which) {
    return const_cast<tn_shape &>(static_cast<const Range &>(*this)[which]);
  }

  bool isOrdered() const {
    if (tuned.rank < 0 || least.rank != tuned.rank || most.rank != tuned.rank) return false;
    for (int axis = 0; axis < tuned.rank; axis++)
      if (least.dims[axis] > tuned.dims[axis] || tuned.dims[axis] > most.dims[axis]) return false;
    return true;
  }
};

// By the inputs' names.
using Profile = std::map<std::string, Range>;

// Null if there is none. Unlike the map's own search, this allocates nothing.
inline const Range *findRange(const Profile &profile, const char *input) noexcept {
  for (const auto &entry : profile)
    if (input && entry.first == input) return &entry.second;
  return nullptr;
}

// JSON: for each profile, an object that gives each input its three shapes.
constexpr const char *kProfilesKey = "tensorrt.profiles";

inline std::string writeProfiles(const std::vector<Profile> &profiles) {
  std::string text = "[";
  const auto start = [&](const std::string &item) {
    text += (std::strchr("[{ ", text.back()) ? "" : ", ") + item;
  };
  for (const Profile &profile : profiles) {
    start("{");
    for (const auto &entry : profile) {
      start(Json::quote(entry.first) + ": [");
      for (const tn_shape &shape : {entry.second.least, entry.second.tuned, entry.second.most}) {
        start("[");
        for (int axis = 0; axis < shape.rank; axis++) start(std::to_string(shape.dims[axis]));
        text += ']';
      }
      text += ']';
    }
    text += '}';
  }
  return text + ']';
}

// For an engine that was built some other way: its bounds round the first shapes it is tuned for.
// Programs size their buffers by the greatest shape, so a missing bound is the tuned one.
inline Profile impliedProfile(const Json &description) {
  Profile profile;
  const std::vector<Json> &inputs = description["inputs"].items;
  for (size_t i = 0; i < inputs.size() && !description["plans"].items.empty(); i++) {
    Range &range = profile[inputs[i]["name"].text];
    range.tuned = description["plans"].items[0]["input_shapes"].items[i].shape();
    range.least = inputs[i]["min_shape"].shape();
    range.most = inputs[i]["max_shape"].shape();
    if (range.most.rank < 0) range.most = range.tuned;
    if (range.least.rank < 0) range.least = range.tuned;
  }
  return profile;
}

// Of an engine's description. There is at least one.
inline std::vector<Profile> readProfiles(const Json &description) {
  std::vector<Profile> profiles;
  const Json record = Json::parse(description["metadata"][kProfilesKey].text.c_str());
  for (const Json &stored : record.items) {
    profiles.emplace_back();
    for (const Json &input : stored.items) {
      if (input.items.size() != 3) continue;
      Range range;
      range.least = input.items[0].shape();
      range.tuned = input.items[1].shape();
      range.most = input.items[2].shape();
      if (range.isOrdered()) profiles.back()[input.key] = range;
    }
  }
  if (profiles.empty()) profiles.push_back(impliedProfile(description));
  return profiles;
}

// 0 unless the batch is implicit.
inline int32_t readMaxBatch(const Json &description) {
  const int64_t batch = description["metadata"]["tensorrt.max_batch_size"].number();
  return batch > 0 && batch <= INT32_MAX ? static_cast<int32_t>(batch) : 0;
}

}  // namespace tenon_compat
