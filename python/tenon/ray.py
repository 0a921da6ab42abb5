"""Engines on a Ray cluster: over a data set, or behind HTTP. Needs the extra `tenon-rt[ray]`.

The engine travels with the job, so the nodes need no common folder.
"""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _arguments, _native
from ._batching import Batcher
from ._engine import Engine, load
from ._errors import ArgumentError, Error, wrong_type
from ._plugin import load_plugin

try:
    import ray
    import ray.data
    import ray.serve
    from starlette.requests import Request
    from starlette.responses import JSONResponse
except ImportError as error:
    raise ImportError(f"tenon.ray needs Ray ({error}); install 'tenon-rt[ray]'") from error

__all__ = ["deployment", "map_dataset"]


def map_dataset(
    engine: Engine | str | os.PathLike[str] | bytes,
    dataset: ray.data.Dataset,
    *,
    batch_size: int = 64,
    actors: int | None = None,
    device: str = "auto",
    threads: int = 1,
    plugins: Sequence[str | os.PathLike[str]] = (),
) -> ray.data.Dataset:
    """Adds a column for each of the engine's outputs. Its inputs are the columns of their names.

    Args:
        engine: An `Engine`, or the path or the bytes of its file.
        dataset: Each row is one sample, without the batch's axis.
        batch_size: The rows that an actor takes at a time.
        actors: How many run the engine. By default, as many as there is work and room for.
        device: "cuda" gives each actor a GPU, and "auto" does so if the cluster has any.
        threads: The CPUs that each actor takes.
        plugins: Libraries of plugins, at paths that every node has.
    """
    if not isinstance(dataset, ray.data.Dataset):
        raise wrong_type("dataset", dataset, "a ray.data.Dataset")
    worker = _Worker.of(device, threads, plugins)
    contents, batcher = worker.examine(engine)
    known = dataset.schema(fetch_if_missing=False)
    if known:
        _check_columns(batcher, known.names)
    most = None if actors is None else _positive("actors", actors)
    return dataset.map_batches(
        _Mapper,
        fn_constructor_args=(worker, [ray.put(contents)]),
        batch_size=_whole_batches(batcher, batch_size),
        compute=ray.data.ActorPoolStrategy(min_size=most or 1, max_size=most),
        **worker.resources,
    )


def deployment(
    engine: Engine | str | os.PathLike[str] | bytes,
    *,
    batch_size: int = 32,
    batch_wait: float = 0.002,
    actors: int = 1,
    device: str = "auto",
    threads: int = 1,
    plugins: Sequence[str | os.PathLike[str]] = (),
) -> ray.serve.Application:
    """An application for `ray.serve.run`, which runs the requests that arrive together as a batch.

    A request is one sample: a POST of a JSON object of the inputs, or `handle.run.remote(inputs)`.
    An actor waits up to `batch_wait` seconds for `batch_size` of them. The other arguments are as
    for `map_dataset`.
    """
    if not isinstance(batch_wait, (int, float)) or not batch_wait >= 0:
        raise ArgumentError(f"batch_wait must be seconds, from 0 up, not {batch_wait!r}")
    worker = _Worker.of(device, threads, plugins)
    contents, batcher = worker.examine(engine)
    size = _whole_batches(batcher, batch_size)
    return ray.serve.deployment(
        _Server,
        name="tenon",
        num_replicas=_positive("actors", actors),
        # One batch fills while another runs.
        max_ongoing_requests=2 * size,
        ray_actor_options=worker.resources,
    ).bind(worker, contents, size, batch_wait)


