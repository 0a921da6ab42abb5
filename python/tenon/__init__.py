"""Tenon: an inference engine for NVIDIA GPUs and CPUs.

>>> engine = tenon.build("model.onnx", precision="fp16")
>>> results = engine.run({"x": array})
"""

from . import _native
from ._build import build
from ._device_array import DeviceArray
from ._engine import Context, Engine, describe_system, load
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    BusyError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    InternalError,
    OutOfMemoryError,
    PluginError,
    UnavailableError,
    UnsupportedError,
)
from ._plugin import Plugin, load_plugin, register_plugin
from ._plugin_adapter import PluginTensor
from ._tensor_info import TensorInfo

__version__: str = _native.VERSION

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "BusyError",
    "Context",
    "DeviceArray",
    "DeviceError",
    "Engine",
    "Error",
    "FileError",
    "FormatError",
    "InternalError",
    "OutOfMemoryError",
    "Plugin",
    "PluginError",
    "PluginTensor",
    "TensorInfo",
    "UnavailableError",
    "UnsupportedError",
    "build",
    "describe_system",
    "load",
    "load_plugin",
    "register_plugin",
]

# Tracebacks and pickles then use the public names, which are the ones that will last.
for _name in __all__:
    globals()[_name].__module__ = __name__
