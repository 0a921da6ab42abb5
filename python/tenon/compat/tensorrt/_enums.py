"""TensorRT's enumerations, with its numbers. A member whose effect Tenon lacks is left out."""

from __future__ import annotations

import enum
import functools
import operator
from typing import Any, TypeVar

import numpy as np

from ..._errors import wrong_type

_E = TypeVar("_E", bound="Enum")


@functools.total_ordering
class Enum(enum.Enum):
    """Not an IntEnum: the first member of one is false, and equals that of every other."""

    def __index__(self) -> int:
        return int(self.value)

    __int__ = __index__

    def __lt__(self, other: Any) -> bool:
        return int(self) < operator.index(other)

    @classmethod
    def _checked(cls: type[_E], value: object) -> _E:
        if not isinstance(value, cls):
            raise wrong_type("the argument", value, f"a {cls.__name__}")
        return value


class Severity(Enum):
    INTERNAL_ERROR, ERROR, WARNING, INFO, VERBOSE = range(5)


class DataType(Enum):
    FLOAT, HALF, INT8, INT32, BOOL, UINT8 = range(6)
    BF16, INT64 = 7, 8

    @property
    def itemsize(self) -> int:
        return 2 if self is DataType.BF16 else np.dtype(NUMPY_NAMES[self]).itemsize


NUMPY_NAMES = {
    DataType.FLOAT: "float32",
    DataType.HALF: "float16",
    DataType.INT8: "int8",
    DataType.INT32: "int32",
    DataType.BOOL: "bool",
    DataType.UINT8: "uint8",
    DataType.BF16: "bfloat16",
    DataType.INT64: "int64",
}


class TensorIOMode(Enum):
    NONE, INPUT, OUTPUT = range(3)


class TensorLocation(Enum):
    DEVICE, HOST = range(2)


class TensorFormat(Enum):
    """Every tensor is LINEAR. Callers compare with the others."""

    LINEAR, CHW2, HWC8, CHW4, CHW16, CHW32, DHWC8, CDHW32, HWC = range(9)


class ExecutionContextAllocationStrategy(Enum):
    STATIC, ON_PROFILE_CHANGE, USER_MANAGED = range(3)


# ---- Building ----


class NetworkDefinitionCreationFlag(Enum):
    EXPLICIT_BATCH, STRONGLY_TYPED = range(2)
    EXPLICIT_PRECISION = 1


class BuilderFlag(Enum):
    FP16, INT8, DEBUG, GPU_FALLBACK, STRICT_TYPES, REFIT, DISABLE_TIMING_CACHE, TF32 = range(8)
    SPARSE_WEIGHTS = 8
    OBEY_PRECISION_CONSTRAINTS, PREFER_PRECISION_CONSTRAINTS, DIRECT_IO = range(10, 13)
    REJECT_EMPTY_ALGORITHMS, ENABLE_TACTIC_HEURISTIC, VERSION_COMPATIBLE = range(13, 16)
    BF16 = 19


class MemoryPoolType(Enum):
    WORKSPACE = 0


class DeviceType(Enum):
    GPU, DLA = range(2)


class ProfilingVerbosity(Enum):
    LAYER_NAMES_ONLY, NONE, DETAILED = range(3)
    DEFAULT, VERBOSE = 0, 2


class TacticSource(Enum):
    CUBLAS, CUBLAS_LT, CUDNN, EDGE_MASK_CONVOLUTIONS, JIT_CONVOLUTIONS = range(5)


class PreviewFeature(Enum):
    FASTER_DYNAMIC_SHAPES_0805, DISABLE_EXTERNAL_TACTIC_SOURCES_FOR_CORE_0805 = range(2)
    PROFILE_SHARING_0806 = 2


class HardwareCompatibilityLevel(Enum):
    NONE, AMPERE_PLUS = range(2)


class CalibrationAlgoType(Enum):
    LEGACY_CALIBRATION, ENTROPY_CALIBRATION, ENTROPY_CALIBRATION_2, MINMAX_CALIBRATION = range(4)


class OnnxParserFlag(Enum):
    NATIVE_INSTANCENORM = 0


class ErrorCode(Enum):
    SUCCESS, INTERNAL_ERROR, MEM_ALLOC_FAILED, MODEL_DESERIALIZE_FAILED, INVALID_VALUE = range(5)
    INVALID_GRAPH, INVALID_NODE, UNSUPPORTED_GRAPH, UNSUPPORTED_NODE = range(5, 9)


# ---- Layers ----


class LayerType(Enum):
    CONVOLUTION, FULLY_CONNECTED, ACTIVATION, POOLING, LRN, SCALE, SOFTMAX = range(7)
    DECONVOLUTION, CONCATENATION, ELEMENTWISE, PLUGIN, UNARY, PADDING, SHUFFLE = range(7, 14)
    REDUCE, TOPK, GATHER, MATRIX_MULTIPLY = range(14, 18)
    CONSTANT = 19
    IDENTITY, PLUGIN_V2, SLICE, SHAPE, PARAMETRIC_RELU, RESIZE = range(21, 27)
    SELECT = 31
    QUANTIZE, DEQUANTIZE = 33, 34
    NORMALIZATION, CAST = 46, 47


class ActivationType(Enum):
    RELU, SIGMOID, TANH, LEAKY_RELU, ELU, SELU, SOFTSIGN, SOFTPLUS, CLIP, HARD_SIGMOID = range(10)
    SCALED_TANH, THRESHOLDED_RELU, GELU_ERF, GELU_TANH = range(10, 14)


class ElementWiseOperation(Enum):
    SUM, PROD, MAX, MIN, SUB, DIV, POW, FLOOR_DIV, AND, OR, XOR, EQUAL, GREATER, LESS = range(14)


class UnaryOperation(Enum):
    EXP, LOG, SQRT, RECIP, ABS, NEG, SIN, COS, TAN, SINH, COSH, ASIN, ACOS, ATAN = range(14)
    ASINH, ACOSH, ATANH, CEIL, FLOOR, ERF, NOT, SIGN, ROUND = range(14, 23)


class ReduceOperation(Enum):
    SUM, PROD, MAX, MIN, AVG = range(5)


class TopKOperation(Enum):
    MAX, MIN = range(2)


class MatrixOperation(Enum):
    NONE, TRANSPOSE, VECTOR = range(3)


class ScaleMode(Enum):
    UNIFORM, CHANNEL, ELEMENTWISE = range(3)


class PoolingType(Enum):
    MAX, AVERAGE = range(2)


class PaddingMode(Enum):
    EXPLICIT_ROUND_DOWN, EXPLICIT_ROUND_UP, SAME_UPPER, SAME_LOWER = range(4)
    CAFFE_ROUND_DOWN, CAFFE_ROUND_UP = range(4, 6)


class InterpolationMode(Enum):
    NEAREST, LINEAR, CUBIC = range(3)


class ResizeCoordinateTransformation(Enum):
    ALIGN_CORNERS, ASYMMETRIC, HALF_PIXEL = range(3)


class ResizeRoundMode(Enum):
    HALF_UP, HALF_DOWN, FLOOR, CEIL = range(4)


class PluginFieldType(Enum):
    FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, CHAR, DIMS, UNKNOWN = range(9)
