"""A stand-in for TensorRT's Python module, with the names of all its generations at once."""

# Every import here is an export.
# ruff: noqa: F401
# mypy: implicit-reexport

import os as _os
import sys as _sys

from ... import _native
from . import legacy
from .legacy import infer, lite, parsers, utils
from ._allocator import IOutputAllocator
from ._builder import Builder
from ._config import IOptimizationProfile, ITimingCache, IInt8Calibrator, IInt8EntropyCalibrator2, IInt8EntropyCalibrator, IInt8MinMaxCalibrator, IInt8LegacyCalibrator, IBuilderConfig
from ._context import IExecutionContext
from ._engine import ICudaEngine, IStreamReader, Runtime
from ._enums import DataType, TensorIOMode, TensorLocation, TensorFormat, ExecutionContextAllocationStrategy, NetworkDefinitionCreationFlag, BuilderFlag, MemoryPoolType, DeviceType, ProfilingVerbosity, TacticSource, PreviewFeature, HardwareCompatibilityLevel, CalibrationAlgoType, OnnxParserFlag, ErrorCode, LayerType, ActivationType, ElementWiseOperation, UnaryOperation, ReduceOperation, TopKOperation, MatrixOperation, ScaleMode, PoolingType, PaddingMode, InterpolationMode, ResizeCoordinateTransformation, ResizeRoundMode, PluginFieldType
from ._layer import ILayer
from ._logger import ILogger, Logger
from ._network import INetworkDefinition
from ._parsers import ParserError, OnnxParser, IBlobNameToTensor, CaffeParser
from ._tensor import ITensor
from ._types import Dims, Dims2, Dims3, Dims4, DimsHW, Permutation, Weights, IHostMemory, nptype, volume
from ._layers.math import IActivationLayer, IParametricReLULayer, IUnaryLayer, IElementWiseLayer, ISelectLayer, IScaleLayer, ISoftMaxLayer, IReduceLayer, ITopKLayer, IFullyConnectedLayer, IMatrixMultiplyLayer
from ._layers.movement import IConstantLayer, ICastLayer, IIdentityLayer, IShapeLayer, IConcatenationLayer, IShuffleLayer, ISliceLayer, IPaddingLayer, IGatherLayer, IResizeLayer
from ._layers.plugin import PluginField, PluginFieldCollection, IPluginV2, IPluginCreator, IPluginRegistry, IPluginV2Layer, get_plugin_registry, init_libnvinfer_plugins
from ._layers.window import IConvolutionLayer, IDeconvolutionLayer, IPoolingLayer, ILRNLayer

# TensorRT 8.6 has the most generations in it, so callers that test the version take a path that works.
__version__ = _os.environ.get("TENON_TENSORRT_VERSION", "8.6.1")
__tenon_version__ = _native.VERSION

float32, float16, bfloat16 = DataType.FLOAT, DataType.HALF, DataType.BF16
int8, int32, int64, uint8 = DataType.INT8, DataType.INT32, DataType.INT64, DataType.UINT8
bool = DataType.BOOL
ResizeMode = InterpolationMode
DimsCHW, DimsNCHW = Dims3, Dims4

# Annotations copied from TensorRT's messages say `trt.tensorrt.ICudaEngine`.
tensorrt = _sys.modules[__name__]

# Version 4 has at the top what 5 moved to `legacy`.
for _module in (infer, lite, parsers, parsers.caffeparser, utils):
    _sys.modules[_module.__name__.replace(legacy.__name__, __name__)] = _module
_sys.modules[f"{__name__}.tensorrt"] = tensorrt
