"""The parsers, which read a model into an empty network."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ... import _errors
from ..._network import Network
from ._enums import DataType, ErrorCode, OnnxParserFlag
from ._logger import ILogger, report
from ._network import INetworkDefinition
from ._tensor import ITensor
from ._types import Flags, Object, checked, setter

_CODES: dict[type, ErrorCode] = {
    _errors.FormatError: ErrorCode.INVALID_GRAPH,
    _errors.FileError: ErrorCode.MODEL_DESERIALIZE_FAILED,
    _errors.UnsupportedError: ErrorCode.UNSUPPORTED_NODE,
    _errors.OutOfMemoryError: ErrorCode.MEM_ALLOC_FAILED,
}


class ParserError:
    """Tenon's message names the node. It has no index for it, and no place in a source."""

    def __init__(self, error: _errors.Error) -> None:
        self._code = _CODES.get(type(error), ErrorCode.INVALID_VALUE)
        self._message = str(error)

    def code(self) -> ErrorCode:
        return self._code

    def desc(self) -> str:
        return self._message

    def file(self) -> str:
        return ""

    def line(self) -> int:
        return -1

    func, node = file, line

    def __repr__(self) -> str:
        return f"{self._code.name}: {self._message}"


class OnnxParser(Flags):
    _flag_type = OnnxParserFlag

    def __init__(self, network: INetworkDefinition, logger: ILogger) -> None:
        self._graph = checked("network", network, INetworkDefinition)._graph
        self._logger = checked("logger", logger, ILogger)
        self._errors: list[ParserError] = []

    def parse(self, model: Any, path: str | None = None) -> bool:
        """With a `path`, the model is read from there, where its external weights are."""
        return self._read(path if path and Path(path).is_file() else memoryview(model))

    def parse_from_file(self, model: str) -> bool:
        return self._read(os.fspath(model))

    def _read(self, source: object) -> bool:
        try:
            network = Network.load(source)
            # A script asks for the shapes next, and expects to hear now if there are none.
            types = {name: network.find(name)[0] for name in network.inputs + network.outputs}
            tensors = self._graph.adopt(network, may_be_implicit=False)
            narrower = {"float64": DataType.FLOAT}
            if os.environ.get("TENON_TENSORRT_INT32") == "1":
                narrower["int64"] = DataType.INT32
            for name, dtype in types.items():
                if dtype.name in narrower:
                    tensors[name].dtype = narrower[dtype.name]
        except _errors.Error as error:
            report(self._logger, error)
            self._errors.append(ParserError(error))
            return False
        return True

    @property
    def num_errors(self) -> int:
        return len(self._errors)

    def get_error(self, index: int) -> ParserError | None:
        return self._errors[index] if 0 <= index < len(self._errors) else None

    def clear_errors(self) -> None:
        self._errors.clear()


class IBlobNameToTensor:
    def __init__(self, network: INetworkDefinition, tensors: dict[str, ITensor]) -> None:
        self._network = network
        self._tensors = {layer.name: layer._outputs[0] for layer in network._graph.layers}
        self._tensors.update(tensors)
        self._found: dict[str, ITensor] = {}

    def find(self, name: str) -> ITensor | None:
        """A blob, or else the top of the layer with that name."""
        if name in self._tensors and name not in self._found:
            self._found[name] = self._as_in_tensorrt(name, self._tensors[name])
        return self._found.get(name)

    def _as_in_tensorrt(self, name: str, tensor: ITensor) -> ITensor:
        """There, a vector of channels has a height and a width of 1."""
        rank = len(tensor.shape)
        is_vector = rank + self._network.has_implicit_batch_dimension == 2
        if tensor.name == name and (tensor.is_network_input or not is_vector):
            return tensor
        shuffle = self._network.add_shuffle(tensor)
        if is_vector:
            shuffle.reshape_dims = (*[0] * rank, 1, 1)
        shuffle._outputs[0].name = name
        return shuffle._outputs[0]


class CaffeParser(Object):
    # Tenon needs no such limit, and its own layers and plugins serve in a factory's place.
    protobuf_buffer_size = 0
    plugin_factory = plugin_factory_ext = plugin_factory_v2 = None

    set_plugin_factory = setter("plugin_factory")

    def parse(
        self, deploy: str, model: str, network: INetworkDefinition, dtype: DataType
    ) -> IBlobNameToTensor | None:
        return self._read(os.fspath(deploy), (model and os.fspath(model)) or None, network, dtype)

    def parse_buffer(
        self, deploy_buffer: Any, model_buffer: Any, network: INetworkDefinition, dtype: DataType
    ) -> IBlobNameToTensor | None:
        return self._read(memoryview(deploy_buffer), memoryview(model_buffer), network, dtype)

    def _read(
        self, deploy: object, model: object, network: INetworkDefinition, dtype: DataType
    ) -> IBlobNameToTensor | None:
        DataType._checked(dtype)
        graph = checked("network", network, INetworkDefinition)._graph
        try:
            tensors = graph.adopt(Network.load(deploy, model), may_be_implicit=True)
        except _errors.Error as error:
            report(graph.logger, error)
            return None
        graph.outputs.clear()
        return IBlobNameToTensor(network, tensors)

    @staticmethod
    def parse_binary_proto(filename: str) -> np.ndarray[Any, Any]:
        """The elements of a BlobProto, such as a mean image."""
        try:
            floats = b"".join(_fields(Path(filename).read_bytes(), number=5))
            if floats:
                return np.frombuffer(floats, "<f4").copy()
        except (IndexError, ValueError):
            pass
        raise _errors.FormatError(f"'{filename}' is not a Caffe blob of float32, or is cut short")


def _fields(message: bytes, number: int) -> Iterator[bytes]:
    """The contents of a protocol buffer's fields with that number, packed or not."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (message[at] & 0x7F) << shift
            at += 1
            if message[at - 1] < 0x80:
                return value
        raise ValueError

    while at < len(message):
        field, wire = divmod(varint(), 8)
        if wire == 0:
            varint()
            continue
        size = varint() if wire == 2 else {1: 8, 5: 4}.get(wire, len(message))
        if at + size > len(message):
            raise ValueError
        if field == number:
            yield message[at : at + size]
        at += size
