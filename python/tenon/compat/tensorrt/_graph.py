"""What a network holds, and how that becomes Tenon's network."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..._errors import ArgumentError, Error
from ..._network import Network
from ._enums import DataType
from ._layer import ILayer, ParsedLayer
from ._logger import ILogger
from ._tensor import ITensor
from ._writer import Writer

OPSET = 18


def _key(tensor: ITensor) -> str:
    assert tensor._key is not None
    return tensor._key


def _producers(tensors: Iterable[ITensor | None]) -> list[ILayer]:
    return [tensor._producer for tensor in tensors if tensor and tensor._producer]


class Graph:
    def __init__(self, logger: ILogger, is_explicit: bool) -> None:
        self.logger = logger
        self.network = Network.empty(OPSET)
        self.layers: list[ILayer] = []
        # Dicts, as ordered sets.
        self.inputs: dict[ITensor, None] = {}
        self.outputs: dict[ITensor, None] = {}
        # 1 if the caller's shapes leave out a batch, which those in `network` start with.
        self.batch_axes = 0
        self.is_settled = is_explicit

    def assume_implicit_batch(self) -> None:
        """For a call that only such networks get, which may come after any number of layers."""
        if self.is_settled:
            return
        declared = {tensor: self.find(tensor) for tensor in self.inputs}
        self.network, self.batch_axes, self.is_settled = Network.empty(OPSET), 1, True
        self.inputs = {}
        self._forget_layers()
        for tensor, (dtype, shape) in declared.items():
            tensor._key = None
            self.declare(tensor, dtype, shape)

    def adopt(self, network: Network, may_be_implicit: bool) -> dict[str, ITensor]:
        """Takes a model in place of the empty network, and gives its tensors by name."""
        if self.inputs or self.layers:
            raise ArgumentError("a model can be parsed only into an empty network")
        self.network = network
        tensors = {name: ITensor(self, name) for name in network.names if name}
        for name, tensor in tensors.items():
            tensor._key = name
        self.inputs = dict.fromkeys(tensors[name] for name in network.inputs)
        self.outputs = dict.fromkeys(tensors[name] for name in network.outputs)
        for node in network.nodes:
            ParsedLayer(self, node, tensors)
        self.batch_axes = int(may_be_implicit and (self.batch_axes or not self.is_settled))
        self.is_settled = True
        for tensor in self.inputs if self.batch_axes else ():
            self.declare(tensor, *self.find(tensor))
        return tensors

    def declare(self, tensor: ITensor, dtype: np.dtype[Any], shape: Sequence[int]) -> None:
        """Adds an input, or changes one."""
        key = tensor._key or self.network.fresh_name(tensor.name)
        self.network.set_input(key, dtype, (*[-1] * self.batch_axes, *shape))
        if tensor in self.inputs:
            self._forget_layers()
        tensor._key = key
        self.inputs[tensor] = None

    def _forget_layers(self) -> None:
        for layer in self.layers:
            layer._forget()

    def find(self, tensor: ITensor) -> tuple[np.dtype[Any], tuple[int, ...]]:
        """Its type and shape, as the caller sees them."""
        self._write_producers([tensor])
        dtype, shape = self.network.find(_key(tensor))
        return dtype, shape[self.batch_axes :]

    def _write_producers(self, tensors: Iterable[ITensor]) -> None:
        """A loop, since networks are deeper than Python's stack."""
        pending, entered = _producers(tensors)[::-1], set()
        while pending:
            layer = pending[-1]
            if layer._written_as is not None:
                pending.pop()
            elif missing := [x for x in _producers(layer._inputs) if x._written_as is None]:
                if layer in entered:
                    raise ArgumentError(f"layer '{layer.name}' depends on its own output")
                entered.add(layer)
                pending += reversed(missing)
            else:
                self._write(layer)

    def _write(self, layer: ILayer) -> None:
        writer = Writer(self.network, self.batch_axes, layer.name)
        try:
            keys = layer._write(writer, *(tensor and tensor._key for tensor in layer._inputs))
        except Error as error:
            raise type(error)(f"layer '{layer.name}': {error}") from None
        for index, tensor in enumerate(layer._outputs):
            tensor._key = keys if isinstance(keys, str) else keys[index]
        layer._written_as = layer.name

    def float32_nodes(self) -> list[str]:
        """Those that the caller wants in float32, and that the outputs need."""
        needed, pending = set(), _producers(self.outputs)
        while pending:
            layer = pending.pop()
            if layer not in needed:
                needed.add(layer)
                pending += _producers(layer._inputs)
        kept = {layer._written_as for layer in needed if layer.precision is DataType.FLOAT}
        return sorted(filter(None, kept))

    def _finish_output(self, tensor: ITensor, taken: Mapping[str, str]) -> str:
        writer = Writer(self.network, self.batch_axes, tensor.name)
        key = _key(tensor)
        if tensor._output_type:
            key = writer.cast(key, tensor._output_type)
        return writer.node("Identity", key) if taken.get(key, tensor.name) != tensor.name else key

    def _rename(self, names: Mapping[str, str], undo: contextlib.ExitStack) -> None:
        def move(name: str, new_name: str) -> str:
            self.network.rename(name, new_name)
            undo.callback(self.network.rename, new_name, name)
            return new_name

        # In two steps, since one tensor may want the name that another has.
        changes = {name: key for key, name in names.items() if key != name}
        parked = {name: move(key, self.network.fresh_name(key)) for name, key in changes.items()}
        for name in parked:
            if name in self.network.names:
                move(name, self.network.fresh_name(name))
            move(parked[name], name)

    @contextlib.contextmanager
    def finished(self, shapes: Mapping[str, Sequence[int]]) -> Iterator[list[str]]:
        """For a build: gives the ports the caller's names, and some inputs other shapes.

        Yields the outputs' names, and afterwards puts everything back.
        """
        self._write_producers(self.outputs)
        names = {_key(tensor): tensor.name for tensor in self.inputs}
        for tensor in self.outputs:
            names[self._finish_output(tensor, names)] = tensor.name
        if len(set(names.values())) < len(names):
            raise ArgumentError(f"inputs and outputs need distinct names: {list(names.values())}")
        with contextlib.ExitStack() as undo:
            self._rename(names, undo)
            for name, shape in shapes.items():
                dtype, earlier = self.network.find(name)
                self.network.set_input(name, dtype, shape)
                undo.callback(self.network.set_input, name, dtype, earlier)
            yield [tensor.name for tensor in self.outputs]
