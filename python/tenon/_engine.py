"""Engines and contexts.

Closing one only drops its handle. A call in another thread has its own reference, so the handle
is destroyed when that call ends.
"""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from . import _arguments, _native
from ._arrays import Exchange
from ._errors import ArgumentError, ArgumentTypeError
from ._tensor_info import TensorInfo, dtype_named


class Engine:
    """A model that is ready to run, from `build` or `load`. Threads may share it."""

    def __init__(self, handle: _native.EngineHandle, device: str, threads: int | None) -> None:
        self._handle: _native.EngineHandle | None = handle
        self._load_options = (device, threads)
        inputs, outputs = (
            tuple(TensorInfo(name, dtype_named(dtype), shape) for name, dtype, shape in rows)
            for rows in _native.tensors(handle)
        )
        self._exchange = Exchange(_native.device(handle), inputs, outputs)
        keep_device_open(self.device)
        # For `run`: as many as have been needed at once.
        self._idle: list[_native.ContextHandle] = []

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._exchange.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._exchange.outputs

    @property
    def device(self) -> str:
        """Where it runs: "cpu" or "cuda:N"."""
        return self._exchange.device

    def run(
        self, inputs: Mapping[str, Any], *, out: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Like `Context.run`, but safe from any number of threads at once."""
        idle = self._idle
        try:
            context = idle.pop()
        except IndexError:
            context = None
        # Outside the handler, or a refusal would show the IndexError as its context.
        context = context or self._create_context()
        try:
            return _native.submit(context, inputs, out, None, True)
        finally:
            idle.append(context)

    def context(self) -> Context:
        """New working memory for runs, which can also be queued. It outlives `close`."""
        return Context(self._create_context())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces `path` only once the new file is whole and on the disk."""
        _native.save(self._open_handle(), _arguments.path("path", path))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes a standard ONNX model. Refuses, and names, nodes that have no standard form."""
        _native.export(self._open_handle(), _arguments.path("path", path))

    def describe(self) -> dict[str, Any]:
        """Settings, tensors, steps, tactics and memory, as from `tenon inspect --json`."""
        return _parse(_native.describe(self._open_handle()))

    def close(self) -> None:
        """Frees the engine without waiting for the garbage collector. Results stay valid."""
        self._handle = None
        # A new list, since a run in progress returns its context to the old one.
        self._idle = []

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., Engine], tuple[object, ...]]:
        return _unpickle, (_native.serialize(self._open_handle()), *self._load_options)

    def __repr__(self) -> str:
        inputs, outputs = ([info.name for info in side] for side in (self.inputs, self.outputs))
        state = f"on {self.device}" if self._handle else "closed"
        return f"<tenon.Engine {inputs} -> {outputs}, {state}>"

    def _open_handle(self) -> _native.EngineHandle:
        return self._handle or _refuse_closed("engine")

    def _create_context(self) -> _native.ContextHandle:
        return _native.create_context(
            self._open_handle(), self.inputs, self.outputs, self._exchange
        )


class Context:
    """The working memory for one run at a time, from `Engine.context`."""

    def __init__(self, handle: _native.ContextHandle) -> None:
        self._handle: _native.ContextHandle | None = handle

    def run(
        self, inputs: Mapping[str, Any], *, out: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Runs, waits, and returns every output by name.

        Outputs that `out` names are written to those arrays. The others are new: `DeviceArray`s
        if any array given is on the GPU, and NumPy arrays otherwise.
        """
        return _native.submit(self._open_handle(), inputs, out, None, True)

    def enqueue(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        stream: object = None,
    ) -> dict[str, Any]:
        """Like `run`, but only queues the work, unless the host or its ordinary memory has a part.

        `stream` is a CUDA stream or its handle; the default is the context's own. The arrays in
        `out` are ready for later work on that stream, and for anything after `wait`.
        """
        return _native.submit(self._open_handle(), inputs, out, _arguments.stream(stream), False)

    def wait(self) -> None:
        """Waits for the queued runs, and raises the error that one of them met."""
        _native.wait(self._open_handle())

    def check(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Finds the first step that overflows, drifts or strays, as `tenon check --json` does."""
        return _parse(_native.report(self._open_handle(), inputs, True))

    def profile(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Gives each step's time and work, as `tenon bench --profile` does."""
        return _parse(_native.report(self._open_handle(), inputs, False))

    def close(self) -> None:
        """Waits for the queued runs, and frees the context. Results stay valid."""
        self._handle = None

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError("a context cannot be pickled or copied; its engine can")

    def _open_handle(self) -> _native.ContextHandle:
        return self._handle or _refuse_closed("context")


def load(
    engine: str | os.PathLike[str] | bytes,
    *,
    device: str = "auto",
    threads: int | None = None,
    ignore_kernels: bool = False,
) -> Engine:
    """Loads a saved engine from a path or from the file's bytes.

    `device` and `threads` are as for `build`. Stored kernels are code: for a file that is not
    trusted, `ignore_kernels` compiles them anew.
    """
    handle = _native.load(
        *_arguments.source("the engine", engine),
        _arguments.text("device", device),
        _arguments.threads(threads),
        ignore_kernels,
    )
    return Engine(handle, device, threads)


def describe_system() -> dict[str, Any]:
    """The CPU, GPUs, driver and NVRTC, and what is missing, as from `tenon doctor --json`."""
    return _parse(_native.describe_system())


def _parse(text: bytes) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(text.decode(errors="replace"))
    return report


@functools.lru_cache(maxsize=None)
def keep_device_open(name: str) -> None:
    """Otherwise a GPU's context ends with its last engine, and takes 0.3 s to make again."""
    _native.open_device(_arguments.text("device", name))


# Pickles name this function, so it must stay where it is.
def _unpickle(contents: bytes, device: str, threads: int | None) -> Engine:
    return load(contents, device=device, threads=threads)


def _refuse_closed(kind: str) -> NoReturn:
    raise ArgumentError(f"the {kind} is closed")
