"""Outputs whose memory the caller hands over during a run."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import OutOfMemoryError
from ..._tensor_info import TensorInfo
from .. import _copies
from .._memory import address_of
from ._types import Dims, volume

_ALIGNMENT = 256


class IOutputAllocator:
    def reallocate_output(self, tensor_name: str, memory: int, size: int, alignment: int) -> Any:
        raise NotImplementedError("a subclass of IOutputAllocator must define reallocate_output")

    def reallocate_output_async(
        self, tensor_name: str, memory: int, size: int, alignment: int, stream: int
    ) -> Any:
        return self.reallocate_output(tensor_name, memory, size, alignment)

    def notify_shape(self, tensor_name: str, shape: Dims) -> None:
        pass


def reserve(
    allocator: IOutputAllocator,
    info: TensorInfo,
    shape: tuple[int, ...],
    offered: Any,
    stream: int | None,
) -> int:
    """Asks for the memory of an output, and tells its shape."""
    # At least a byte, since a null pointer is how an allocator fails.
    size = max(volume(shape) * info.dtype.itemsize, 1)
    arguments = (info.name, address_of(offered), size, _ALIGNMENT, stream or 0)
    address = address_of(allocator.reallocate_output_async(*arguments) or 0)
    if not address:
        raise OutOfMemoryError(f"the allocator of output '{info.name}' did not give {size} bytes")
    allocator.notify_shape(info.name, Dims(shape))
    return address


def deliver(result: Any, address: int, stream: int | None) -> None:
    """Copies an output that Tenon allocated."""
    size = volume(result.shape) * result.dtype.itemsize
    is_on_host = isinstance(result, np.ndarray)
    if size:
        source = _copies.in_array(result) if is_on_host else _copies.Side(result._tensor)
        _copies.copy(_copies.on_device(address), source, size, stream)
