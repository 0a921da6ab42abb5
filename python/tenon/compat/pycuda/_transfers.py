"""Copies and fills. The length of a copy to or from the host is that of the host's array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _copies
from ._allocations import DeviceAllocation, check_not_freed, mem_alloc
from ._driver import DriverCall
from ._queues import Stream, handle_of


def _on_device(pointer: Any) -> _copies.Side:
    return _copies.on_device(check_not_freed(pointer))


def _upload(call: str, dest: Any, src: Any, stream: Stream | None) -> None:
    array = _copies.host_array(src, is_written=False)
    with DriverCall(call):
        # Without a stream it waits, as scripts then use the array without synchronising.
        handle = handle_of(stream) or None
        _copies.copy(_on_device(dest), _copies.in_array(array), array.nbytes, handle)


def _download(call: str, dest: Any, src: Any, stream: Stream | None) -> None:
    array = _copies.host_array(dest, is_written=True)
    with DriverCall(call):
        handle = handle_of(stream) or None
        _copies.copy(_copies.in_array(array), _on_device(src), array.nbytes, handle)


def memcpy_htod(dest: Any, src: Any) -> None:
    _upload("cuMemcpyHtoD", dest, src, None)


def memcpy_htod_async(dest: Any, src: Any, stream: Stream | None = None) -> None:
    _upload("cuMemcpyHtoDAsync", dest, src, stream)


def memcpy_dtoh(dest: Any, src: Any) -> None:
    _download("cuMemcpyDtoH", dest, src, None)


def memcpy_dtoh_async(dest: Any, src: Any, stream: Stream | None = None) -> None:
    _download("cuMemcpyDtoHAsync", dest, src, stream)


def memcpy_dtod(dest: Any, src: Any, size: int) -> None:
    memcpy_dtod_async(dest, src, size)


def memcpy_dtod_async(dest: Any, src: Any, size: int, stream: Stream | None = None) -> None:
    with DriverCall("cuMemcpyDtoD"):
        _copies.copy(_on_device(dest), _on_device(src), size, handle_of(stream))


def _fill(width: int, dest: Any, data: int, count: int, stream: Stream | None) -> None:
    with DriverCall(f"cuMemsetD{8 * width}"):
        _copies.fill(check_not_freed(dest), data, width, count, handle_of(stream))


def memset_d8_async(dest: Any, data: int, size: int, stream: Stream | None = None) -> None:
    _fill(1, dest, data, size, stream)


def memset_d16_async(dest: Any, data: int, size: int, stream: Stream | None = None) -> None:
    _fill(2, dest, data, size, stream)


def memset_d32_async(dest: Any, data: int, size: int, stream: Stream | None = None) -> None:
    _fill(4, dest, data, size, stream)


memset_d8, memset_d16, memset_d32 = memset_d8_async, memset_d16_async, memset_d32_async


def to_device(bf_obj: Any) -> DeviceAllocation:
    allocation = mem_alloc(_copies.host_array(bf_obj, is_written=False).nbytes)
    memcpy_htod(allocation, bf_obj)
    return allocation


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> np.ndarray[Any, Any]:
    array = np.empty(shape, dtype, order)
    memcpy_dtoh(array, devptr)
    return array


def from_device_like(devptr: Any, other_ary: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    array = np.empty_like(other_ary)
    memcpy_dtoh(array, devptr)
    return array
