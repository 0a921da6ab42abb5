"""The runtime's devices, and its errors."""

from __future__ import annotations

import re
from typing import NamedTuple

from ... import _native
from .. import _device, _streams
from ._status import Refusal, call, cudaError_t, last_error


class cudaDeviceProp(NamedTuple):
    name: bytes
    major: int
    minor: int
    multiProcessorCount: int
    totalGlobalMem: int


def _properties(device: int) -> _device.Properties:
    devices = _device.survey()
    if not 0 <= device < len(devices):
        message = f"there is no device {device}; the count is {len(devices)}"
        raise Refusal(cudaError_t.cudaErrorInvalidDevice, message)
    return devices[device]


@call(results=1)
def cudaGetDeviceCount() -> int:
    return len(_device.survey())


@call(results=1)
def cudaGetDeviceProperties(device: int) -> cudaDeviceProp:
    name, capability, multiprocessors, memory = _properties(device)
    return cudaDeviceProp(name.encode(), *capability, multiprocessors, memory)


@call(results=1)
def cudaGetDevice() -> int:
    return _device.ordinal()


@call()
def cudaSetDevice(device: int) -> None:
    _properties(device)
    _device.select(device)


@call()
def cudaDeviceSynchronize() -> None:
    _streams.wait_for_all()


@call(results=2)
def cudaMemGetInfo() -> tuple[int, int]:
    return _native.device_memory(_device.handle())


def cudaPeekAtLastError() -> tuple[cudaError_t]:
    return (last_error.status,)


def cudaGetLastError() -> tuple[cudaError_t]:
    status, last_error.status = last_error.status, cudaError_t.cudaSuccess
    return (status,)


@call(results=1)
def cudaGetErrorName(error: cudaError_t) -> bytes:
    return cudaError_t(error).name.encode()


@call(results=1)
def cudaGetErrorString(error: cudaError_t) -> bytes:
    """For the thread's last error, the whole message."""
    if error and error == last_error.status:
        return last_error.message.encode(errors="replace")
    words = re.findall("[A-Z][a-z]+", cudaError_t(error).name)[1:]
    return " ".join(words or ["no error"]).lower().encode()
