"""Calls a plugin's Python functions for the extension, and checks what they give."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from . import _arguments
from ._errors import note_cause
from ._tensor_info import dtype_named

if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    # The type's name, the sizes, and the elements if they are known.
    _Tensor: TypeAlias = tuple[str, tuple[int, ...], bytes | None]
    _Tensors: TypeAlias = list[_Tensor | None]
    _Attributes: TypeAlias = list[tuple[str, Any]]


class _Dynamic:
    """A size that only a run can tell. It may equal anything, and arithmetic gives another."""

    def __init__(self, code: int = -1) -> None:
        self.code = code

    def _unknown(self, *other: object) -> _Dynamic:
        return _Dynamic()

    def _refuse(self, *other: object) -> NoReturn:
        raise TypeError(
            "this size is not known until a run; test isinstance(size, int) first, and give None "
            "for a size that cannot be told yet"
        )

    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _unknown
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _unknown
    __neg__ = __ceil__ = __floor__ = __round__ = __lshift__ = __rshift__ = _unknown
    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __int__ = __float__ = _refuse

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (int, np.integer, _Dynamic))

    def __hash__(self) -> NoReturn:
        self._refuse()

    def __repr__(self) -> str:
        return "?"


@dataclass(frozen=True, eq=False)
class PluginTensor:
    """An input or an output in a plugin's shape function. A constant input also has its `value`."""

    shape: tuple[Any, ...]
    dtype: Any
    value: np.ndarray[Any, Any] | None = None


def _array(tensor: _Tensor | None) -> np.ndarray[Any, Any] | None:
    if tensor is None or tensor[2] is None:
        return None
    return np.frombuffer(tensor[2], dtype_named(tensor[0])).reshape(tensor[1])


def _described(tensor: _Tensor | None) -> PluginTensor | None:
    if tensor is None:
        return None
    shape = tuple(size if size >= 0 else _Dynamic(size) for size in tensor[1])
    return PluginTensor(shape, dtype_named(tensor[0]), _array(tensor))


def _keywords(attributes: _Attributes) -> dict[str, Any]:
    return {
        name: _array(value) if isinstance(value, tuple) else value for name, value in attributes
    }


def _choosy(function: Callable[..., Any] | None) -> Callable[..., Any] | None:
    """The function, but ignoring the attributes that it has no parameter for."""
    if function is None:
        return None
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Such as NumPy's own functions.
        return lambda *inputs, **attributes: function(*inputs)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function
    return lambda *inputs, **attributes: function(
        *inputs, **{name: value for name, value in attributes.items() if name in parameters}
    )


def _is_size(item: object) -> bool:
    return item is None or isinstance(item, (int, float, np.number, _Dynamic))


def _size(size: Any) -> int:
    if isinstance(size, _Dynamic):
        return size.code
    return -1 if size is None else _arguments.count("a size", size)


def _output(given: Any, dtype: Any) -> tuple[str, tuple[int, ...]]:
    shape, dtype = (given.shape, given.dtype) if hasattr(given, "dtype") else (given, dtype)
    if not isinstance(shape, (tuple, list)) or dtype is None:
        raise TypeError(f"it must give a shape or a PluginTensor for an output, not {given!r}")
    _arguments.check_rank("an output", len(shape))
    return np.dtype(dtype).name, tuple(_size(size) for size in shape)


def _bytes(index: int, result: object, wanted: _Tensor) -> bytes:
    if not isinstance(result, (np.ndarray, np.generic)):
        raise TypeError(f"it gave {type(result).__name__} for output {index}, not a NumPy array")
    if result.dtype != dtype_named(wanted[0]) or result.shape != wanted[1]:
        raise ValueError(
            f"it gave {result.dtype} {list(result.shape)} for output {index}, but its shape rule "
            f"says {wanted[0]} {list(wanted[1])}"
        )
    return result.tobytes()


def _for_each_output(results: Any, count: int) -> Any:
    if len(results) != count:
        raise ValueError(f"it gave {len(results)} outputs, but the node has {count}")
    return results


def _reported(method: Callable[..., object]) -> Callable[..., object]:
    """An exception cannot pass through Tenon, so it goes as a message and is kept as the cause."""

    @functools.wraps(method)
    def guarded(*arguments: object) -> object:
        try:
            return method(*arguments)
        except BaseException as error:
            return note_cause(error)

    return guarded


class Adapter:
    def __init__(
        self,
        shapes: Callable[..., Any] | None,
        cpu: Callable[..., Any] | None,
        cuda_threads: Callable[..., Any] | None,
    ) -> None:
        self._shapes, self._cpu, self._cuda_threads = map(_choosy, (shapes, cpu, cuda_threads))

    @_reported
    def shapes(self, inputs: _Tensors, outputs: _Tensors, attributes: _Attributes) -> object:
        """Each output's type and sizes, and the number of threads."""
        described = [_described(tensor) for tensor in inputs]
        keywords = _keywords(attributes)
        first = described[0] if described else None
        given: Any = [first] * len(outputs)
        if self._shapes:
            given = self._shapes(*described, **keywords)
        if not isinstance(given, (tuple, list)) or all(_is_size(item) for item in given):
            given = [given]
        dtype = first.dtype if first else None
        found = [_output(item, dtype) for item in _for_each_output(given, len(outputs))]
        is_concrete = all(size >= 0 for tensor in inputs if tensor for size in tensor[1])
        if self._cuda_threads and is_concrete:
            return found, operator.index(self._cuda_threads(*described, **keywords))
        return found, 0

    @_reported
    def cpu(self, inputs: _Tensors, outputs: list[_Tensor], attributes: _Attributes) -> object:
        """Each output's bytes."""
        assert self._cpu
        given = self._cpu(*(_array(tensor) for tensor in inputs), **_keywords(attributes))
        results = _for_each_output(
            given if isinstance(given, (tuple, list)) else [given], len(outputs)
        )
        return [_bytes(index, results[index], wanted) for index, wanted in enumerate(outputs)]
