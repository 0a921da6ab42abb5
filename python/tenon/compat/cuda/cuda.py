"""Of the driver's API, what scripts that use the runtime's still name."""

from __future__ import annotations

from ._status import Enum


class CUresult(Enum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_INVALID_VALUE = 1
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_NOT_INITIALIZED = 3
    CUDA_ERROR_NO_DEVICE = 100


class _Handle:
    def __init__(self, init_value: int = 0) -> None:
        self._value = int(init_value)

    def __index__(self) -> int:
        return self._value

    __int__ = __index__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Handle) and other._value == self._value

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._value:#x}>"


class CUstream(_Handle):
    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._value


class CUevent(_Handle):
    pass


def cuInit(Flags: int) -> tuple[CUresult]:
    return (CUresult.CUDA_ERROR_INVALID_VALUE if Flags else CUresult.CUDA_SUCCESS,)


def cuGetErrorName(error: CUresult) -> tuple[CUresult, bytes]:
    return CUresult.CUDA_SUCCESS, CUresult(error).name.encode()
