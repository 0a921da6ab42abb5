"""Layers that compute: element by element, along axes, or by a matrix product."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from .._enums import (
    ActivationType,
    ElementWiseOperation,
    LayerType,
    MatrixOperation,
    ReduceOperation,
    ScaleMode,
    TopKOperation,
    UnaryOperation,
)
from .._layer import ILayer, Setting
from .._types import Weights
from .._writer import Writer, ints

# Each is an operator, and its attributes for alpha and beta.
_ACTIVATIONS = {
    ActivationType.RELU: ("Relu",),
    ActivationType.SIGMOID: ("Sigmoid",),
    ActivationType.TANH: ("Tanh",),
    ActivationType.LEAKY_RELU: ("LeakyRelu", "alpha"),
    ActivationType.ELU: ("Elu", "alpha"),
    ActivationType.SELU: ("Selu", "alpha", "gamma"),
    ActivationType.SOFTSIGN: ("Softsign",),
    ActivationType.HARD_SIGMOID: ("HardSigmoid", "alpha", "beta"),
    ActivationType.THRESHOLDED_RELU: ("ThresholdedRelu", "alpha"),
}


def _gelu(w: Writer, x: str, is_exact: bool) -> str:
    def times(y: str, factor: float) -> str:
        return w.node("Mul", y, w.like(x, factor))

    if is_exact:
        curve = w.node("Erf", times(x, math.sqrt(0.5)))
    else:
        cubic = w.node("Add", x, times(w.node("Pow", x, w.like(x, 3)), 0.044715))
        curve = w.node("Tanh", times(cubic, math.sqrt(2 / math.pi)))
    return times(w.node("Mul", x, w.node("Add", curve, w.like(x, 1))), 0.5)


class IActivationLayer(ILayer):
    # As in TensorRT, this hides the layer's type.
    type = Setting(ActivationType._checked)
    alpha = Setting(float, 0.0)
    beta = Setting(float, 0.0)

    def _write(self, w: Writer, x: str) -> str:
        if self.type in _ACTIVATIONS:
            op_type, *names = _ACTIVATIONS[self.type]
            values = (self.alpha, self.beta)
            return w.node(op_type, x, **{name: values[i] for i, name in enumerate(names)})
        if self.type in (ActivationType.GELU_ERF, ActivationType.GELU_TANH):
            return _gelu(w, x, self.type is ActivationType.GELU_ERF)
        alpha, beta = w.like(x, self.alpha), w.like(x, self.beta)
        if self.type is ActivationType.CLIP:
            return w.node("Min", w.node("Max", x, alpha), beta)
        op_type = "Softplus" if self.type is ActivationType.SOFTPLUS else "Tanh"
        return w.node("Mul", w.node(op_type, w.node("Mul", x, beta)), alpha)


class IParametricReLULayer(ILayer):
    type = LayerType.PARAMETRIC_RELU

    def _write(self, w: Writer, x: str, slopes: str) -> str:
        return w.node("PRelu", x, slopes)


class IUnaryLayer(ILayer):
    type = LayerType.UNARY
    op = Setting(UnaryOperation._checked)

    def _write(self, w: Writer, x: str) -> str:
        return w.node("Reciprocal" if self.op is UnaryOperation.RECIP else self.op.name.title(), x)


class IElementWiseLayer(ILayer):
    type = LayerType.ELEMENTWISE
    op = Setting(ElementWiseOperation._checked)

    def _write(self, w: Writer, a: str, b: str) -> str:
        # TensorRT mixes float16 with float32, and the two widths of integers.
        if w.dtype(a).kind == w.dtype(b).kind:
            wider = np.promote_types(w.dtype(a), w.dtype(b))
            a, b = w.cast(a, wider), w.cast(b, wider)
        if self.op is not ElementWiseOperation.FLOOR_DIV:
            return w.node(
                {"SUM": "Add", "PROD": "Mul"}.get(self.op.name, self.op.name.title()), a, b
            )
        if w.dtype(a).kind in "iu":
            return w.node("Div", w.node("Sub", a, w.node("Mod", a, b)), b)
        return w.node("Floor", w.node("Div", a, b))


class ISelectLayer(ILayer):
    type = LayerType.SELECT

    def _write(self, w: Writer, *inputs: str) -> str:
        return w.node("Where", *inputs)


class IScaleLayer(ILayer):
    type = LayerType.SCALE
    mode = Setting(ScaleMode._checked)
    shift = Setting(Weights)
    scale = Setting(Weights)
    power = Setting(Weights)
    channel_axis = Setting(operator.index)

    def _write(self, w: Writer, x: str) -> str:
        axis = w.channel_axis(x) if self.channel_axis is None else w.axis(self.channel_axis)
        shape = w.shape(x)[axis:] if self.mode is not ScaleMode.UNIFORM else ()
        if self.mode is ScaleMode.CHANNEL:
            shape = (*shape[:1], *[1] * (len(shape) - 1))
        y = w.node("Identity", x)
        # Converters give all three, and a power of 1 would keep the others out of a convolution.
        for op_type, weights, idle in (
            ("Mul", self.scale, 1),
            ("Add", self.shift, 0),
            ("Pow", self.power, 1),
        ):
            if weights and ((values := w.weights(x, weights, shape)) != idle).any():
                y = w.node(op_type, y, values)
        return y


class ISoftMaxLayer(ILayer):
    type = LayerType.SOFTMAX
    axes = Setting(operator.index)

    def _write(self, w: Writer, x: str) -> str:
        axis = w.channel_axis(x) if self.axes is None else w.one_axis(self.axes)
        last = w.rank(x) - 1
        if w.opset >= 13 or axis >= last:
            return w.node("Softmax", x, axis=axis)
        # The older operator runs over all the axes from its own on.
        return w.swap(w.node("Softmax", w.swap(x, axis, last), axis=last), axis, last)


class IReduceLayer(ILayer):
    type = LayerType.REDUCE
    op = Setting(ReduceOperation._checked)
    axes = Setting(operator.index)
    keep_dims = Setting(bool)

    def _write(self, w: Writer, x: str) -> str:
        name = "Mean" if self.op is ReduceOperation.AVG else self.op.name.title()
        return w.node_with_axes(f"Reduce{name}", x, w.axes(self.axes), keepdims=self.keep_dims)


class ITopKLayer(ILayer):
    type = LayerType.TOPK
    op = Setting(TopKOperation._checked)
    k = Setting(operator.index)
    axes = Setting(operator.index)

    def _write(self, w: Writer, x: str) -> list[str]:
        axis, largest = w.one_axis(self.axes), self.op is TopKOperation.MAX
        values, indices = w.nodes("TopK", [x, ints([self.k])], 2, axis=axis, largest=largest)
        return [values, w.cast(indices, np.int32)]


class IFullyConnectedLayer(ILayer):
    """Takes the last three axes to [outputs, 1, 1]."""

    type = LayerType.FULLY_CONNECTED
    num_output_channels = Setting(operator.index)
    kernel = Setting(Weights)
    bias = Setting(Weights)

    def _write(self, w: Writer, x: str) -> str:
        count, kept = self.num_output_channels, [0] * max(w.rank(x) - 3, w.batch_axes)
        kernel = w.weights(x, self.kernel, (count, -1))
        y = w.node("MatMul", w.reshape(x, [*kept, kernel.shape[1]]), kernel.T)
        if self.bias:
            y = w.node("Add", y, w.weights(x, self.bias, [count]))
        return w.reshape(y, [*kept, count, 1, 1])


class IMatrixMultiplyLayer(ILayer):
    type = LayerType.MATRIX_MULTIPLY
    op0 = Setting(MatrixOperation._checked)
    op1 = Setting(MatrixOperation._checked)

    def _write(self, w: Writer, a: str, b: str) -> str:
        added = []

        def as_matrix(x: str, op: Any, missing_axis: int) -> str:
            if op is MatrixOperation.VECTOR:
                added.append(missing_axis)
                return w.node_with_axes("Unsqueeze", x, [missing_axis])
            return w.swap(x, -2, -1) if op is MatrixOperation.TRANSPOSE else x

        y = w.node("MatMul", as_matrix(a, self.op0, -2), as_matrix(b, self.op1, -1))
        return w.node_with_axes("Squeeze", y, added) if added else y
