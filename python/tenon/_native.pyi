from collections.abc import Callable, Mapping
from typing import Any, NewType, final

import numpy as np
from typing_extensions import TypeAlias

from ._arrays import Exchange
from ._plugin_adapter import Adapter
from ._tensor_info import TensorInfo

VERSION: str
TN_MAX_RANK: int

# Capsules. These names exist only for the type checker.
DeviceHandle = NewType("DeviceHandle", object)
EngineHandle = NewType("EngineHandle", object)
ContextHandle = NewType("ContextHandle", object)
PluginHandle = NewType("PluginHandle", object)

_Ints: TypeAlias = tuple[int, ...]
_NamedShapes: TypeAlias = tuple[tuple[bytes, _Ints], ...]
# Name, type and shape.
_Tensors: TypeAlias = list[tuple[str, str, tuple[int | str | None, ...]]]

@final
class Tensor:
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> _Ints: ...
    def copy_to_numpy(self) -> np.ndarray[Any, Any]: ...
    def wait(self) -> None: ...
    def to_dlpack(self, ordinal: int, is_versioned: bool, /) -> object: ...

def build(
    source: bytes,
    is_path: bool,
    device: bytes,
    threads: int,
    precision: int,
    shapes: _NamedShapes,
    min_shapes: _NamedShapes,
    max_shapes: _NamedShapes,
    outputs: tuple[bytes, ...],
    workspace: int,
    target: bytes | None,
    metadata: tuple[tuple[bytes, bytes], ...],
    free_batch: bool,
    keep_fp32: tuple[bytes, ...],
    loop_limit: int,
    progress: Callable[[str, int, int], object] | None,
    weights: bytes | None,
    weights_is_path: bool,
) -> EngineHandle: ...
def load(
    source: bytes, is_path: bool, device: bytes, threads: int, ignore_kernels: bool, /
) -> EngineHandle: ...
def save(engine: EngineHandle, path: bytes, /) -> None: ...
def serialize(engine: EngineHandle, /) -> bytes: ...
def export(engine: EngineHandle, path: bytes, /) -> None: ...
def describe(engine: EngineHandle, /) -> bytes: ...
def device(engine: EngineHandle, /) -> str: ...
def tensors(engine: EngineHandle, /) -> tuple[_Tensors, _Tensors]: ...
def open_device(name: bytes, /) -> DeviceHandle: ...
def device_name(device: DeviceHandle, /) -> str: ...

# Memory is a tensor of bytes.
def allocate(device: DeviceHandle, place: int, size: int, /) -> Tensor: ...
def wrap_pointer(device: DeviceHandle, address: int, /) -> Tensor: ...
def invalidate(memory: Tensor, reason: bytes, /) -> None: ...
def create_context(
    engine: EngineHandle,
    inputs: tuple[TensorInfo, ...],
    outputs: tuple[TensorInfo, ...],
    exchange: Exchange,
    /,
) -> ContextHandle: ...
def submit(
    context: ContextHandle,
    feeds: Mapping[str, Any],
    out: Mapping[str, Any] | None,
    stream: int | None,
    waits: bool,
    /,
) -> dict[str, Any]: ...
def wait(context: ContextHandle, /) -> None: ...
def register_plugin(
    domain: bytes,
    name: bytes,
    version: int,
    adapter: Adapter,
    has_cpu: bool,
    cuda_source: bytes | None,
    /,
) -> PluginHandle: ...
def load_plugin(path: bytes, /) -> PluginHandle: ...
def close_plugin(plugin: PluginHandle, /) -> None: ...

# The address, (type code, bits, lanes), the shape, the strides, and whether it is read-only.
def read_dlpack(
    capsule: object, /
) -> tuple[int, tuple[int, int, int], _Ints, _Ints | None, bool] | None: ...
