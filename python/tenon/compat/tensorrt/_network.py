"""INetworkDefinition. The names of its arguments are TensorRT's, since callers use them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from ... import _arguments
from ..._errors import ArgumentError, Error
from ._enums import DataType, NetworkDefinitionCreationFlag
from ._graph import Graph
from ._layer import ILayer
from ._layers import math, movement, window
from ._layers.plugin import IPluginV2, IPluginV2Layer
from ._layers.window import ILRNLayer
from ._logger import ILogger, report
from ._tensor import ITensor, checked_tensor
from ._types import Dims, Object, getter, integers, to_numpy

_T = TypeVar("_T")
_W = TypeVar("_W", bound=window._Window)


def _nth(items: Sequence[_T], index: int) -> _T | None:
    return items[index] if 0 <= index < len(items) else None


class INetworkDefinition(Object):
    name = "Unnamed Network 0"
    has_explicit_precision = False

    get_nb_inputs, get_nb_outputs = getter("num_inputs"), getter("num_outputs")
    get_nb_layers = getter("num_layers")

    def __init__(self, logger: ILogger, flags: int) -> None:
        self._flags = flags
        self._graph = Graph(logger, is_explicit=flags != 0)

    @property
    def flags(self) -> int:
        return self._flags

    def get_flag(self, flag: NetworkDefinitionCreationFlag) -> bool:
        return bool(self._flags >> int(flag) & 1)

    @property
    def has_implicit_batch_dimension(self) -> bool:
        return bool(self._graph.batch_axes)

    @property
    def num_inputs(self) -> int:
        return len(self._graph.inputs)

    @property
    def num_outputs(self) -> int:
        return len(self._graph.outputs)

    @property
    def num_layers(self) -> int:
        return len(self._graph.layers)

    def get_input(self, index: int) -> ITensor | None:
        return _nth(list(self._graph.inputs), index)

    def get_output(self, index: int) -> ITensor | None:
        return _nth(list(self._graph.outputs), index)

    def get_layer(self, index: int) -> ILayer | None:
        return _nth(self._graph.layers, index)

    def __len__(self) -> int:
        return self.num_layers

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> ILayer:
        return self._graph.layers[index]

    def mark_output(self, tensor: ITensor) -> None:
        self._graph.outputs[checked_tensor(self._graph, tensor)] = None

    def unmark_output(self, tensor: ITensor) -> None:
        self._graph.outputs.pop(checked_tensor(self._graph, tensor), None)

    def add_input(self, name: str, dtype: DataType, shape: Any) -> ITensor | None:
        tensor = ITensor(self._graph, name)
        try:
            _arguments.text("an input's name", name)
            if any(name == other.name for other in self._graph.inputs):
                raise ArgumentError(f"the network already has an input '{name}'")
            self._graph.declare(tensor, to_numpy(dtype), integers(shape))
        except Error as error:
            report(self._graph.logger, error)
            return None
        return tensor

    # ---- Windows ----

    def _add_window(self, kind: type[_W], input: ITensor, size: Dims, **settings: Any) -> _W:
        layer = kind(self._graph, [input], **settings)
        layer._start(size)
        if not self._graph.is_settled and (shape := input.shape):
            if len(shape) == len(size) + 1:
                self._graph.assume_implicit_batch()
        return layer

    def _add_filter(self, kind: type[_W], input: ITensor, maps: int, size: Any, **given: Any) -> _W:
        size = Dims(size)
        return self._add_window(kind, input, size, num_output_maps=maps, kernel_size=size, **given)

    def add_convolution_nd(
        self, input: ITensor, num_output_maps: int, kernel_shape: Any, kernel: Any, bias: Any = None
    ) -> window.IConvolutionLayer:
        kind = window.IConvolutionLayer
        return self._add_filter(
            kind, input, num_output_maps, kernel_shape, kernel=kernel, bias=bias
        )

    def add_deconvolution_nd(
        self, input: ITensor, num_output_maps: int, kernel_shape: Any, kernel: Any, bias: Any = None
    ) -> window.IDeconvolutionLayer:
        kind = window.IDeconvolutionLayer
        return self._add_filter(
            kind, input, num_output_maps, kernel_shape, kernel=kernel, bias=bias
        )

    def add_pooling_nd(self, input: ITensor, type: Any, window_size: Any) -> window.IPoolingLayer:
        size = Dims(window_size)
        return self._add_window(window.IPoolingLayer, input, size, type=type, window_size=size)

    add_convolution, add_deconvolution = add_convolution_nd, add_deconvolution_nd
    add_pooling = add_pooling_nd

    def add_lrn(
        self, input: ITensor, window: int, alpha: float, beta: float, k: float
    ) -> ILRNLayer:
        return ILRNLayer(self._graph, [input], window_size=window, alpha=alpha, beta=beta, k=k)

    # ---- Mathematics ----

    def add_activation(self, input: ITensor, type: Any) -> math.IActivationLayer:
        return math.IActivationLayer(self._graph, [input], type=type)

    def add_parametric_relu(self, input: ITensor, slopes: ITensor) -> math.IParametricReLULayer:
        return math.IParametricReLULayer(self._graph, [input, slopes])

    def add_unary(self, input: ITensor, op: Any) -> math.IUnaryLayer:
        return math.IUnaryLayer(self._graph, [input], op=op)

    def add_elementwise(self, input1: ITensor, input2: ITensor, op: Any) -> math.IElementWiseLayer:
        return math.IElementWiseLayer(self._graph, [input1, input2], op=op)

    add_element_wise = add_elementwise

    def add_select(
        self, condition: ITensor, then_input: ITensor, else_input: ITensor
    ) -> math.ISelectLayer:
        return math.ISelectLayer(self._graph, [condition, then_input, else_input])

    def add_scale(
        self, input: ITensor, mode: Any, shift: Any = None, scale: Any = None, power: Any = None
    ) -> math.IScaleLayer:
        return math.IScaleLayer(
            self._graph, [input], mode=mode, shift=shift, scale=scale, power=power
        )

    def add_scale_nd(
        self,
        input: ITensor,
        mode: Any,
        shift: Any = None,
        scale: Any = None,
        power: Any = None,
        channel_axis: int = 0,
    ) -> math.IScaleLayer:
        layer = self.add_scale(input, mode, shift, scale, power)
        layer.channel_axis = channel_axis
        return layer

    def add_softmax(self, input: ITensor) -> math.ISoftMaxLayer:
        return math.ISoftMaxLayer(self._graph, [input])

    def add_reduce(self, input: ITensor, op: Any, axes: int, keep_dims: bool) -> math.IReduceLayer:
        return math.IReduceLayer(self._graph, [input], op=op, axes=axes, keep_dims=keep_dims)

    def add_topk(self, input: ITensor, op: Any, k: int, axes: int) -> math.ITopKLayer:
        return math.ITopKLayer(self._graph, [input], 2, op=op, k=k, axes=axes)

    def add_fully_connected(
        self, input: ITensor, num_outputs: int, kernel: Any, bias: Any = None
    ) -> math.IFullyConnectedLayer:
        return math.IFullyConnectedLayer(
            self._graph, [input], num_output_channels=num_outputs, kernel=kernel, bias=bias
        )

    def add_matrix_multiply(
        self, input0: ITensor, op0: Any, input1: ITensor, op1: Any
    ) -> math.IMatrixMultiplyLayer:
        return math.IMatrixMultiplyLayer(self._graph, [input0, input1], op0=op0, op1=op1)

    # ---- Movement ----

    def add_constant(self, shape: Any, weights: Any) -> movement.IConstantLayer:
        return movement.IConstantLayer(self._graph, [], shape=shape, weights=weights)

    def add_identity(self, input: ITensor) -> movement.IIdentityLayer:
        return movement.IIdentityLayer(self._graph, [input])

    def add_cast(self, input: ITensor, to_type: DataType) -> movement.ICastLayer:
        return movement.ICastLayer(self._graph, [input], to_type=to_type)

    def add_shape(self, input: ITensor) -> movement.IShapeLayer:
        return movement.IShapeLayer(self._graph, [input])

    def add_concatenation(self, inputs: Sequence[ITensor]) -> movement.IConcatenationLayer:
        return movement.IConcatenationLayer(self._graph, inputs)

    def add_shuffle(self, input: ITensor) -> movement.IShuffleLayer:
        return movement.IShuffleLayer(self._graph, [input])

    def add_slice(
        self, input: ITensor, start: Any, shape: Any, stride: Any
    ) -> movement.ISliceLayer:
        return movement.ISliceLayer(self._graph, [input], start=start, shape=shape, stride=stride)

    def add_padding_nd(
        self, input: ITensor, pre_padding: Any, post_padding: Any
    ) -> movement.IPaddingLayer:
        return movement.IPaddingLayer(
            self._graph, [input], pre_padding=pre_padding, post_padding=post_padding
        )

    add_padding = add_padding_nd

    def add_gather(self, input: ITensor, indices: ITensor, axis: int) -> movement.IGatherLayer:
        return movement.IGatherLayer(self._graph, [input, indices], axis=axis)

    def add_resize(self, input: ITensor) -> movement.IResizeLayer:
        return movement.IResizeLayer(self._graph, [input])

    def add_plugin_v2(self, inputs: Sequence[ITensor], plugin: Any) -> IPluginV2Layer:
        return IPluginV2Layer(self._graph, inputs, IPluginV2.num_outputs, plugin=plugin)
