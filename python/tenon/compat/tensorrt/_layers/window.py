"""Layers that slide a window over an image."""

from __future__ import annotations

import operator
from typing import Any

from ...._errors import UnsupportedError
from .._enums import LayerType, PaddingMode, PoolingType
from .._layer import ILayer, Setting
from .._types import Dims, Weights, alias, setter
from .._writer import Writer

_ROUNDING_UP = (PaddingMode.EXPLICIT_ROUND_UP, PaddingMode.CAFFE_ROUND_UP)


class _Window(ILayer):
    stride_nd = Setting(Dims)
    pre_padding = Setting(Dims)
    post_padding = Setting(Dims)
    padding_mode = Setting(PaddingMode._checked, PaddingMode.EXPLICIT_ROUND_DOWN)

    stride, padding = alias("stride_nd"), alias("padding_nd")
    set_stride, set_padding = setter("stride_nd"), setter("padding_nd")

    @property
    def padding_nd(self) -> Any:
        return self.pre_padding

    @padding_nd.setter
    def padding_nd(self, padding: Any) -> None:
        self.pre_padding = self.post_padding = padding

    def _start(self, size: Dims) -> None:
        self.stride_nd, self.padding_nd = [1] * len(size), [0] * len(size)

    def _window(self, size: Dims) -> dict[str, Any]:
        window = {"kernel_shape": size, "strides": self.stride_nd}
        if self.padding_mode in (PaddingMode.SAME_UPPER, PaddingMode.SAME_LOWER):
            return {**window, "auto_pad": self.padding_mode.name}
        return {**window, "pads": [*self.pre_padding, *self.post_padding]}


class _Filter(_Window):
    kernel_size_nd = Setting(Dims)
    num_output_maps = Setting(operator.index)
    kernel = Setting(Weights)
    bias = Setting(Weights)
    dilation_nd = Setting(Dims)
    num_groups = Setting(operator.index, 1)

    kernel_size, dilation = alias("kernel_size_nd"), alias("dilation_nd")
    set_dilation, set_num_groups = setter("dilation_nd"), setter("num_groups")
    _most_inputs = 3

    def _start(self, size: Dims) -> None:
        super()._start(size)
        self.dilation_nd = [1] * len(size)

    def _write(self, w: Writer, x: str, kernel: Any = None, bias: Any = None) -> str:
        if self.padding_mode in _ROUNDING_UP:
            raise UnsupportedError(f"{self.padding_mode} is supported only for pooling")
        maps, size = self.num_output_maps, self.kernel_size_nd
        is_transposed = self.type is LayerType.DECONVOLUTION
        channels = (-1, maps // max(self.num_groups, 1)) if is_transposed else (maps, -1)
        return w.node(
            "ConvTranspose" if is_transposed else "Conv",
            x,
            kernel or w.weights(x, self.kernel, (*channels, *size)),
            bias or (w.weights(x, self.bias, [maps]) if self.bias else None),
            dilations=self.dilation_nd,
            group=self.num_groups,
            **self._window(size),
        )


class IConvolutionLayer(_Filter):
    type = LayerType.CONVOLUTION


class IDeconvolutionLayer(_Filter):
    type = LayerType.DECONVOLUTION


class IPoolingLayer(_Window):
    # As in TensorRT, this hides the layer's type.
    type = Setting(PoolingType._checked)
    window_size_nd = Setting(Dims)
    average_count_excludes_padding = Setting(bool, True)

    window_size = alias("window_size_nd")

    def _write(self, w: Writer, x: str) -> str:
        window = self._window(self.window_size_nd)
        window["ceil_mode"] = self.padding_mode in _ROUNDING_UP
        if self.type is PoolingType.MAX:
            return w.node("MaxPool", x, **window)
        counts_padding = not self.average_count_excludes_padding
        return w.node("AveragePool", x, count_include_pad=counts_padding, **window)


class ILRNLayer(ILayer):
    type = LayerType.LRN
    window_size = Setting(operator.index)
    alpha = Setting(float)
    beta = Setting(float)
    k = Setting(float)

    def _write(self, w: Writer, x: str) -> str:
        return w.node(
            "LRN", x, size=self.window_size, alpha=self.alpha, beta=self.beta, bias=self.k
        )
