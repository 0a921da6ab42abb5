"""The tensors of a network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _arguments
from ..._errors import Error, UnsupportedError, wrong_type
from ._enums import DataType, TensorFormat, TensorLocation
from ._logger import report
from ._types import Dims, InvalidDims, Object, from_numpy, getter, integers, only, setter, to_numpy

if TYPE_CHECKING:
    from ._graph import Graph
    from ._layer import ILayer


class ITensor(Object):
    location = only(TensorLocation.DEVICE, "every tensor is on the device")
    is_shape_tensor = only(False, "the values of a shape are on the device, like any others")
    is_execution_tensor = only(True, "every tensor is on the device")
    # For INT8, in place of which Tenon builds float16.
    dynamic_range: tuple[float, float] | None = None

    get_name, set_name, get_dimensions = getter("name"), setter("name"), getter("shape")

    def __init__(self, graph: Graph, name: str, producer: ILayer | None = None) -> None:
        self._graph = graph
        self._name = name
        self._producer = producer
        self._readers: list[ILayer] = []
        # Its name in Tenon's network. None until its layer has been written there.
        self._key: str | None = None
        # What the caller has asked for, which counts if it is an output.
        self._output_type: np.dtype[Any] | None = None

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        _arguments.text("a tensor's name", name)
        self._name = name

    @property
    def shape(self) -> Dims:
        try:
            return Dims(self._graph.find(self)[1])
        except Error as error:
            report(self._graph.logger, error)
            return InvalidDims()

    @shape.setter
    def shape(self, shape: Any) -> None:
        if not self.is_network_input:
            raise UnsupportedError(f"'{self.name}' is not an input, so its shape cannot be set")
        self._graph.declare(self, self._graph.find(self)[0], integers(shape))

    @property
    def dtype(self) -> DataType:
        try:
            return from_numpy(self._output_type or self._graph.find(self)[0])
        except Error as error:
            report(self._graph.logger, error)
            return DataType.FLOAT

    @dtype.setter
    def dtype(self, dtype: DataType) -> None:
        wanted = to_numpy(dtype)
        if dtype is DataType.INT8 and self._graph.find(self)[0].kind == "f":
            raise UnsupportedError(f"'{self.name}' cannot be INT8: Tenon does not calibrate")
        if self.is_network_input:
            self._graph.declare(self, wanted, self._graph.find(self)[1])
            return
        self._output_type = wanted
        if self._producer:
            self._producer._retype(wanted)

    @property
    def allowed_formats(self) -> int:
        return 1 << int(TensorFormat.LINEAR)

    @allowed_formats.setter
    def allowed_formats(self, formats: int) -> None:
        if not formats & self.allowed_formats:
            raise UnsupportedError(f"'{self.name}' must allow the LINEAR format")

    @property
    def is_network_input(self) -> bool:
        return self in self._graph.inputs

    @property
    def is_network_output(self) -> bool:
        return self in self._graph.outputs

    def set_dynamic_range(self, min: float, max: float) -> bool:
        self.dynamic_range = (min, max)
        return True

    def __repr__(self) -> str:
        return f"<ITensor {self.name!r}>"


def checked_tensor(graph: Graph, tensor: object) -> ITensor:
    if not isinstance(tensor, ITensor) or tensor._graph is not graph:
        raise wrong_type("a layer's input or a network's output", tensor, "its network's ITensor")
    return tensor
