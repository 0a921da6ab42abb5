"""Finds the memory of other libraries' arrays, through the protocols that they speak."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _arguments, _native
from ._device_array import DEFAULT_STREAM, DLPACK_CPU, DLPACK_CUDA, DeviceArray
from ._errors import ArgumentError, ArgumentTypeError, UnsupportedError, wrong_type
from ._tensor_info import TensorInfo, dtype_named


class Place(enum.IntEnum):
    """As tn_place."""

    DEVICE = 1
    PINNED = 2
    HOST = 3


_DLPACK_PINNED, _DLPACK_MANAGED = 3, 13
_DLPACK_PLACES = {
    DLPACK_CPU: Place.HOST,
    DLPACK_CUDA: Place.DEVICE,
    _DLPACK_PINNED: Place.PINNED,
    _DLPACK_MANAGED: Place.DEVICE,
}
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class Memory(NamedTuple):
    """What the extension binds."""

    owner: object  # Keeps the memory alive.
    place: Place
    start: int  # The lowest address.
    size: int
    offset: int  # Of the first element, in bytes.
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements. Empty if dense.
    stream: int | None  # One that the run must come after.


class Exchange:
    """The part of a run that is written in Python. The extension calls these methods."""

    def __init__(
        self, device: str, inputs: tuple[TensorInfo, ...], outputs: tuple[TensorInfo, ...]
    ) -> None:
        self.device = device
        self.inputs = inputs
        self.outputs = outputs
        self._ports = [
            [_Port(info, is_output, device) for info in infos]
            for is_output, infos in ((False, inputs), (True, outputs))
        ]

    def to_dict(self, arrays: object, are_outputs: int) -> dict[object, object]:
        if isinstance(arrays, Mapping):
            return dict(arrays)
        what, infos = ("out", self.outputs) if are_outputs else ("inputs", self.inputs)
        example = ", ".join(f"{info.name!r}: array" for info in infos)
        raise wrong_type(what, arrays, f"a dict, as in {{{example}}}")

    def encode_name(self, name: object) -> bytes:
        return _arguments.text("a tensor's name", name)

    def locate(
        self, array: object, index: int, is_output: int, stream: int
    ) -> Memory | _native.Tensor:
        return self._ports[is_output][index].locate(array, stream or DEFAULT_STREAM)

    def device_array(
        self, tensor: _native.Tensor, dtype: np.dtype[Any], stream: int | None
    ) -> DeviceArray:
        return DeviceArray(tensor, dtype, self.device, DEFAULT_STREAM if stream == 0 else stream)


class _Port:
    """An input or an output, and what it accepts."""

    def __init__(self, info: TensorInfo, is_output: bool, device: str) -> None:
        self.dtype = info.dtype
        self.type_name = info.dtype.name
        self.is_output = is_output
        self.device = device
        self.label = f"{'output' if is_output else 'input'} '{info.name}'"

    def locate(self, array: Any, stream: int) -> Memory | _native.Tensor:
        """Also sees to it that work on `stream` comes after the work that makes the array."""
        if isinstance(array, DeviceArray):
            self.check_dtype(array.dtype)
            return array._lend(stream if self.is_output else None)
        # NumPy's own DLPack leaves out bfloat16, odd strides and, in old releases, read-only data.
        if isinstance(array, (np.ndarray, np.generic)):
            return self.from_numpy(array)
        if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
            return self.from_dlpack(array, stream)
        if hasattr(array, "__cuda_array_interface__"):
            return self.from_cuda_interface(array, stream)
        if hasattr(array, "__array_interface__") or hasattr(array, "__array_struct__"):
            return self.from_numpy(array)
        remedy = "" if self.is_output else f"; numpy.asarray(value, '{self.type_name}') makes one"
        raise ArgumentTypeError(f"{wrong_type(self.label, array, 'an array')}{remedy}")

    def from_numpy(self, given: Any) -> Memory:
        array = np.asarray(given)
        self.check_dtype(array.dtype)
        # A scalar has just been copied.
        self.check_writable(array.flags.writeable and not isinstance(given, np.generic))
        if not self.is_output and any(stride % array.itemsize for stride in array.strides):
            array = array.copy()
        address = array.__array_interface__["data"][0]
        return self.memory(array, Place.HOST, address, array.shape, self.in_elements(array.strides))

    def from_dlpack(self, array: Any, stream: int) -> Memory:
        try:
            kind = array.__dlpack_device__()[0]
            place = _DLPACK_PLACES.get(kind)
            capsule = _capsule(array, stream if place is Place.DEVICE else None) if place else None
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise ArgumentError(f"{self.label} cannot be taken through DLPack: {error}") from error
        if place is None:
            raise UnsupportedError(
                f"{self.label} is on a device of DLPack's type {int(kind)}; "
                "move it to the CPU or to an NVIDIA GPU"
            )
        fields = _native.read_dlpack(capsule)
        if fields is None:
            raise UnsupportedError(f"{self.label} did not give a capsule of DLPack 0 or 1")
        address, dlpack_type, shape, strides, is_read_only = fields
        self.check_type_name(_dlpack_type_name(*dlpack_type))
        self.check_writable(not is_read_only)
        strides = tuple(_signed(stride, self.dtype.itemsize) for stride in strides or ())
        return self.memory(capsule, place, address, shape, strides)

    def from_cuda_interface(self, array: Any, stream: int) -> Memory:
        interface = array.__cuda_array_interface__
        try:
            address, is_read_only = interface["data"]
            address, typestr = operator.index(address), interface["typestr"]
            shape = tuple(map(operator.index, interface["shape"]))
            # The interface has no bfloat16, and this is how its producers spell that.
            dtype = dtype_named("bfloat16") if typestr[1:] == "V2" else np.dtype(typestr)
            strides = tuple(map(operator.index, interface.get("strides") or ()))
            if min(shape, default=0) < 0 or (strides and len(strides) != len(shape)):
                raise ValueError(f"the shape is {shape} and the strides are {strides}")
        except (KeyError, TypeError, ValueError) as error:
            raise ArgumentError(
                f"{self.label} has a malformed __cuda_array_interface__: {error!r}"
            ) from error
        if interface.get("mask") is not None:
            raise UnsupportedError(f"{self.label} has a mask; fill the masked elements first")
        self.check_dtype(dtype)
        self.check_writable(not is_read_only)
        producer = _arguments.stream(interface.get("stream"))
        awaited = None if producer == stream else producer
        return self.memory(array, Place.DEVICE, address, shape, self.in_elements(strides), awaited)

    def check_dtype(self, dtype: np.dtype[Any]) -> None:
        if dtype != self.dtype:
            self.check_type_name(dtype.name + ("" if dtype.isnative else " in swapped byte order"))

    def check_type_name(self, name: str) -> None:
        if name != self.type_name:
            remedy = "give it an array of" if self.is_output else "cast it to"
            raise ArgumentTypeError(
                f"{self.label} is {self.type_name}, but the array holds {name}; "
                f"{remedy} {self.type_name}"
            )

    def check_writable(self, is_writable: bool) -> None:
        if self.is_output and not is_writable:
            raise ArgumentError(
                f"the array for {self.label} is read-only; give a writable one, or leave it out "
                "and Tenon will allocate it"
            )

    def in_elements(self, strides: tuple[int, ...]) -> tuple[int, ...]:
        size = self.dtype.itemsize
        if any(stride % size for stride in strides):
            raise UnsupportedError(
                f"the strides of {self.label}, {strides} bytes, are not whole elements of {size}; "
                "give a contiguous array"
            )
        return tuple(stride // size for stride in strides)

    def memory(
        self,
        owner: object,
        place: Place,
        address: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        awaited: int | None = None,
    ) -> Memory:
        if place is Place.DEVICE and self.device == "cpu":
            raise ArgumentError(
                f"{self.label} is on a GPU, but the engine is on the CPU; copy the array to the "
                "host, or use device='cuda'"
            )
        _arguments.check_rank(self.label, len(shape))
        below, span = _reach(shape, strides)
        offset, size = below * self.dtype.itemsize, span * self.dtype.itemsize
        if offset > address or max(address, size, *shape) > _arguments.INT64_MAX:
            raise ArgumentError(f"{self.label} reaches outside the address space")
        return Memory(owner, place, address - offset, size, offset, shape, strides, awaited)


def _reach(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int]:
    """In elements: how far an array reaches below its first one, and how far it spans."""
    if not strides or 0 in shape:
        return 0, math.prod(shape)
    steps = [(size - 1) * stride for size, stride in zip(shape, strides)]
    return -sum(step for step in steps if step < 0), sum(map(abs, steps)) + 1


def _signed(stride: int, itemsize: int) -> int:
    """Some releases of CuPy divide a negative stride by the item's size as if unsigned."""
    return stride - 2**64 // itemsize if stride * itemsize >= 2**63 else stride


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # A producer from before version 1.
        return array.__dlpack__(stream=stream)


def _dlpack_type_name(code: int, bits: int, lanes: int) -> str:
    if code not in _DLPACK_KINDS or lanes != 1:
        return f"DLPack's type {code} with {lanes}x{bits} bits"
    name = f"{_DLPACK_KINDS[code]}{bits}"
    return "bool" if name == "bool8" else name
