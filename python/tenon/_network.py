"""The networks of the C API, on which tenon.compat builds. `tenon.build` takes one as its model."""

from __future__ import annotations

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _arguments, _native
from ._errors import UnsupportedError
from ._tensor_info import dtype_named

# As tn_type.
_TYPES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "bfloat16": 16,
}


def type_number(dtype: np.dtype[Any]) -> int:
    if dtype.name not in _TYPES:
        raise UnsupportedError(f"a network's tensors cannot be {dtype}")
    return _TYPES[dtype.name]


def _name(name: object) -> bytes:
    return _arguments.text("a name", name)


def _attribute(name: str, value: Any) -> tuple[bytes, str, bool, bytes]:
    if isinstance(value, str):
        return _name(name), "s", False, _arguments.text(name, value)
    array = np.asarray(value)
    is_real = array.dtype.kind == "f" and array.size > 0
    data = array.astype(np.float32 if is_real else np.int64).tobytes()
    return _name(name), "f" if is_real else "i", array.ndim > 0, data


class Network:
    def __init__(self, handle: _native.NetworkHandle) -> None:
        self.handle = handle
        description = json.loads(_native.describe_network(handle))
        self.opset: int = description["opset"]
        # These three are the model's, and do not follow changes.
        self.nodes: list[dict[str, Any]] = description["nodes"]
        self.inputs, self.outputs = _native.network_ports(handle)
        self.names = {*self.inputs, *self.outputs}
        self.names.update(name for node in self.nodes for name in node["inputs"] + node["outputs"])
        self._serials = itertools.count(2)

    @classmethod
    def empty(cls, opset: int) -> Network:
        return cls(_native.create_network(opset))

    @classmethod
    def load(cls, model: object, weights: object = None) -> Network:
        """Each is a path or a file's bytes."""
        caffemodel = (None, False) if weights is None else _arguments.source("weights", weights)
        return cls(_native.load_network(*_arguments.source("the model", model), *caffemodel))

    def fresh_name(self, wanted: str) -> str:
        name = wanted
        while not name or name in self.names:
            name = f"{wanted}#{next(self._serials)}"
        return name

    def find(self, name: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
        dtype, shape = _native.find_tensor(self.handle, _name(name))
        return dtype_named(dtype), shape

    def set_input(self, name: str, dtype: np.dtype[Any], shape: Sequence[int]) -> None:
        _native.define_tensor(self.handle, _name(name), type_number(dtype), tuple(shape), None)
        self.names.add(name)

    def add_constant(self, name: str, array: np.ndarray[Any, Any]) -> None:
        data = array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()
        _native.define_tensor(self.handle, _name(name), type_number(array.dtype), array.shape, data)
        self.names.add(name)

    def add_node(
        self,
        name: str,
        op_type: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attributes: Mapping[str, Any],
    ) -> None:
        _native.add_node(
            self.handle,
            _name(name),
            _name(op_type),
            tuple(map(_name, inputs)),
            tuple(map(_name, outputs)),
            tuple(_attribute(*item) for item in attributes.items()),
        )
        self.names.update(outputs)

    def rename(self, name: str, new_name: str) -> None:
        _native.rename_tensor(self.handle, _name(name), _name(new_name))
        self.names.discard(name)
        self.names.add(new_name)
