"""Shapes, weights, bytes, and what all the API's objects have in common."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, List, TypeVar

import numpy as np

from ..._errors import ArgumentTypeError, UnsupportedError, wrong_type
from ..._tensor_info import dtype_named
from ._enums import NUMPY_NAMES, DataType, Enum

_T = TypeVar("_T")
_DATA_TYPES = {name: data_type for data_type, name in NUMPY_NAMES.items()}


class Releasable:
    """Neither leaving a `with` block nor `destroy` takes anything from an object's children."""

    def __enter__(self: _T) -> _T:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def destroy(self) -> None:
        pass


class Object(Releasable):
    """Only what the class declares can be set, so that no setting is silently without effect."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"Tenon's {type(self).__name__} has no attribute {name!r}")
        object.__setattr__(self, name, value)


class Flags(Object):
    """Has a word with a bit for each member of an enumeration."""

    flags = 0
    _flag_type: type[Enum]

    def set_flag(self, flag: Enum) -> None:
        self.flags |= 1 << int(self._flag_type._checked(flag))

    def clear_flag(self, flag: Enum) -> None:
        self.flags &= ~(1 << int(self._flag_type._checked(flag)))

    def get_flag(self, flag: Enum) -> bool:
        return bool(self.flags >> int(self._flag_type._checked(flag)) & 1)


def checked(what: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise wrong_type(what, value, kind.__name__)
    return value


def alias(name: str) -> Any:
    """Another generation's name for an attribute."""
    return property(operator.attrgetter(name), lambda self, value: setattr(self, name, value))


def getter(name: str) -> Any:
    """Version 4's method for reading an attribute."""
    return lambda self: getattr(self, name)


def setter(name: str) -> Any:
    return lambda self, value: setattr(self, name, value)


def only(value: object, reason: str) -> Any:
    """An attribute of which Tenon supports one value."""

    def check(self: object, given: object) -> None:
        if given != value:
            raise UnsupportedError(f"{given} is not supported: {reason}")

    return property(lambda self: value, check)


def integers(values: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, values))
    except TypeError:
        raise wrong_type("a shape", values, "a sequence of ints") from None
    if any(abs(size) >= 2**63 for size in sizes):
        raise ArgumentTypeError(f"the sizes {sizes} do not fit 64 bits")
    return sizes


class Dims(List[int]):
    MAX_DIMS = 8

    def __init__(self, shape: Iterable[int] = ()) -> None:
        super().__init__(integers(shape))

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (list, tuple)) and self[:] == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self[:])

    # Version 4 reads sizes through methods.

    def shape(self) -> tuple[int, ...]:
        return tuple(self)

    def vol(self) -> int:
        return volume(self)

    def to_DimsCHW(self) -> Dims:
        return Dims((*self, 1, 1, 1)[: max(len(self), 3)])

    def C(self) -> int:
        return int(self[-3])

    def H(self) -> int:
        return int(self[-2])

    def W(self) -> int:
        return int(self[-1])


class InvalidDims(Dims):
    """What a failed question gives: a shape of rank -1."""

    def __len__(self) -> int:
        raise ValueError("the shape is not valid; the log says why")

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "(invalid)"


class _FixedDims(Dims):
    _rank: int

    def __init__(self, *sizes: Any) -> None:
        super().__init__(sizes[0] if len(sizes) == 1 else sizes or (0,) * self._rank)
        if len(self) != self._rank:
            raise ArgumentTypeError(f"{type(self).__name__} has {self._rank} sizes, not {self}")


class Dims2(_FixedDims):
    _rank = 2


class Dims3(_FixedDims):
    _rank = 3


class Dims4(_FixedDims):
    _rank = 4


class DimsHW(Dims2):
    h = property(operator.itemgetter(0))
    w = property(operator.itemgetter(1))


class Permutation(Dims):
    pass


def volume(iterable: Iterable[int]) -> int:
    return math.prod(iterable)


def to_numpy(dtype: DataType) -> np.dtype[Any]:
    return dtype_named(NUMPY_NAMES[DataType._checked(dtype)])


def from_numpy(dtype: np.dtype[Any]) -> DataType:
    if dtype.name not in _DATA_TYPES:
        raise ArgumentTypeError(f"TensorRT has no DataType for {dtype}")
    return _DATA_TYPES[dtype.name]


def nptype(trt_type: DataType) -> type[np.generic]:
    scalar: type[np.generic] = to_numpy(trt_type).type
    return scalar


class Weights:
    """Refers to an array, which is read when the network's shapes are needed, or it is built."""

    def __init__(self, a: Any = DataType.FLOAT) -> None:
        if isinstance(a, Weights):
            a = a.numpy()
        elif a is None or isinstance(a, DataType):
            a = np.empty(0, to_numpy(a or DataType.FLOAT))
        elif not isinstance(a, np.ndarray):
            raise wrong_type("weights", a, "a NumPy array")
        self._array: np.ndarray[Any, Any] = a.reshape(-1)
        self.dtype = from_numpy(a.dtype)
        self.size = self._array.size
        self.nbytes = self._array.nbytes

    def __len__(self) -> int:
        return int(self.size)

    def numpy(self) -> np.ndarray[Any, Any]:
        return self._array


class IHostMemory(bytes, Releasable):
    dtype = DataType.INT8
    nbytes = property(len)

    def size(self) -> int:
        return len(self)

    def data(self) -> IHostMemory:
        return self

    def __repr__(self) -> str:
        return f"<IHostMemory of {len(self)} bytes>"

    __str__ = __repr__
