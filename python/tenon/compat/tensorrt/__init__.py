"""A stand-in for TensorRT's Python module, with the names of all its generations at once."""

# Every import here is an export.
# ruff: noqa: F401
# mypy: implicit-reexport

import os as _os
import sys as _sys

from ... import _native
from . import legacy
from ._allocator import IOutputAllocator
from ._builder import Builder
from ._config import (
    IBuilderConfig,
    IOptimizationProfile,
    ITimingCache,
)
from ._context import IExecutionContext
from ._engine import ICudaEngine, IStreamReader, Runtime
from ._enums import (
    ActivationType,
    BuilderFlag,
    CalibrationAlgoType,
    DataType,
    DeviceType,
    ElementWiseOperation,
    ErrorCode,
    ExecutionContextAllocationStrategy,
    HardwareCompatibilityLevel,
    InterpolationMode,
    LayerType,
    MatrixOperation,
    MemoryPoolType,
    NetworkDefinitionCreationFlag,
    OnnxParserFlag,
    PaddingMode,
    PluginFieldType,
    PoolingType,
    PreviewFeature,
    ProfilingVerbosity,
    ReduceOperation,
    ResizeCoordinateTransformation,
    ResizeRoundMode,
    ScaleMode,
    TacticSource,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
    TopKOperation,
    UnaryOperation,
)
from ._hooks import (
    IGpuAllocator,
    IInt8Calibrator,
    IInt8EntropyCalibrator,
    IInt8EntropyCalibrator2,
    IInt8LegacyCalibrator,
    IInt8MinMaxCalibrator,
    IProfiler,
)
from ._layer import ILayer
from ._layers.math import (
    IActivationLayer,
    IElementWiseLayer,
    IFullyConnectedLayer,
    IMatrixMultiplyLayer,
    IParametricReLULayer,
    IReduceLayer,
    IScaleLayer,
    ISelectLayer,
    ISoftMaxLayer,
    ITopKLayer,
    IUnaryLayer,
)
from ._layers.movement import (
    ICastLayer,
    IConcatenationLayer,
    IConstantLayer,
    IGatherLayer,
    IIdentityLayer,
    IPaddingLayer,
    IResizeLayer,
    IShapeLayer,
    IShuffleLayer,
    ISliceLayer,
)
from ._layers.plugin import (
    IPluginCreator,
    IPluginRegistry,
    IPluginV2,
    IPluginV2Layer,
    PluginField,
    PluginFieldCollection,
    get_plugin_registry,
    init_libnvinfer_plugins,
)
from ._layers.window import IConvolutionLayer, IDeconvolutionLayer, ILRNLayer, IPoolingLayer
from ._logger import ILogger, Logger
from ._network import INetworkDefinition
from ._parsers import CaffeParser, IBlobNameToTensor, OnnxParser, ParserError
from ._tensor import ITensor
from ._types import (
    Dims,
    Dims2,
    Dims3,
    Dims4,
    DimsHW,
    IHostMemory,
    Permutation,
    Weights,
    nptype,
    volume,
)
from .legacy import infer, lite, parsers, utils

# 8.6 spans the most generations, so a caller that tests the version takes a path that works.
__version__ = _os.environ.get("TENON_TENSORRT_VERSION", "8.6.1")
__tenon_version__ = _native.VERSION

float32, float16, bfloat16 = DataType.FLOAT, DataType.HALF, DataType.BF16
int8, int32, int64, uint8 = DataType.INT8, DataType.INT32, DataType.INT64, DataType.UINT8
bool = DataType.BOOL
ResizeMode, Profiler = InterpolationMode, IProfiler
DimsCHW, DimsNCHW = Dims3, Dims4

# Annotations copied from TensorRT's messages say `trt.tensorrt.ICudaEngine`.
tensorrt = _sys.modules[__name__]

# Version 4 has at the top what 5 moved to `legacy`.
for _module in (infer, lite, parsers, parsers.caffeparser, utils):
    _sys.modules[_module.__name__.replace(legacy.__name__, __name__)] = _module
_sys.modules[f"{__name__}.tensorrt"] = tensorrt
