"""A terse way for a layer to add its nodes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..._errors import ArgumentError
from ..._network import Network, type_number
from ._types import Weights


def ints(values: Iterable[int]) -> np.ndarray[Any, Any]:
    return np.array(list(values), np.int64)


class Writer:
    """Tensors are names. With an implicit batch, each has it as its first axis."""

    def __init__(self, network: Network, batch_axes: int, label: str) -> None:
        self._network = network
        self._label = label
        self.opset = network.opset
        self.batch_axes = batch_axes

    def nodes(
        self, op_type: str, inputs: Iterable[Any], count: int, **attributes: Any
    ) -> list[str]:
        """An input that is not a name is a constant, and one that is None is left out."""
        names = ["" if x is None else x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [self._network.fresh_name(f"{self._label}:{index}") for index in range(count)]
        self._network.add_node(self._label, op_type, names, outputs, attributes)
        return outputs

    def node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        return self.nodes(op_type, inputs, 1, **attributes)[0]

    def node_with_axes(self, op_type: str, x: str, axes: Sequence[int], **attributes: Any) -> str:
        if self.opset < (13 if op_type in ("ReduceSum", "Squeeze", "Unsqueeze") else 18):
            return self.node(op_type, x, axes=axes, **attributes)
        return self.node(op_type, x, ints(axes), **attributes)

    def constant(self, array: np.ndarray[Any, Any]) -> str:
        name = self._network.fresh_name(f"{self._label}:weights")
        self._network.add_constant(name, array)
        return name

    def dtype(self, x: str) -> np.dtype[Any]:
        return self._network.find(x)[0]

    def shape(self, x: str) -> tuple[int, ...]:
        return self._network.find(x)[1]

    def rank(self, x: str) -> int:
        return len(self.shape(x))

    def like(self, x: str, value: Any) -> np.ndarray[Any, Any]:
        return np.asarray(value, self.dtype(x))

    def weights(self, x: str, weights: Weights, shape: Sequence[int]) -> np.ndarray[Any, Any]:
        """Of the type that `x` has. One size may be -1."""
        return self.like(x, shaped(weights, shape))

    def cast(self, x: str, dtype: Any) -> str:
        wanted = np.dtype(dtype)
        return x if self.dtype(x) == wanted else self.node("Cast", x, to=type_number(wanted))

    def reshape(self, x: str, shape: Iterable[int]) -> str:
        return self.node("Reshape", x, ints(shape))

    def swap(self, x: str, first: int, second: int) -> str:
        order = list(range(self.rank(x)))
        order[first], order[second] = order[second], order[first]
        return self.node("Transpose", x, perm=order)

    def axis(self, axis: int) -> int:
        return axis + self.batch_axes if axis >= 0 else axis

    def axes(self, mask: int) -> list[int]:
        if mask <= 0:
            raise ArgumentError(f"the mask of axes is {mask}, but must have a bit for each")
        return [self.axis(bit) for bit in range(mask.bit_length()) if mask >> bit & 1]

    def one_axis(self, mask: int) -> int:
        axis, *others = self.axes(mask)
        if others:
            raise ArgumentError(f"the mask of axes is {mask:#b}, but must have one bit")
        return axis

    def channel_axis(self, x: str) -> int:
        """TensorRT's default for an axis: the third from the end."""
        return max(self.rank(x) - 3, self.batch_axes)


def shaped(weights: Weights, shape: Sequence[int]) -> np.ndarray[Any, Any]:
    try:
        return weights.numpy().reshape(tuple(shape))
    except ValueError:
        raise ArgumentError(
            f"it has {weights.size} weights, which do not make the shape {list(shape)}"
        ) from None
