"""Layers that give constants, or move elements without computing."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...._errors import ArgumentError, UnsupportedError
from .._enums import (
    DataType,
    InterpolationMode,
    LayerType,
    ResizeCoordinateTransformation,
    ResizeRoundMode,
)
from .._layer import ILayer, Setting
from .._types import Dims, Permutation, Weights, alias, from_numpy, to_numpy
from .._writer import Writer, ints, shaped

_END = np.iinfo(np.int64).max


def _sizes(w: Writer, tensor: str | None, fixed: Any) -> Any:
    """A list of sizes that is a layer's input if it has one, and otherwise its attribute."""
    if tensor and w.batch_axes:
        raise UnsupportedError("a shape can be a tensor only with an explicit batch")
    return w.cast(tensor, np.int64) if tensor else ints(fixed)


class IConstantLayer(ILayer):
    type = LayerType.CONSTANT
    shape = Setting(Dims)
    weights = Setting(Weights)
    _most_inputs = 0

    def _write(self, w: Writer) -> str:
        shape = (*[1] * w.batch_axes, *self.shape)
        return w.node("Identity", shaped(self.weights, shape))


class ICastLayer(ILayer):
    type = LayerType.CAST
    to_type = Setting(DataType._checked)

    def _retype(self, dtype: np.dtype[Any]) -> bool:
        self.to_type = from_numpy(dtype)
        return True

    def _write(self, w: Writer, x: str) -> str:
        return w.node("Identity", w.cast(x, to_numpy(self.to_type)) if self.to_type else x)


class IIdentityLayer(ICastLayer):
    type = LayerType.IDENTITY


class IShapeLayer(ILayer):
    type = LayerType.SHAPE

    def _write(self, w: Writer, x: str) -> str:
        if w.batch_axes:
            raise UnsupportedError("a shape can be a tensor only with an explicit batch")
        return w.cast(w.node("Shape", x), np.int32)


class IConcatenationLayer(ILayer):
    type = LayerType.CONCATENATION
    axis = Setting(operator.index)

    def _write(self, w: Writer, *inputs: str) -> str:
        if not inputs:
            raise ArgumentError("it has no inputs")
        axis = w.channel_axis(inputs[0]) if self.axis is None else w.axis(self.axis)
        return w.node("Concat", *inputs, axis=axis)


class IShuffleLayer(ILayer):
    type = LayerType.SHUFFLE
    first_transpose = Setting(Permutation)
    reshape_dims = Setting(Dims)
    second_transpose = Setting(Permutation)
    zero_is_placeholder = Setting(bool, True)
    _most_inputs = 2

    @staticmethod
    def _transpose(w: Writer, x: str, order: Permutation | None) -> str:
        if order is None:
            return x
        axes = [*range(w.batch_axes), *map(w.axis, order)]
        return w.node("Transpose", x, perm=[*axes, *range(len(axes), w.rank(x))][: w.rank(x)])

    def _write(self, w: Writer, x: str, shape: str | None = None) -> str:
        y = self._transpose(w, w.node("Identity", x), self.first_transpose)
        if shape or self.reshape_dims is not None:
            sizes = _sizes(w, shape, [0] * w.batch_axes + list(self.reshape_dims or ()))
            has_true_zeros = not self.zero_is_placeholder and (shape or 0 in self.reshape_dims)
            y = w.node("Reshape", y, sizes, **({"allowzero": 1} if has_true_zeros else {}))
        return self._transpose(w, y, self.second_transpose)


