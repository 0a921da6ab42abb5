"""Classes that scripts derive from at import, though Tenon never calls them."""

from __future__ import annotations

from ._enums import CalibrationAlgoType


class IProfiler:
    """A context takes one, and says that it is not called."""


class IGpuAllocator:
    """Nothing takes one: Tenon allocates for itself."""


class IInt8Calibrator:
    """Tenon builds float16 in place of INT8."""

    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.ENTROPY_CALIBRATION_2


class IInt8EntropyCalibrator2(IInt8Calibrator):
    pass


class IInt8EntropyCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.ENTROPY_CALIBRATION


class IInt8MinMaxCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.MINMAX_CALIBRATION


class IInt8LegacyCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.LEGACY_CALIBRATION
