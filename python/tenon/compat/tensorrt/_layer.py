"""What all layers share.

A caller goes on setting a layer's attributes after adding it. So a layer is written into Tenon's
network, as ONNX nodes, only when a shape or an engine is needed, and again if it then changes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..._errors import UnsupportedError
from ._enums import DataType, LayerType
from ._tensor import ITensor, checked_tensor
from ._types import Object, getter, setter, to_numpy

if TYPE_CHECKING:
    from ._graph import Graph
    from ._writer import Writer

_FLOATS = (DataType.FLOAT, DataType.HALF, DataType.BF16)


class Setting:
    """An attribute that decides what a layer computes. It is None until it is given a value."""

    def __init__(self, convert: Callable[[Any], Any], default: Any = None) -> None:
        self._convert = convert
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, layer: ILayer | None, owner: type | None = None) -> Any:
        return self if layer is None else vars(layer).get(self._name, self._default)

    def __set__(self, layer: ILayer, value: Any) -> None:
        vars(layer)[self._name] = self._convert(value)
        layer._forget()


class ILayer(Object):
    type: Any = None
    name = ""
    precision: DataType | None = None
    metadata = ""
    _most_inputs: ClassVar[int] = 1

    get_name, set_name = getter("name"), setter("name")

    def __init__(self, graph: Graph, inputs: Sequence[Any], outputs: int = 1, **settings: Any):
        self._graph = graph
        self._inputs: list[ITensor | None] = [checked_tensor(graph, tensor) for tensor in inputs]
        self.name = f"(Unnamed Layer* {len(graph.layers)}) [{type(self).__name__[1:-5]}]"
        suffixes = [""] if outputs == 1 else [f"_{index + 1}" for index in range(outputs)]
        self._outputs = [ITensor(graph, f"{self.name}_output{end}", self) for end in suffixes]
        # The name of its nodes in Tenon's network. None until they are there.
        self._written_as: str | None = None
        for name, value in settings.items():
            setattr(self, name, value)
        for tensor in inputs:
            tensor._readers.append(self)
        graph.layers.append(self)

    @property
    def num_inputs(self) -> int:
        return len(self._inputs)

    @property
    def num_outputs(self) -> int:
        return len(self._outputs)

    def get_input(self, index: int) -> ITensor | None:
        return self._inputs[index] if 0 <= index < len(self._inputs) else None

    def get_output(self, index: int) -> ITensor | None:
        return self._outputs[index] if 0 <= index < len(self._outputs) else None

    def set_input(self, index: int, tensor: ITensor) -> None:
        if not 0 <= index < max(self._most_inputs, len(self._inputs)):
            raise UnsupportedError(f"layer '{self.name}' cannot have an input {index}")
        checked_tensor(self._graph, tensor)._readers.append(self)
        self._inputs += [None] * (index + 1 - len(self._inputs))
        self._inputs[index] = tensor
        self._forget()

    @property
    def precision_is_set(self) -> bool:
        return self.precision is not None

    def reset_precision(self) -> None:
        self.precision = None

    def get_output_type(self, index: int) -> DataType:
        return self._outputs[index].dtype

    def set_output_type(self, index: int, dtype: DataType) -> None:
        """FLOAT keeps the layer in float32. Only an identity or a cast converts."""
        if self._retype(to_numpy(dtype)) or dtype is DataType.INT8:
            return
        if dtype is DataType.FLOAT:
            self.precision = self.precision or dtype
        if dtype not in _FLOATS and dtype is not self.get_output_type(index):
            raise UnsupportedError(f"layer '{self.name}' cannot give {dtype}; add a cast")

    def _retype(self, dtype: np.dtype[Any]) -> bool:
        """Makes the layer convert its result, if it is of a kind that does."""
        return False

    def _forget(self) -> None:
        """Has the layer, and all that follow from it, written anew."""
        pending = [self]
        while pending:
            layer = pending.pop()
            if layer._written_as is not None:
                layer._written_as = None
                pending += (reader for tensor in layer._outputs for reader in tensor._readers)

    def _write(self, w: Writer, *inputs: Any) -> str | Sequence[str]:
        """Adds the nodes. Takes and gives names in Tenon's network, with None for a gap."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


_PARSED_TYPES = {
    op_type: LayerType[name]
    for name, op_types in {
        "ACTIVATION": "Celu Clip Elu Gelu HardSigmoid HardSwish LeakyRelu Relu Selu Sigmoid "
        "Softplus Softsign Tanh",
        "CAST": "Cast",
        "CONCATENATION": "Concat",
        "CONSTANT": "Constant ConstantOfShape",
        "CONVOLUTION": "Conv",
        "DECONVOLUTION": "ConvTranspose",
        "DEQUANTIZE": "DequantizeLinear",
        "ELEMENTWISE": "Add And Div Equal Greater Less Max Min Mul Or Pow Sub Sum Xor",
        "GATHER": "Gather GatherElements GatherND",
        "IDENTITY": "Dropout Identity",
        "LRN": "LRN",
        "MATRIX_MULTIPLY": "Gemm MatMul",
        "NORMALIZATION": "GroupNormalization InstanceNormalization LayerNormalization",
        "PADDING": "Pad",
        "PARAMETRIC_RELU": "PRelu",
        "POOLING": "AveragePool MaxPool",
        "QUANTIZE": "QuantizeLinear",
        "REDUCE": "GlobalAveragePool GlobalMaxPool ReduceMax ReduceMean ReduceMin ReduceProd "
        "ReduceSum",
        "RESIZE": "Resize Upsample",
        "SCALE": "BatchNormalization",
        "SELECT": "Where",
        "SHAPE": "Shape",
        "SHUFFLE": "Flatten Reshape Squeeze Transpose Unsqueeze",
        "SLICE": "Expand Slice Split Tile",
        "SOFTMAX": "Softmax",
        "TOPK": "ArgMax ArgMin TopK",
        "UNARY": "Abs Ceil Cos Erf Exp Floor Log Neg Not Reciprocal Round Sign Sin Sqrt",
    }.items()
    for op_type in op_types.split()
}


class ParsedLayer(ILayer):
    """One of a model's nodes, which is in Tenon's network from the start."""

    def __init__(self, graph: Graph, node: dict[str, Any], tensors: dict[str, ITensor]) -> None:
        super().__init__(graph, [], 0)
        self.name = self._written_as = node["name"]
        self.type = _PARSED_TYPES.get(node["op_type"], LayerType.PLUGIN_V2)
        self._inputs = [tensors.get(name) for name in node["inputs"]]
        self._outputs = [tensors[name] for name in node["outputs"]]
        for tensor in self._outputs:
            tensor._producer = self

    def set_input(self, index: int, tensor: ITensor) -> None:
        raise UnsupportedError(f"layer '{self.name}' is the model's, so its inputs are fixed")

    def _forget(self) -> None:
        pass
