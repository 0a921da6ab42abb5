"""Version 4's names for loggers, types and the API's objects."""

# Every import here is an export.
# ruff: noqa: F401
# mypy: implicit-reexport

from .. import _context, _engine, _enums, _hooks, _logger, _types
from .._builder import Builder
from .._engine import Runtime
from .._enums import ActivationType, DataType, ElementWiseOperation, PoolingType, ScaleMode
from .._types import Dims, DimsHW, Weights

LogSeverity = _enums.Severity
Logger = _logger.ILogger
ConsoleLogger = ColorLogger = _logger.Logger
CudaEngine = _engine.ICudaEngine
ExecutionContext = _context.IExecutionContext
EntropyCalibrator = Int8EntropyCalibrator = _hooks.IInt8EntropyCalibrator
Profiler = _hooks.IProfiler
DimsCHW, DimsNCHW = _types.Dims3, _types.Dims4
DataType_kFLOAT, DataType_kHALF, DataType_kINT8 = DataType.FLOAT, DataType.HALF, DataType.INT8

create_infer_builder = Builder
create_infer_runtime = Runtime
