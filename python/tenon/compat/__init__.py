"""Stand-ins that run programs written for TensorRT, PyCUDA and cuda-python on Tenon.

They take the real names only under `python -m tenon.compat`, or after `install()`. Otherwise they
are ordinary modules: `from tenon.compat import pycuda, tensorrt`.
"""

from ._imports import install

__all__ = ["install"]