class ISliceLayer(ILayer):
    type = LayerType.SLICE
    start = Setting(Dims)
    shape = Setting(Dims)
    stride = Setting(Dims)
    _most_inputs = 3

    def _write(self, w: Writer, x: str, start: str | None = None, shape: str | None = None) -> str:
        axes, steps = ints(range(w.batch_axes, w.rank(x))), ints(self.stride)
        starts, counts = _sizes(w, start, self.start), _sizes(w, shape, self.shape)
        if start or shape:
            if (steps <= 0).any():
                raise UnsupportedError("a slice with tensors for its bounds must step forwards")
            ends = w.node("Add", starts, w.node("Mul", counts, steps))
            return w.node("Slice", x, starts, ends, axes, steps)
        if not len(starts) == len(counts) == len(steps) == len(axes):
            raise ArgumentError(f"its start, shape and stride each need {len(axes)} sizes")
        # ONNX would cut a slice short, and count a negative index from the end.
        lasts, room = starts + (counts - 1) * steps, ints(w.shape(x)[w.batch_axes :])
        is_outside = (np.minimum(starts, lasts) < 0) | (np.maximum(starts, lasts) >= room) & (
            room >= 0
        )
        if (counts < 0).any() or (is_outside & (counts > 0)).any():
            raise ArgumentError(
                f"{self.shape} elements from {self.start} by {self.stride} do not lie in "
                f"the shape {Dims(room)}"
            )
        ends = starts + counts * steps
        return w.node("Slice", x, starts, np.where(ends < 0, -_END, ends), axes, steps)


class IPaddingLayer(ILayer):
    """Pads the last axes with zeros, or crops them."""

    type = LayerType.PADDING
    pre_padding_nd = Setting(Dims)
    post_padding_nd = Setting(Dims)

    pre_padding, post_padding = alias("pre_padding_nd"), alias("post_padding_nd")

    def _write(self, w: Writer, x: str) -> str:
        others = [0] * (w.rank(x) - len(self.pre_padding))
        return w.node("Pad", x, ints([*others, *self.pre_padding, *others, *self.post_padding]))


class IGatherLayer(ILayer):
    type = LayerType.GATHER
    axis = Setting(operator.index)

    def _write(self, w: Writer, x: str, indices: str) -> str:
        if not w.batch_axes:
            return w.node("Gather", x, indices, axis=self.axis)
        # Only what comes from constants has a batch that is known to be 1.
        if w.shape(indices)[0] == 1:
            shared = w.node_with_axes("Squeeze", indices, [0])
            return w.node("Gather", x, shared, axis=w.axis(self.axis))
        if w.shape(x)[0] == 1 and self.axis == 0:
            return w.node("Gather", w.node_with_axes("Squeeze", x, [0]), indices)
        raise UnsupportedError("with an implicit batch, its indices or its table must be constant")


class IResizeLayer(ILayer):
    type = LayerType.RESIZE
    resize_mode = Setting(InterpolationMode._checked, InterpolationMode.NEAREST)
    coordinate_transformation = Setting(
        ResizeCoordinateTransformation._checked, ResizeCoordinateTransformation.ASYMMETRIC
    )
    nearest_rounding = Setting(ResizeRoundMode._checked, ResizeRoundMode.FLOOR)
    cubic_coeff = Setting(float, -0.75)
    # The shape as Dims, or the scales as a tuple: whichever was set last.
    _target = Setting(lambda target: target)
    _most_inputs = 2

    @property
    def shape(self) -> Dims:
        return self._target if isinstance(self._target, Dims) else Dims()

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._target = Dims(shape)

    @property
    def scales(self) -> list[float]:
        return list(self._target) if isinstance(self._target, tuple) else []

    @scales.setter
    def scales(self, scales: Any) -> None:
        self._target = tuple(map(float, scales))

    @property
    def align_corners(self) -> bool:
        return self.coordinate_transformation is ResizeCoordinateTransformation.ALIGN_CORNERS

    @align_corners.setter
    def align_corners(self, aligns: bool) -> None:
        name = "ALIGN_CORNERS" if aligns else "ASYMMETRIC"
        self.coordinate_transformation = ResizeCoordinateTransformation[name]

    def _write(self, w: Writer, x: str, shape: str | None = None) -> str:
        scales = sizes = None
        if shape or self.shape:
            sizes = _sizes(w, shape, self.shape)
            if w.batch_axes:
                sizes = w.node(
                    "Concat", w.node("Gather", w.node("Shape", x), ints([0])), sizes, axis=0
                )
        else:
            scales = np.array([1] * w.batch_axes + self.scales, np.float32)
        roundings = ("round_prefer_ceil", "round_prefer_floor", "floor", "ceil")
        return w.node(
            "Resize",
            *(x, None, scales, sizes),
            mode=self.resize_mode.name.lower(),
            coordinate_transformation_mode=self.coordinate_transformation.name.lower(),
            nearest_mode=roundings[self.nearest_rounding],
            cubic_coeff_a=self.cubic_coeff,
        )
