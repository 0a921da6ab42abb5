"""Of NVRTC, what scripts name when they check a status."""

from __future__ import annotations

from ._status import Enum


class nvrtcResult(Enum):
    NVRTC_SUCCESS = 0


def nvrtcGetErrorString(result: nvrtcResult) -> tuple[nvrtcResult, bytes]:
    return nvrtcResult.NVRTC_SUCCESS, nvrtcResult(result).name.encode()
