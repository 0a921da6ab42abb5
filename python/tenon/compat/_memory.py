"""Turns the bare addresses that scripts pass around back into memory that knows its size."""

from __future__ import annotations

import bisect
import contextlib
import operator
import threading
from collections.abc import Iterable
from typing import Any, Optional, Tuple

from .. import _native
from .._arrays import Place
from .._errors import ArgumentError, wrong_type
from . import _device

# Memory, an offset into it, and a shape or None. `Context.run` takes one in place of an array.
Span = Tuple[_native.Tensor, int, Optional[Tuple[int, ...]]]


def address_of(pointer: Any) -> int:
    """Takes an integer, or anything with `__index__` or `__int__`."""
    try:
        address = operator.index(pointer)
    except TypeError:
        # A float and an array of one element have `__int__` too.
        is_number = isinstance(pointer, float) or hasattr(pointer, "shape")
        if is_number or not hasattr(pointer, "__int__"):
            raise wrong_type("a pointer", pointer, "an allocation or an integer") from None
        address = int(pointer)
    if not 0 <= address < 2**64:
        raise ArgumentError(f"{address} is not an address")
    return address


class Heap:
    """The live allocations of one place."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._by_start: dict[int, _native.Tensor] = {}
        self._starts: list[int] = []  # Sorted. It still has those in `_released`.
        self._released: list[int] = []
        self._lock = threading.RLock()

    def allocate(self, size: int) -> _native.Tensor:
        memory = _native.allocate(_device.handle(), self._place, size)
        with self._lock:
            while self._released:
                del self._starts[bisect.bisect_left(self._starts, self._released.pop())]
            bisect.insort(self._starts, memory.address)
            self._by_start[memory.address] = memory
        return memory

    def release(self, start: int) -> bool:
        """False if no allocation starts there. Queued work keeps the memory until it ends."""
        # The garbage collector calls this in the middle of anything, so it leaves `_starts` alone.
        memory = self._by_start.pop(start, None)
        if memory is not None:
            self._released.append(start)
        return memory is not None

    def find(self, address: int) -> tuple[_native.Tensor, int] | None:
        """The allocation that an address is in, and its offset there."""
        memory = self._by_start.get(address)
        if memory is not None:
            return memory, 0
        with self._lock:
            before = bisect.bisect(self._starts, address)
            memory = self._by_start.get(self._starts[before - 1]) if before else None
        if memory is None or address - memory.address >= memory.shape[0]:
            return None
        return memory, address - memory.address


device_heap = Heap(Place.DEVICE)
pinned_heap = Heap(Place.PINNED)


def locate(pointer: Any, shape: tuple[int, ...] | None = None) -> Span:
    """The memory from a pointer to the end of its allocation. Do not keep it between calls.

    Another library's pointer is measured by the driver, and so is refused on the CPU. Stating an
    input's `shape` sets it, and says that any further samples in the memory are not to be read.
    """
    address = address_of(pointer)
    found = device_heap.find(address) or pinned_heap.find(address)
    if found:
        return found[0], found[1], shape
    if not address:
        raise ArgumentError("the device pointer is NULL")
    if not _device.is_gpu():
        raise ArgumentError(
            f"{address:#x} is not device memory: it has been freed, or is not from mem_alloc or "
            "cudaMalloc, which is all that can be checked on the CPU"
        )
    return _native.wrap_pointer(_device.handle(), address), 0, shape


def _own(pointers: Iterable[Any]) -> dict[int, _native.Tensor]:
    allocations = {}
    for pointer in pointers:
        # The run may have failed because this is no pointer at all.
        with contextlib.suppress(ArgumentError):
            found = device_heap.find(address_of(pointer))
            if found:
                allocations[found[0].address] = found[0]
    return allocations


def mark_failed(outputs: Iterable[Any], inputs: Iterable[Any], error: BaseException) -> None:
    """Makes copies from a failed run's outputs raise its error, until they are next written.

    An allocation that also holds an input is left readable. So is another library's, whose writes
    cannot be seen.
    """
    spared = _own(inputs)
    reason = str(error).replace("\0", " ").encode(errors="replace")
    for start, memory in _own(outputs).items():
        if start not in spared:
            _native.invalidate(memory, reason)
