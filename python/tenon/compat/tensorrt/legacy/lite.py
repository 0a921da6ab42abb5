"""Version 4's engine that takes and gives NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...._errors import ArgumentError, UnsupportedError
from ... import _device
from .._engine import Runtime
from .._enums import DataType, Severity
from .._logger import Logger
from . import utils


def _samples(data: Any, rank: int) -> Iterator[np.ndarray[Any, Any]]:
    """Out of lists and arrays that are nested to any depth."""
    if isinstance(data, np.ndarray) and data.ndim <= rank:
        yield data
    else:
        for item in data:
            yield from _samples(item, rank)


def _nested_like(data: Any, rank: int, results: Iterator[Any]) -> Any:
    if isinstance(data, np.ndarray) and data.ndim <= rank:
        return next(results)
    items = [_nested_like(item, rank, results) for item in data]
    return np.array(items) if isinstance(data, np.ndarray) else items


class Engine:
    """Comes from a Caffe network, from a file (`PLAN`) or from its bytes (`engine_stream`)."""

    def __init__(
        self,
        *,
        framework: str | None = None,
        deployfile: str = "",
        modelfile: str = "",
        output_nodes: Sequence[str] = (),
        PLAN: str | None = None,
        engine_stream: Any = None,
        max_batch_size: int = 1,
        max_workspace_size: int = 1 << 20,
        data_type: DataType = DataType.FLOAT,
        device: int | None = None,
        logger: Callable[[Severity], Any] = Logger,
        logger_severity: Severity = Severity.INFO,
        preprocessors: Mapping[str, Any] | None = None,
        postprocessors: Mapping[str, Any] | None = None,
        **ignored: object,
    ) -> None:
        """As in TensorRT, other keywords are ignored, such as the `input_nodes` of a Caffe net."""
        if device is not None:
            _device.select(device)
        self.logger = logger(logger_severity)
        if framework in ("caffe", "c1"):
            limits = (max_batch_size, max_workspace_size)
            self.engine = utils.caffe_to_trt_engine(
                self.logger, deployfile, modelfile, *limits, output_nodes, data_type
            )
        elif framework:
            raise UnsupportedError(f"Tenon does not read {framework!r}; convert the model to ONNX")
        elif PLAN:
            self.engine = utils.load_engine(self.logger, PLAN)
        elif engine_stream and (
            loaded := Runtime(self.logger).deserialize_cuda_engine(engine_stream)
        ):
            self.engine = loaded
        else:
            raise ArgumentError("an engine needs a framework, a PLAN or a valid engine_stream")
        self.max_batch_size = self.engine.max_batch_size
        self.input_names = [info.name for info in self.engine._engine.inputs]
        self.output_names = [info.name for info in self.engine._engine.outputs]
        self.input_dim = [self.engine.get_binding_shape(name) for name in self.input_names]
        self.output_dim = [self.engine.get_binding_shape(name) for name in self.output_names]
        self.preprocessors, self.postprocessors = preprocessors or {}, postprocessors or {}

    def infer(self, *input_data: Any) -> list[Any]:
        """Each input is a sample, or lists or arrays of them. Outputs are nested likewise."""
        if len(input_data) != len(self.input_names):
            raise ArgumentError(f"{len(input_data)} inputs were given for {self.input_names}")
        inputs = {
            name: self._processed(self.preprocessors, name, _samples(data, len(self.input_dim[i])))
            for i, (name, data) in enumerate(zip(self.input_names, input_data))
        }
        counts = {name: len(samples) for name, samples in inputs.items()}
        if len(set(counts.values())) != 1:
            raise ArgumentError(f"the inputs have different numbers of samples: {counts}")
        step = self.max_batch_size
        runs = [
            self._run({name: samples[first : first + step] for name, samples in inputs.items()})
            for first in range(0, max(counts.values()), step)
        ]
        outputs = (
            self._processed(self.postprocessors, name, (x for run in runs for x in run[name]))
            for name in self.output_names
        )
        return [_nested_like(input_data[0], len(self.input_dim[0]), iter(x)) for x in outputs]

    @staticmethod
    def _processed(table: Mapping[str, Any], name: str, samples: Iterator[Any]) -> list[Any]:
        return list(map(table[name], samples) if table.get(name) else samples)

    def _run(self, batch: Mapping[str, list[Any]]) -> dict[str, Any]:
        engine = self.engine._engine
        feeds = {info.name: np.array(batch[info.name], info.dtype) for info in engine.inputs}
        if self.engine.has_implicit_batch_dimension:
            return engine.run(feeds)
        # With an explicit batch, a sample is the whole tensor.
        results = engine.run({name: array[0] for name, array in feeds.items()})
        return {name: [array] for name, array in results.items()}

    def save(self, path: str) -> None:
        utils.write_engine_to_file(path, self.engine.serialize())

    def destroy(self) -> None:
        self.engine.destroy()
