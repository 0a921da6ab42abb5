// What a build is asked for: precision, workspace and profiles.
#pragma once

#include "calibrator.h"
#include "handles.h"
#include "log.h"
#include "profiles.h"

namespace nvinfer1 {

// Only kFP16, kINT8 and kTF32 choose anything. The others permit or tune what Tenon does not do.
enum class BuilderFlag : int32_t {
  kFP16,
  kINT8,
  kDEBUG,
  kGPU_FALLBACK,
  kSTRICT_TYPES,
  kREFIT,
  kDISABLE_TIMING_CACHE,
  kTF32,
  kSPARSE_WEIGHTS,
  kOBEY_PRECISION_CONSTRAINTS = 10,
  kPREFER_PRECISION_CONSTRAINTS,
  kDIRECT_IO,
  kREJECT_EMPTY_ALGORITHMS,
  kENABLE_TACTIC_HEURISTIC,
  kVERSION_COMPATIBLE,
  kEXCLUDE_LEAN_RUNTIME,
  kFP8,
  kBF16
};
using BuilderFlags = uint32_t;

enum class MemoryPoolType : int32_t { kWORKSPACE };
enum class DeviceType : int32_t { kGPU, kDLA };
enum class ProfilingVerbosity : int32_t {
  kLAYER_NAMES_ONLY = 0,
  kNONE = 1,
  kDETAILED = 2,
  kDEFAULT = 0,
  kVERBOSE = 2
};
enum class TacticSource : int32_t {
  kCUBLAS,
  kCUBLAS_LT,
  kCUDNN,
  kEDGE_MASK_CONVOLUTIONS,
  kJIT_CONVOLUTIONS
};
using TacticSources = uint32_t;

// Owned by its builder, and by the configurations that it is added to.
class IOptimizationProfile : public std::enable_shared_from_this<IOptimizationProfile> {
 public:
  explicit IOptimizationProfile(tenon_compat::Log log) : log_(std::move(log)) {}

  bool setDimensions(const char *input, OptProfileSelector which, const Dims &dims) noexcept {
    const tn_shape shape = tenon_compat::toShape(dims);
    if (!input || !tenon_compat::isStatic(shape))
      return log_.refuse({"the profile for '", input, "' needs a size for every axis"});
    return log_.guard([&] {
      ranges_[input][which] = shape;
      return true;
    });
  }

  Dims getDimensions(const char *input, OptProfileSelector which) const noexcept {
    const tenon_compat::Range *range = tenon_compat::findRange(ranges_, input);
    return range ? tenon_compat::toDims((*range)[which]) : tenon_compat::noDims();
  }

  bool isValid() const noexcept { return !firstDisordered(); }

  // For the builder.
  const tenon_compat::Profile &ranges() const noexcept { return ranges_; }
  const char *firstDisordered() const noexcept {
    for (const auto &entry : ranges_)
      if (!entry.second.isOrdered()) return entry.first.c_str();
    return nullptr;
  }

 private:
  tenon_compat::Log log_;
  tenon_compat::Profile ranges_;
};

class IBuilderConfig : public tenon_compat::Object {
 public:
  using Profiles = std::vector<std::shared_ptr<const IOptimizationProfile>>;

  explicit IBuilderConfig(tenon_compat::Log log) : log_(std::move(log)) {}

  void setFlags(BuilderFlags flags) noexcept { flags_ = flags; }
  BuilderFlags getFlags() const noexcept { return flags_; }
  void setFlag(BuilderFlag flag) noexcept { flags_ |= bitOf(flag); }
  void clearFlag(BuilderFlag flag) noexcept { flags_ &= ~bitOf(flag); }
  bool getFlag(BuilderFlag flag) const noexcept { return (flags_ & bitOf(flag)) != 0; }

  void setMaxWorkspaceSize(size_t bytes) noexcept { workspace_ = bytes; }
  size_t getMaxWorkspaceSize() const noexcept { return workspace_; }
  void setMemoryPoolLimit(MemoryPoolType /*pool*/, size_t bytes) noexcept { workspace_ = bytes; }
  size_t getMemoryPoolLimit(MemoryPoolType /*pool*/) const noexcept { return workspace_; }

  // The profile's index, or -1. It is read by the build, so it may be filled in later.
  int32_t addOptimizationProfile(const IOptimizationProfile *profile) noexcept {
    const bool isAdded = log_.guard([&] {
      if (!profile) return log_.refuse({"cannot add a profile that is null"});
      profiles_.push_back(profile->shared_from_this());
      return true;
    });
    return isAdded ? getNbOptimizationProfiles() - 1 : -1;
  }
  int32_t getNbOptimizationProfiles() const noexcept {
    return static_cast<int32_t>(profiles_.size());
  }

  void setDefaultDeviceType(DeviceType type) noexcept {
    if (type == DeviceType::kDLA)
      log_.say(ILogger::Severity::kWARNING, {"Tenon does not use a DLA; the GPU runs it all"});
  }

  // ---- Accepted without effect, as none changes a result ----

  void setInt8Calibrator(IInt8Calibrator * /*calibrator*/) noexcept {}
  bool setCalibrationProfile(const IOptimizationProfile * /*profile*/) noexcept { return true; }
  void setDLACore(int32_t /*core*/) noexcept {}
  void setProfileStream(cudaStream_t /*stream*/) noexcept {}
  void setProfilingVerbosity(ProfilingVerbosity /*verbosity*/) noexcept {}
  void setBuilderOptimizationLevel(int32_t /*level*/) noexcept {}
  void setMinTimingIterations(int32_t /*count*/) noexcept {}
  void setAvgTimingIterations(int32_t /*count*/) noexcept {}
  void setMaxAuxStreams(int32_t /*count*/) noexcept {}
  bool setTacticSources(TacticSources /*sources*/) noexcept { return true; }
  TacticSources getTacticSources() const noexcept { return 0; }

  // For the builder.
  const Profiles &profiles() const noexcept { return profiles_; }

 private:
  static BuilderFlags bitOf(BuilderFlag flag) { return 1U << static_cast<uint32_t>(flag); }

  tenon_compat::Log log_;
  BuilderFlags flags_ = bitOf(BuilderFlag::kTF32);
  size_t workspace_ = size_t{1} << 30;
  Profiles profiles_;
};

}  // namespace nvinfer1
