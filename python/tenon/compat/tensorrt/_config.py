"""The settings of a build."""

from __future__ import annotations

import operator
from typing import Any

from ._enums import (
    BuilderFlag,
    DeviceType,
    HardwareCompatibilityLevel,
    MemoryPoolType,
    PreviewFeature,
    ProfilingVerbosity,
    TacticSource,
)
from ._types import Dims, Flags, IHostMemory, Object, checked, getter, integers, only

NO_DLA = "Tenon does not use a DLA"


class IOptimizationProfile(Object):
    extra_memory_target = 1.0

    def __init__(self) -> None:
        self._shapes: dict[str, list[tuple[int, ...]]] = {}

    def set_shape(self, input: str, min: Any, opt: Any, max: Any) -> None:
        least, best, most = shapes = [integers(shape) for shape in (min, opt, max)]
        if not len(least) == len(best) == len(most) or not all(
            0 <= size <= best[axis] <= most[axis] for axis, size in enumerate(least)
        ):
            raise RuntimeError(
                f"the shapes for '{input}' must have one rank and 0 <= min <= opt <= max, but are "
                f"{least}, {best} and {most}"
            )
        self._shapes[checked("input", input, str)] = shapes

    def get_shape(self, input: str) -> list[Dims]:
        return [Dims(shape) for shape in self._shapes.get(input, ())]


class ITimingCache(Object):
    """Always empty. Tenon keeps its timings in the engine, and its kernels in its own cache."""

    def serialize(self) -> IHostMemory:
        return IHostMemory(b"Tenon keeps no timing cache.\n")

    def combine(self, input_cache: ITimingCache, ignore_mismatch: bool) -> bool:
        return True

    def reset(self) -> bool:
        return True


class IBuilderConfig(Flags):
    flags = 1 << int(BuilderFlag.TF32)
    _flag_type = BuilderFlag
    max_workspace_size = 0  # Tenon's default.
    default_device_type = only(DeviceType.GPU, NO_DLA)
    DLA_core = only(-1, NO_DLA)

    # These steer TensorRT's search or its calibration, and cannot change Tenon's results.
    int8_calibrator = None
    profiling_verbosity = ProfilingVerbosity.LAYER_NAMES_ONLY
    builder_optimization_level = 3
    hardware_compatibility_level = HardwareCompatibilityLevel.NONE
    avg_timing_iterations = min_timing_iterations = 1
    max_aux_streams = -1
    profile_stream = 0
    _tactic_sources = (1 << len(TacticSource)) - 1
    _timing_cache: ITimingCache | None = None
    _calibration_profile: IOptimizationProfile | None = None

    get_tactic_sources, get_timing_cache = getter("_tactic_sources"), getter("_timing_cache")
    get_calibration_profile = getter("_calibration_profile")

    def __init__(self) -> None:
        self._profiles: list[IOptimizationProfile] = []
        self._previews: dict[PreviewFeature, bool] = {}

    def set_memory_pool_limit(self, pool: MemoryPoolType, pool_size: int) -> None:
        MemoryPoolType._checked(pool)
        self.max_workspace_size = operator.index(pool_size)

    def get_memory_pool_limit(self, pool: MemoryPoolType) -> int:
        return self.max_workspace_size or 1 << 30

    def add_optimization_profile(self, profile: IOptimizationProfile) -> int:
        self._profiles.append(checked("profile", profile, IOptimizationProfile))
        return len(self._profiles) - 1

    @property
    def num_optimization_profiles(self) -> int:
        return len(self._profiles)

    def set_calibration_profile(self, profile: IOptimizationProfile) -> bool:
        self._calibration_profile = profile
        return True

    def set_tactic_sources(self, tactic_sources: int) -> bool:
        self._tactic_sources = tactic_sources
        return True

    def set_preview_feature(self, feature: PreviewFeature, enable: bool) -> None:
        self._previews[feature] = enable

    def get_preview_feature(self, feature: PreviewFeature) -> bool:
        return self._previews.get(feature, False)

    def create_timing_cache(self, serialized_timing_cache: Any) -> ITimingCache:
        return ITimingCache()

    def set_timing_cache(self, cache: ITimingCache, ignore_mismatch: bool) -> bool:
        self._timing_cache = cache
        return True
