"""Engines, and the runtime that loads them."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterator
from typing import Any, Dict, List, Tuple

from ... import _engine, _native
from ..._errors import ArgumentError, Error
from ..._tensor_info import TensorInfo
from .. import _device
from ._config import NO_DLA
from ._context import IExecutionContext
from ._enums import DataType, TensorFormat, TensorIOMode, TensorLocation
from ._logger import ILogger, report
from ._types import Dims, IHostMemory, InvalidDims, Object, checked, from_numpy, getter, only

# In an engine's metadata. Only an engine with an implicit batch has the first.
MAX_BATCH_KEY = "tensorrt.max_batch_size"
PROFILES_KEY = "tensorrt.profiles"
NAME_KEY = "tensorrt.name"

# For each input, its least, its best and its greatest shape.
Profile = Dict[str, List[Tuple[int, ...]]]


def _profiles(description: dict[str, Any]) -> list[Profile]:
    """An engine from `tenon build` has one: its bounds, and the first shapes it was tuned for."""
    stored: list[Profile] = json.loads(description["metadata"].get(PROFILES_KEY, "[]"))
    plans, profile = description["plans"], {}
    for index, port in enumerate(description["inputs"]):
        best = plans[0]["input_shapes"][index] if plans else port["shape"]
        profile[port["name"]] = [port.get("min_shape", best), best, port.get("max_shape", best)]
    return stored or [profile]


class ICudaEngine(Object):
    refittable = only(False, "an engine's weights are fixed")

    get_nb_bindings, get_nb_layers = getter("num_bindings"), getter("num_layers")
    get_max_batch_size = getter("max_batch_size")

    def __init__(self, engine: _engine.Engine, logger: ILogger) -> None:
        self._engine = engine
        self._logger = logger
        description = engine.describe()
        metadata = description["metadata"]
        self._name = metadata.get(NAME_KEY, "")
        self._batch_axes = int(MAX_BATCH_KEY in metadata)
        self._max_batch_size = int(metadata.get(MAX_BATCH_KEY, 1))
        self._profiles = _profiles(description)
        self._steps = len(description["steps"])
        self._has_stages = any(step["stage"] or step["on_host"] for step in description["steps"])
        self._arena_bytes = max((plan["arena_bytes"] for plan in description["plans"]), default=0)
        self._tensors = (*engine.inputs, *engine.outputs)
        self._indices = {info.name: index for index, info in reversed([*enumerate(self._tensors)])}

    name = property(operator.attrgetter("_name"))
    max_batch_size = property(operator.attrgetter("_max_batch_size"))
    num_layers = property(operator.attrgetter("_steps"))
    device_memory_size = device_memory_size_v2 = property(operator.attrgetter("_arena_bytes"))

    @property
    def has_implicit_batch_dimension(self) -> bool:
        return bool(self._batch_axes)

    @property
    def num_optimization_profiles(self) -> int:
        return len(self._profiles)

    def serialize(self) -> IHostMemory:
        return IHostMemory(_native.serialize(self._engine._open_handle()))

    def create_execution_context(self, strategy: object = None) -> IExecutionContext | None:
        """Every context has its own memory, whatever the strategy."""
        try:
            return IExecutionContext(self)
        except Error as error:
            report(self._logger, error)
            return None

    create_execution_context_without_device_memory = create_execution_context

    def destroy(self) -> None:
        self._engine.close()

    # ---- Either API ----

    def _index(self, binding: int | str) -> int:
        """Among the tensors. With several profiles, each has its own bindings for all of them."""
        if isinstance(binding, str):
            index = self.get_binding_index(binding)
        else:
            index = operator.index(binding)
        if not 0 <= index < self.num_bindings:
            names = ", ".join(f"'{info.name}'" for info in self._tensors)
            raise ArgumentError(f"there is no tensor {binding!r}; the engine has {names}")
        return index % len(self._tensors)

    def _find(self, binding: int | str) -> int | None:
        try:
            return self._index(binding)
        except Error as error:
            report(self._logger, error)
            return None

    def _shape(self, info: TensorInfo) -> Dims:
        return Dims(
            size if isinstance(size, int) else -1 for size in info.shape[self._batch_axes :]
        )

    # ---- Names ----

    @property
    def num_io_tensors(self) -> int:
        return len(self._tensors)

    def get_tensor_name(self, index: int) -> str | None:
        return self._tensors[index].name if 0 <= index < len(self._tensors) else None

    def get_tensor_mode(self, name: int | str) -> TensorIOMode:
        index = self._find(name)
        if index is None:
            return TensorIOMode.NONE
        return TensorIOMode.INPUT if index < len(self._engine.inputs) else TensorIOMode.OUTPUT

    def get_tensor_shape(self, name: int | str) -> Dims:
        index = self._find(name)
        return InvalidDims() if index is None else self._shape(self._tensors[index])

    def get_tensor_dtype(self, name: int | str) -> DataType:
        index = self._find(name)
        return DataType.FLOAT if index is None else from_numpy(self._tensors[index].dtype)

    def get_tensor_profile_shape(self, name: int | str, profile_index: int) -> list[Dims]:
        try:
            name = self._tensors[self._index(name)].name
            if name not in self._profile(profile_index):
                raise ArgumentError(f"'{name}' is not an input, so it is in no profile")
        except Error as error:
            report(self._logger, error)
            return [InvalidDims()] * 3
        return [Dims(shape[self._batch_axes :]) for shape in self._profiles[profile_index][name]]

    def _profile(self, index: int) -> Profile:
        if not 0 <= index < len(self._profiles):
            raise ArgumentError(
                f"there is no profile {index}; the engine has {len(self._profiles)}"
            )
        return self._profiles[index]

    def get_tensor_format(self, name: int | str, profile_index: int = 0) -> TensorFormat:
        return TensorFormat.LINEAR

    def get_tensor_location(self, name: int | str) -> TensorLocation:
        return TensorLocation.DEVICE

    def get_tensor_vectorized_dim(self, name: int | str, profile_index: int = 0) -> int:
        return -1

    def is_shape_inference_io(self, name: int | str) -> bool:
        """Tenon reads the values of a shape from the device, like any others."""
        return False

    # ---- Bindings ----

    @property
    def num_bindings(self) -> int:
        return len(self._tensors) * len(self._profiles)

    def get_binding_name(self, index: int) -> str | None:
        if not 0 <= index < self.num_bindings:
            return None
        profile, index = divmod(index, len(self._tensors))
        return self._tensors[index].name + (f" [profile {profile}]" if profile else "")

    def get_binding_index(self, name: str) -> int:
        if name in self._indices:
            return self._indices[name]
        others = range(len(self._tensors), self.num_bindings)
        return next((index for index in others if self.get_binding_name(index) == name), -1)

    def binding_is_input(self, binding: int | str) -> bool:
        return self.get_tensor_mode(binding) is TensorIOMode.INPUT

    def get_profile_shape(self, profile_index: int, binding: int | str) -> list[Dims]:
        return self.get_tensor_profile_shape(binding, profile_index)

    def is_execution_binding(self, binding: int | str) -> bool:
        return True

    get_binding_shape = get_binding_dimensions = get_tensor_shape
    get_binding_dtype = get_binding_data_type = get_tensor_dtype
    get_binding_format, get_location = get_tensor_format, get_tensor_location
    get_binding_vectorized_dim = get_tensor_vectorized_dim
    is_shape_binding = is_shape_inference_io

    def __len__(self) -> int:
        return self.num_bindings

    def __getitem__(self, key: int | str) -> Any:
        if isinstance(key, str):
            return self.get_binding_index(key)
        return self.get_binding_name(range(self.num_bindings)[key])

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(self.num_bindings))


class IStreamReader:
    def read(self, size: int) -> bytes:
        raise NotImplementedError("a subclass of IStreamReader must define read")


class Runtime(Object):
    DLA_core = only(-1, NO_DLA)
    num_DLA_cores = 0

    def __init__(self, logger: ILogger) -> None:
        self._logger = checked("logger", logger, ILogger)

    logger = property(operator.attrgetter("_logger"))

    def deserialize_cuda_engine(
        self, serialized_engine: Any, *older: object, plugin_factory: object = None
    ) -> ICudaEngine | None:
        """Older releases also take a size and a plugin factory. An engine holds all it needs."""
        if isinstance(serialized_engine, IStreamReader):
            read = serialized_engine.read
            serialized_engine = b"".join(iter(lambda: read(1 << 24), b""))
        try:
            engine = _engine.load(bytes(memoryview(serialized_engine)), device=_device.name())
            return ICudaEngine(engine, self._logger)
        except Error as error:
            report(self._logger, error)
            return None
