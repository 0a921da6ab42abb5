"""Device memory, and NumPy arrays in pinned memory."""

from __future__ import annotations

import enum
import math
import operator
from typing import Any

import numpy as np

from ... import _native
from .._copies import host_array
from .._memory import Heap, device_heap, pinned_heap
from ._driver import DriverCall, LogicError


class host_alloc_flags(enum.IntFlag):
    """All of Tenon's pinned memory is portable and mapped."""

    PORTABLE = 1
    DEVICEMAP = 2
    WRITECOMBINED = 4


class _Allocation:
    _memory: _native.Tensor | None = None

    def __init__(self, heap: Heap, size: int) -> None:
        self._heap = heap
        self._memory = heap.allocate(size)
        self._address = self._memory.address

    def free(self) -> None:
        if self._memory is None:
            raise LogicError("free failed: invalid resource handle - it has already been freed")
        self._heap.release(self._address)
        self._memory = None

    def __del__(self) -> None:
        if self._memory is not None:
            self.free()


class DeviceAllocation(_Allocation):
    def __index__(self) -> int:
        return self._address

    __int__ = __index__


def check_not_freed(pointer: Any) -> Any:
    """Its address alone would not tell, since a later allocation may have taken it."""
    if isinstance(pointer, DeviceAllocation) and pointer._memory is None:
        raise LogicError(f"invalid argument - the allocation at {int(pointer):#x} has been freed")
    return pointer


class PagelockedHostAllocation(_Allocation):
    """The `base` of a pinned array."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: str) -> None:
        size = math.prod(map(abs, shape)) * dtype.itemsize
        super().__init__(pinned_heap, -size if min(shape, default=0) < 0 else size)
        # The array may outlive `free`.
        self._viewed = self._memory
        steps = tuple(math.prod(shape[:axis]) * dtype.itemsize for axis in range(len(shape)))
        self.__array_interface__ = {
            "version": 3,
            "data": (self._address, False),
            "shape": shape,
            "strides": steps if order == "F" else None,
            "typestr": dtype.str,
        }

    def get_device_pointer(self) -> int:
        return self._address


def mem_alloc(bytes: int) -> DeviceAllocation:
    with DriverCall("cuMemAlloc"):
        return DeviceAllocation(device_heap, bytes)


def mem_alloc_like(ary: np.ndarray[Any, Any]) -> DeviceAllocation:
    return mem_alloc(ary.nbytes)


def shape_of(shape: Any) -> tuple[int, ...]:
    """Takes one integer, or a sequence of them."""
    try:
        return (operator.index(shape),)
    except TypeError:
        return tuple(map(operator.index, shape))


def pagelocked_empty(
    shape: Any, dtype: Any, order: str = "C", mem_flags: int = 0
) -> np.ndarray[Any, Any]:
    dtype = np.dtype(dtype)
    if order not in ("C", "F"):
        raise ValueError(f"order is {order!r}, but must be 'C' or 'F'")
    if dtype.hasobject:
        raise TypeError("pinned memory cannot hold Python objects")
    with DriverCall("cuMemHostAlloc"):
        array = np.asarray(PagelockedHostAllocation(shape_of(shape), dtype, order))
    # The array interface has no name for bfloat16.
    return array if array.dtype == dtype else array.view(dtype)


def pagelocked_zeros(
    shape: Any, dtype: Any, order: str = "C", mem_flags: int = 0
) -> np.ndarray[Any, Any]:
    array = pagelocked_empty(shape, dtype, order)
    array.fill(0)
    return array


def register_host_memory(ary: np.ndarray[Any, Any], flags: int = 0) -> np.ndarray[Any, Any]:
    """It only speeds copies up, so the array stays ordinary memory."""
    return host_array(ary, is_written=False)


def pagelocked_empty_like(array: np.ndarray[Any, Any], mem_flags: int = 0) -> np.ndarray[Any, Any]:
    return pagelocked_empty(array.shape, array.dtype, "F" if array.flags.fnc else "C")


def pagelocked_zeros_like(array: np.ndarray[Any, Any], mem_flags: int = 0) -> np.ndarray[Any, Any]:
    return pagelocked_zeros(array.shape, array.dtype, "F" if array.flags.fnc else "C")
