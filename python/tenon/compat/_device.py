"""The one device that all the stand-ins share, and the handles of its streams."""

from __future__ import annotations

import logging
import threading
from typing import Any

from .. import _arguments, _native
from .._errors import UnavailableError, UnsupportedError

_lock = threading.RLock()
_opened: _native.DeviceHandle | None = None


def _open(ordinal: int) -> _native.DeviceHandle:
    try:
        return _native.open_device(b"cuda:%d" % ordinal)
    except UnavailableError as error:
        if ordinal:
            raise
        logging.getLogger("tenon").warning("tenon.compat is running on the CPU: %s", error)
    return _native.open_device(b"cpu")


def select(wanted: int) -> None:
    """Opens that GPU. Where there is none, the CPU is device 0."""
    global _opened
    with _lock:
        _opened = _opened or _open(wanted)
    if wanted != ordinal():
        raise UnsupportedError(
            f"device {wanted} was asked for, but the stand-ins serve one device in a process, and "
            f"{name()} is already in use; choose it with CUDA_VISIBLE_DEVICES"
        )


def handle() -> _native.DeviceHandle:
    """Selects the first device, unless one has been."""
    global _opened
    if _opened is None:
        with _lock:
            _opened = _opened or _open(0)
    return _opened


def name() -> str:
    """For `device=` of `tenon.build` and `tenon.load`: "cpu" or "cuda:N"."""
    return _native.device_name(handle())


def is_gpu() -> bool:
    return name() != "cpu"


def ordinal() -> int:
    return int(name().partition(":")[2] or 0)


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of any library's stream, or of an integer. None is the default stream."""
    if type(stream) is not int and hasattr(stream, "__int__"):
        stream = int(stream)
    return _arguments.stream(stream) or 0
