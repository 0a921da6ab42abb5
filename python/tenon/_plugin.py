"""Registering plugins: operators that a user adds, or puts in place of Tenon's own."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NoReturn

from . import _arguments, _native
from ._errors import ArgumentError, ArgumentTypeError, wrong_type
from ._plugin_adapter import Adapter


class Plugin:
    """Plugins that every `build` and `load` in the process can use, until `close`."""

    def __init__(self, handle: _native.PluginHandle) -> None:
        # Of threads that close it at once, only one can pop the handle.
        self._handles = [handle]

    def close(self) -> None:
        """Ends the registration. Engines keep the plugins that they use."""
        try:
            handle = self._handles.pop()
        except IndexError:
            return
        _native.close_plugin(handle)

    def __enter__(self) -> Plugin:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError("a plugin cannot be pickled or copied; register it in each process")


def register_plugin(
    name: str,
    *,
    domain: str = "",
    version: int = 1,
    shapes: Callable[..., Any] | None = None,
    cpu: Callable[..., Any] | None = None,
    cuda_source: str | None = None,
    cuda_threads: Callable[..., Any] | None = None,
) -> Plugin:
    """Adds an operator. It stays registered even if the result is not kept.

    Each function is called with a node's inputs, and as keywords with those of its attributes
    that the function has a parameter for.

    Args:
        name: The node's op_type, or the Caffe layer's type.
        domain: Of ONNX nodes, or "caffe" for layers. The default is that of ONNX's own operators.
        version: An engine needs exactly the version that it was built with.
        shapes: Gives the output's shape, or anything with a `shape` and a `dtype`, or a list of
            those for several outputs. Without it, outputs are like the first input.
        cpu: Takes NumPy arrays, and gives an array or a list of them.
        cuda_source: Defines `__device__ void compute(int64_t index, inputs..., outputs...)`.
        cuda_threads: Gives the number of those calls, from inputs as for `shapes`. Without it,
            there is one for each element of the first output.
    """
    for what, function in (("shapes", shapes), ("cpu", cpu), ("cuda_threads", cuda_threads)):
        if function is not None and not callable(function):
            raise wrong_type(what, function, "callable")
    if not _arguments.count("version", version):
        raise ArgumentError("version is 0, but must be positive")
    handle = _native.register_plugin(
        _arguments.text("domain", domain),
        _arguments.text("name", name),
        version,
        Adapter(shapes, cpu, cuda_threads),
        cpu is not None,
        None if cuda_source is None else _arguments.text("cuda_source", cuda_source),
    )
    return Plugin(handle)


def load_plugin(path: str | os.PathLike[str]) -> Plugin:
    """Registers all the plugins of a shared library that was written for `tenon/plugin.h`."""
    return Plugin(_native.load_plugin(_arguments.path("path", path)))
