"""The API of TensorRT 4, where version 5 kept it: `import tensorrt.legacy as trt`."""

from . import infer, lite, parsers, utils

__all__ = ["infer", "lite", "parsers", "utils"]
