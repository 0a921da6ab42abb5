"""The runtime's allocations, copies and fills."""

from __future__ import annotations

import contextlib
import ctypes
import operator
from typing import Any

import numpy as np

from ..._errors import ArgumentError
from .. import _copies, _device
from .._memory import Heap, address_of, device_heap, pinned_heap
from ._status import Enum, Refusal, call, cudaError_t


class cudaMemcpyKind(Enum):
    cudaMemcpyHostToHost = 0
    cudaMemcpyHostToDevice = 1
    cudaMemcpyDeviceToHost = 2
    cudaMemcpyDeviceToDevice = 3
    cudaMemcpyDefault = 4


def _pointer(given: Any) -> int | None:
    """None for a buffer, such as an array."""
    if given is None or isinstance(given, ctypes.c_void_p):
        return (given and given.value) or 0
    is_integer = hasattr(given, "__int__") and not isinstance(given, np.ndarray)
    return address_of(given) if is_integer else None


def address(given: Any) -> int:
    pointer = _pointer(given)
    if pointer is None:
        pointer = _copies.host_array(given, is_written=False).__array_interface__["data"][0]
    return pointer


def _free(heap: Heap, pointer: Any) -> None:
    start = address(pointer)
    if start and not heap.release(start):
        raise ArgumentError(f"{start:#x} has already been freed, or no allocation starts there")


@call(results=1)
def cudaMalloc(size: int) -> int:
    return device_heap.allocate(size).address


@call(results=1)
def cudaMallocAsync(size: int, hStream: Any) -> int:
    return device_heap.allocate(size).address


@call(results=1)
def cudaMallocHost(size: int) -> int:
    return pinned_heap.allocate(size).address


@call(results=1)
def cudaHostAlloc(size: int, flags: int) -> int:
    return pinned_heap.allocate(size).address


@call(results=1)
def cudaHostGetDevicePointer(pHost: Any, flags: int) -> int:
    start = address(pHost)
    if not pinned_heap.find(start):
        raise ArgumentError(f"{start:#x} is not pinned memory")
    return start


@call()
def cudaFree(devPtr: Any) -> None:
    _free(device_heap, devPtr)


@call()
def cudaFreeAsync(devPtr: Any, hStream: Any) -> None:
    _free(device_heap, devPtr)


@call()
def cudaFreeHost(ptr: Any) -> None:
    _free(pinned_heap, ptr)


def _side(given: Any, count: int, is_on_device: bool | None, is_written: bool) -> _copies.Side:
    """`is_on_device` is None where the copy's kind does not say."""
    pointer = _pointer(given)
    if pointer is None and is_on_device:
        raise Refusal(
            cudaError_t.cudaErrorInvalidMemcpyDirection,
            f"the {'destination' if is_written else 'source'} is a host array, but the copy's "
            "kind puts it on the device",
        )
    if pointer is None:
        return _copies.in_array(_copies.host_array(given, is_written))
    if is_on_device:
        return _copies.on_device(pointer)
    if is_on_device is None and not pinned_heap.find(pointer):
        with contextlib.suppress(ArgumentError):
            return _copies.on_device(pointer)
    return _copies.at_host_address(pointer, count)


def _copy(dst: Any, src: Any, count: int, kind: cudaMemcpyKind, stream: int | None) -> None:
    if operator.index(kind) not in range(len(cudaMemcpyKind)):
        raise Refusal(cudaError_t.cudaErrorInvalidMemcpyDirection, f"{kind} is not a kind of copy")
    # A kind's low bit says that the destination is on the device, and the next that the source is.
    is_stated = kind != cudaMemcpyKind.cudaMemcpyDefault
    if count:
        to = _side(dst, count, bool(kind & 1) if is_stated else None, is_written=True)
        source = _side(src, count, bool(kind & 2) if is_stated else None, is_written=False)
        _copies.copy(to, source, count, stream)


@call()
def cudaMemcpy(dst: Any, src: Any, count: int, kind: cudaMemcpyKind) -> None:
    _copy(dst, src, count, kind, None)


@call()
def cudaMemcpyAsync(dst: Any, src: Any, count: int, kind: cudaMemcpyKind, stream: Any) -> None:
    _copy(dst, src, count, kind, _device.stream_handle(stream))


@call()
def cudaMemset(devPtr: Any, value: int, count: int) -> None:
    _copies.fill(address(devPtr), value & 0xFF, 1, count, 0)


@call()
def cudaMemsetAsync(devPtr: Any, value: int, count: int, stream: Any) -> None:
    _copies.fill(address(devPtr), value & 0xFF, 1, count, _device.stream_handle(stream))