@dataclass(frozen=True)
class _Worker:
    """How each actor loads the engine."""

    device: str
    threads: int
    plugins: tuple[str, ...]

    @staticmethod
    def of(device: str, threads: int, plugins: Sequence[str | os.PathLike[str]]) -> _Worker:
        if device not in ("auto", "cpu", "cuda"):
            raise ArgumentError(
                f"device must be 'auto', 'cpu' or 'cuda', not {device!r}; Ray chooses each GPU"
            )
        if isinstance(plugins, (str, os.PathLike)):
            raise wrong_type("plugins", plugins, "a list of paths")
        if not ray.is_initialized():
            ray.init()
        if device == "auto":
            device = "cuda" if ray.cluster_resources().get("GPU") else "cpu"
        paths = tuple(str(Path(path).absolute()) for path in plugins)
        return _Worker(device, _positive("threads", threads), paths)

    @property
    def resources(self) -> dict[str, int]:
        return {"num_cpus": self.threads, "num_gpus": int(self.device == "cuda")}

    def examine(self, engine: Engine | str | os.PathLike[str] | bytes) -> tuple[bytes, Batcher]:
        """Meets here, once, the errors that every actor would meet."""
        if not isinstance(engine, Engine):
            engine = self.load(engine, "cpu")
        return _native.serialize(engine._open_handle()), Batcher(engine)

    def load(self, engine: str | os.PathLike[str] | bytes, device: str) -> Engine:
        # An engine keeps the plugins that it uses.
        plugins = [load_plugin(path) for path in self.plugins]
        try:
            return load(engine, device=device, threads=self.threads)
        finally:
            for plugin in plugins:
                plugin.close()


def _positive(what: str, value: int) -> int:
    if not _arguments.count(what, value):
        raise ArgumentError(f"{what} must be at least 1")
    return value


def _whole_batches(batcher: Batcher, wanted: int) -> int:
    """Rounded up, so that an engine with a fixed batch need not pad."""
    return -(-_positive("batch_size", wanted) // batcher.fewest) * batcher.fewest


def _check_columns(batcher: Batcher, names: Sequence[str]) -> None:
    batcher.check_names(names, "columns")
    for info in batcher.engine.outputs:
        if info.name in names:
            raise ArgumentError(
                f"output {info.name!r} would replace the column of that name; rename the column"
            )


class _Mapper:
    # The reference is in a list, or Ray might fetch it on the way or might not.
    def __init__(self, worker: _Worker, contents: list[ray.ObjectRef[bytes]]) -> None:
        self.batcher = Batcher(worker.load(ray.get(contents[0]), worker.device))

    def __call__(self, columns: dict[str, Any]) -> dict[str, Any]:
        _check_columns(self.batcher, list(columns))
        return {**columns, **self.batcher.run(columns)}


class _Server:
    def __init__(self, worker: _Worker, contents: bytes, size: int, wait: float) -> None:
        batcher = Batcher(worker.load(contents, worker.device))

        async def run_batch(samples: list[object]) -> list[Any]:
            return await asyncio.get_running_loop().run_in_executor(None, batcher.run_each, samples)

        self._submit = ray.serve.batch(max_batch_size=size, batch_wait_timeout_s=wait)(run_batch)

    async def run(self, inputs: object) -> Any:
        result = await self._submit(inputs)
        if isinstance(result, Error):
            raise result
        return result

    async def __call__(self, request: Request) -> JSONResponse:
        try:
            inputs = json.loads(await request.body())
        except (ValueError, RecursionError) as error:
            return JSONResponse({"error": f"the request must be JSON: {error}"}, 400)
        try:
            outputs = await self.run(inputs)
        except Error as error:
            message = str(error).encode(errors="replace").decode()
            return JSONResponse(
                {"error": message}, 400 if isinstance(error, ArgumentError) else 500
            )
        return JSONResponse({name: _to_json(array) for name, array in outputs.items()})


def _to_json(array: Any) -> object:
    """JSON has no infinity and no NaN, so those become null."""
    if array.dtype.kind in "biu":
        return array.tolist()
    reals = np.asarray(array, np.float64)
    return np.where(np.isfinite(reals), reals.astype(object), np.array(None)).tolist()
