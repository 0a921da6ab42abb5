"""Version 4's whole steps. Unlike the rest of the API, they raise after they have logged."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from .._builder import Builder
from .._engine import ICudaEngine, Runtime
from .._enums import DataType, Severity
from .._logger import ILogger
from .._parsers import CaffeParser

_T = TypeVar("_T")


class _Witness(ILogger):
    """Passes messages on, and keeps the latest error for the exception."""

    def __init__(self, logger: ILogger) -> None:
        self._logger = logger
        self._error = ""

    def log(self, severity: Any, msg: str) -> None:
        self._error = msg if severity is Severity.ERROR else self._error
        self._logger.log(severity, msg)

    def require(self, result: _T | None) -> _T:
        if result is None:
            raise AssertionError(self._error)
        return result


def caffe_to_trt_engine(
    logger: ILogger,
    deploy_file: str,
    model_file: str,
    max_batch_size: int,
    max_workspace_size: int,
    output_layers: str | Sequence[str],
    datatype: DataType = DataType.FLOAT,
    plugin_factory: object = None,
    calibrator: object = None,
) -> ICudaEngine:
    """Tenon's own layers, and its plugins, serve in place of the factory's."""
    witness = _Witness(logger)
    builder = Builder(witness)
    builder.max_batch_size, builder.max_workspace_size = max_batch_size, max_workspace_size
    builder.fp16_mode, builder.int8_mode = datatype is DataType.HALF, datatype is DataType.INT8
    network = builder.create_network()
    blobs = witness.require(CaffeParser().parse(deploy_file, model_file, network, datatype))
    for name in [output_layers] if isinstance(output_layers, str) else output_layers:
        tensor = blobs.find(name)
        if tensor is None:
            witness.log(Severity.ERROR, f"'{deploy_file}' has no blob or layer '{name}'")
        network.mark_output(witness.require(tensor))
    return witness.require(builder.build_cuda_engine(network))


def write_engine_to_file(file_path: str, engine: Any) -> bool:
    """Takes the serialized engine."""
    Path(file_path).write_bytes(engine)
    return True


def load_engine(logger: ILogger, filepath: str, plugins: object = None) -> ICudaEngine:
    witness = _Witness(logger)
    return witness.require(Runtime(witness).deserialize_cuda_engine(Path(filepath).read_bytes()))
