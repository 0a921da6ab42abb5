"""Copies and fills. The library checks them; this finds the memory, and names the arrays."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._errors import ArgumentError, ArgumentTypeError, wrong_type
from . import _device, _memory, _streams


class Side(NamedTuple):
    """One end of a copy."""

    memory: _native.Tensor
    offset: int = 0
    array: np.ndarray[Any, Any] | None = None
    is_pinned_host: bool = False


def host_array(given: Any, is_written: bool) -> np.ndarray[Any, Any]:
    """A view of anything with the buffer protocol."""
    try:
        array = given if isinstance(given, np.ndarray) else np.asarray(memoryview(given))
    except TypeError:
        raise wrong_type("host memory", given, "an array or another buffer") from None
    if array.dtype.hasobject:
        raise ArgumentTypeError("the host array holds Python objects, not numbers")
    if not array.flags.forc:
        raise ArgumentError(
            f"the host array ({_phrase(array)}) is not contiguous; numpy.ascontiguousarray makes "
            "a copy that is"
        )
    if is_written and not array.flags.writeable:
        raise ArgumentError(f"the host array ({_phrase(array)}) is read-only")
    return array


def _phrase(array: np.ndarray[Any, Any]) -> str:
    return f"{array.dtype.name} [{','.join(map(str, array.shape))}]"


def on_device(pointer: Any) -> Side:
    memory, offset, _ = _memory.locate(pointer)
    return Side(memory, offset)


def in_array(array: np.ndarray[Any, Any]) -> Side:
    return at_host_address(array.__array_interface__["data"][0], array.nbytes, array)


def at_host_address(address: int, size: int, array: np.ndarray[Any, Any] | None = None) -> Side:
    """Nothing can tell where ordinary memory ends, so there `size` is trusted."""
    if _memory.device_heap.find(address):
        raise ArgumentError(f"{address:#x} is device memory, but is given as the host's")
    pinned, offset = _memory.pinned_heap.find(address) or (None, 0)
    if pinned is not None:
        size = min(size, pinned.shape[0] - offset)
    # A buffer of its own each time, or the mark of a failed run would outlast the script's writes.
    memory = _native.wrap_host(_device.handle(), address, size, pinned)
    return Side(memory, 0, array, pinned is not None)


def copy(to: Side, source: Side, size: int, stream: int | None) -> None:
    """Without a stream, it follows the default one, and is complete on return."""
    try:
        queue = _streams.named(stream or 0)
        _native.copy(to.memory, to.offset, source.memory, source.offset, size, queue)
    except ArgumentError as error:
        array = source.array if to.array is None else to.array
        room = min(side.memory.shape[0] - side.offset for side in (to, source))
        if array is None or size <= room:
            raise
        raise ArgumentError(f"{error}. The host array is {_phrase(array)}") from None
    if to.is_pinned_host:
        _streams.note_download(stream or 0, to.memory)
    if stream is None and (to.is_pinned_host or source.is_pinned_host):
        _streams.wait(0)


def fill(pointer: Any, value: int, width: int, count: int, stream: int) -> None:
    memory, offset, _ = _memory.locate(pointer)
    if not 0 <= operator.index(value) < 2**32:
        raise ArgumentError(f"cannot fill memory with {value}, which is negative or too large")
    _native.fill(memory, offset, value, width, count, _streams.named(stream))
