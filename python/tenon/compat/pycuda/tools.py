"""A stand-in for the contexts of `pycuda.tools`."""

from __future__ import annotations

import os

from .. import _device
from .driver import Context, Device


def make_default_context() -> Context:
    """On the device that CUDA_DEVICE names, or else the one in use."""
    number = os.environ.get("CUDA_DEVICE")
    if number is not None and not number.strip().isdecimal():
        raise TypeError(f"CUDA_DEVICE is {number!r}, but must be the number of a device")
    return Device(_device.ordinal() if number is None else int(number)).make_context()
