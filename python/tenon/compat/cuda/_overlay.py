"""Puts the stand-in's calls into a real cuda-python, which other libraries go on using.

With a GPU, a call stays the real one unless it allocates on the stand-ins' device or concerns
their memory, which is ordinary CUDA memory. Without one, no real call could succeed. Either way
the types are the real ones.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ..._errors import Error
from .. import _device, _streams
from .._memory import device_heap, pinned_heap
from . import cudart
from ._memory_calls import address


def _is_own(pointer: Any) -> bool:
    start = address(pointer)
    return bool(device_heap.find(start) or pinned_heap.find(start))


def _copies_own(dst: Any, src: Any, count: int, kind: Any, stream: Any = None) -> bool:
    return any(device_heap.find(address(side)) for side in (dst, src))


class _Overlay:
    def __init__(self, real: ModuleType) -> None:
        self._real = real
        self._count_devices = real.cudaGetDeviceCount
        self._get_device = real.cudaGetDevice
        # What makes a call the stand-in's on a GPU, given its arguments.
        self._claims: dict[str, Callable[..., object]] = {
            "cudaMalloc": self._is_on_own_device,
            "cudaMallocHost": self._is_on_own_device,
            "cudaHostAlloc": self._is_on_own_device,
            "cudaFree": lambda devPtr: _is_own(devPtr),
            "cudaFreeAsync": lambda devPtr, hStream: _is_own(devPtr),
            "cudaFreeHost": lambda ptr: _is_own(ptr),
            "cudaMemcpy": _copies_own,
            "cudaMemcpyAsync": _copies_own,
            "cudaMemset": lambda devPtr, value, count: _is_own(devPtr),
            "cudaMemsetAsync": lambda devPtr, value, count, stream: _is_own(devPtr),
            "cudaStreamSynchronize": lambda stream: _streams.downloads_on(int(stream)),
        }

    def _is_on_own_device(self, size: int, flags: int = 0) -> bool:
        status, current = self._get_device()
        if not status:
            _device.select(current)
        return not status

    @functools.cached_property
    def _has_gpu(self) -> bool:
        """Not asked at import, which must leave the driver alone."""
        try:
            return not self._count_devices()[0]
        except RuntimeError:  # How old releases say that there is no driver.
            return False

    def _is_claimed(self, name: str, arguments: Any, keywords: Any) -> bool:
        if not self._has_gpu or name not in self._claims:
            return not self._has_gpu
        try:
            return bool(self._claims[name](*arguments, **keywords))
        except (Error, TypeError):
            return False

    def _as_real(self, value: Any) -> Any:
        if isinstance(value, (enum.Enum, cudart.cudaStream_t, cudart.cudaEvent_t)):
            return getattr(self._real, type(value).__name__)(int(value))  # type: ignore[arg-type]
        return value

    def cover(self, name: str, own: Callable[..., Any]) -> None:
        real = getattr(self._real, name)

        @functools.wraps(real)
        def choose(*arguments: Any, **keywords: Any) -> Any:
            if not self._is_claimed(name, arguments, keywords):
                return real(*arguments, **keywords)
            return tuple(map(self._as_real, own(*arguments, **keywords)))

        setattr(self._real, name, choose)


def apply(real: ModuleType) -> None:
    # One of the runtime's two names may only repeat the other's functions.
    if isinstance(real.cudaMalloc, FunctionType) and real.cudaMalloc.__globals__ is globals():
        return
    overlay = _Overlay(real)
    for name in cudart.__all__:
        own = getattr(cudart, name)
        # The real ones know every error, and need no GPU.
        if isinstance(own, FunctionType) and not name.startswith("cudaGetError"):
            overlay.cover(name, own)
