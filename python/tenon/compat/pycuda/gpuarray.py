"""A stand-in for `pycuda.gpuarray`: dense arrays as memory for a run, with no arithmetic."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import driver
from ._allocations import shape_of


class GPUArray:
    def __init__(self, shape: Any, dtype: Any, *, gpudata: Any = None) -> None:
        self.shape = shape_of(shape)
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.gpudata = driver.mem_alloc(self.nbytes) if gpudata is None else gpudata

    @property
    def ptr(self) -> int:
        return int(self.gpudata)

    def _check(self, ary: np.ndarray[Any, Any]) -> None:
        if ary.size != self.size or ary.dtype != self.dtype:
            raise ValueError(
                f"the GPUArray is {self.dtype} {list(self.shape)}, but the host array is "
                f"{ary.dtype} {list(ary.shape)}"
            )

    def set_async(self, ary: np.ndarray[Any, Any], stream: driver.Stream | None = None) -> None:
        self._check(ary)
        driver.memcpy_htod_async(self.gpudata, np.ascontiguousarray(ary), stream)

    def get_async(
        self, stream: driver.Stream | None = None, ary: np.ndarray[Any, Any] | None = None
    ) -> np.ndarray[Any, Any]:
        ary = np.empty(self.shape, self.dtype) if ary is None else ary
        self._check(ary)
        if not ary.flags.c_contiguous:
            raise ValueError("the host array must be contiguous, in C's order")
        driver.memcpy_dtoh_async(ary, self.gpudata, stream)
        return ary

    def set(self, ary: np.ndarray[Any, Any]) -> None:
        self.set_async(ary)

    def get(self, ary: np.ndarray[Any, Any] | None = None) -> np.ndarray[Any, Any]:
        return self.get_async(None, ary)


empty = GPUArray


def zeros(shape: Any, dtype: Any = np.float64) -> GPUArray:
    array = GPUArray(shape, dtype)
    driver.memset_d8(array.gpudata, 0, array.nbytes)
    return array


def to_gpu(ary: np.ndarray[Any, Any]) -> GPUArray:
    array = GPUArray(ary.shape, ary.dtype)
    array.set(ary)
    return array
