"""From a model and options to an engine."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol

from . import _arguments, _native
from ._engine import Engine
from ._errors import ArgumentError, UnsupportedError, wrong_type
from ._network import Network

# In the order of tn_precision.
_PRECISIONS = ("tf32", "fp32", "fp16")


class _Message(Protocol):
    """An onnx.ModelProto, without the need to have onnx installed."""

    def SerializeToString(self) -> bytes: ...


def build(
    model: str | os.PathLike[str] | bytes | _Message | Network,
    *,
    weights: str | os.PathLike[str] | bytes | None = None,
    precision: Literal["tf32", "fp32", "fp16"] = "tf32",
    keep_fp32: Sequence[str] | None = None,
    shapes: Mapping[str, Sequence[int] | Sequence[Sequence[int]]] | None = None,
    min_shapes: Mapping[str, Sequence[int]] | None = None,
    max_shapes: Mapping[str, Sequence[int]] | None = None,
    free_batch: bool = False,
    outputs: Sequence[str] | None = None,
    workspace: int | None = None,
    loop_limit: int | None = None,
    target: str | None = None,
    metadata: Mapping[str, str] | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> Engine:
    """Builds an engine from an ONNX model or a Caffe prototxt.

    Args:
        model: A path, a file's bytes or an `onnx.ModelProto`. External weights need the path.
        weights: For a Caffe network, its caffemodel: a path, or the file's bytes.
        precision: How a GPU computes float32 tensors. Inputs and outputs keep their types.
        keep_fp32: The names of nodes that stay in float32, whatever the precision.
        shapes: For each input, a shape or a list of shapes to tune for. Others still run.
        min_shapes: Lower bounds for inputs. A run outside the bounds is refused.
        max_shapes: Upper bounds for inputs.
        free_batch: Makes the inputs' first axis dynamic where the exporter fixed it.
        outputs: Any of the model's tensors, to be the outputs in place of its own.
        workspace: The scratch bytes that one step may use. The default is 1 GiB.
        loop_limit: A run in which a Loop needs more iterations than this is refused.
        target: Also compiles kernels for this kind of GPU ("sm_87"), which need not be present.
        metadata: Stored in the engine, and reported by `Engine.describe`.
        device: "cpu", "cuda", "cuda:N", or "auto": the first GPU, or else the CPU.
        threads: Of the CPU. The default is as many as the process may use.
        progress: Called with (phase, done, total). An exception from it ends the build.
    """
    if precision not in _PRECISIONS:
        raise ArgumentError(f"there is no precision {precision!r}; use 'tf32', 'fp32' or 'fp16'")
    if progress is not None and not callable(progress):
        raise wrong_type("progress", progress, "callable")
    caffemodel, is_path = (
        (None, False) if weights is None else _arguments.source("weights", weights)
    )
    handle = _native.build(
        *_source(model),
        device=_arguments.text("device", device),
        threads=_arguments.threads(threads),
        precision=_PRECISIONS.index(precision),
        shapes=_named_shapes("shapes", shapes, _one_or_many),
        min_shapes=_named_shapes("min_shapes", min_shapes),
        max_shapes=_named_shapes("max_shapes", max_shapes),
        outputs=_names("outputs", "an output's name", outputs),
        workspace=0 if workspace is None else _arguments.count("workspace", workspace),
        target=None if target is None else _arguments.text("target", target),
        metadata=tuple(
            (_arguments.text("a key of metadata", key), _arguments.text(f"metadata[{key!r}]", text))
            for key, text in _items("metadata", metadata)
        ),
        free_batch=free_batch,
        keep_fp32=_names("keep_fp32", "a node's name", keep_fp32),
        loop_limit=0 if loop_limit is None else _arguments.count("loop_limit", loop_limit),
        progress=progress,
        weights=caffemodel,
        weights_is_path=is_path,
    )
    return Engine(handle, device, threads)


def _source(model: object) -> tuple[bytes | _native.NetworkHandle, bool]:
    if isinstance(model, Network):
        return model.handle, False
    return _arguments.source("the model", _serialized(model))


def _serialized(model: object) -> object:
    if not hasattr(model, "SerializeToString"):
        return model
    try:
        return model.SerializeToString()
    except Exception as error:
        raise UnsupportedError(
            f"the model cannot be serialized ({error}); if it is over 2 GiB, save it with "
            "external weights and give its path"
        ) from error


def _items(what: str, mapping: object) -> Iterable[tuple[Any, Any]]:
    if mapping is None:
        return ()
    if not isinstance(mapping, Mapping):
        raise wrong_type(what, mapping, "a dict")
    return mapping.items()


def _one_or_many(given: Any) -> Iterable[Any]:
    is_many = isinstance(given, Sequence) and given and isinstance(given[0], Iterable)
    return given if is_many else [given]


def _named_shapes(
    what: str, mapping: object, split: Callable[[Any], Iterable[Any]] = lambda one: [one]
) -> tuple[tuple[bytes, tuple[int, ...]], ...]:
    return tuple(
        (_arguments.text(f"a key of {what}", name), _arguments.shape(f"{what}[{name!r}]", shape))
        for name, given in _items(what, mapping)
        for shape in split(given)
    )


def _names(what: str, each: str, names: object) -> tuple[bytes, ...]:
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise wrong_type(what, names, "a list of names")
    return tuple(_arguments.text(each, name) for name in names)
