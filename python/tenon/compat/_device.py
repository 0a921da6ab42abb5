"""The one device that all the stand-ins share, and the handles of its streams."""

from __future__ import annotations

import functools
import logging
import threading
from typing import Any, NamedTuple

from .. import _arguments, _native
from .._engine import describe_system
from .._errors import UnavailableError, UnsupportedError

_lock = threading.RLock()
_opened: _native.DeviceHandle | None = None


def _open(wanted: int | None) -> _native.DeviceHandle:
    """None is the GPU that the thread has chosen through another library, or else the first."""
    try:
        device = _native.open_device(b"current" if wanted is None else b"cuda:%d" % wanted)
        if _native.device_name(device) != "cpu":
            return device
        reason = "there is no NVIDIA driver"
    except UnavailableError as error:
        if wanted:
            raise
        device, reason = _native.open_device(b"cpu"), str(error)
    logging.getLogger("tenon").warning("tenon.compat is running on the CPU: %s", reason)
    return device


def handle(wanted: int | None = None) -> _native.DeviceHandle:
    """The first call opens the device. Where there is no GPU, the CPU is device 0."""
    global _opened
    if _opened is None:
        with _lock:
            _opened = _opened or _open(wanted)
    return _opened


def select(wanted: int) -> None:
    handle(wanted)
    if wanted != ordinal():
        raise UnsupportedError(
            f"device {wanted} was asked for, but the stand-ins serve one device in a process, and "
            f"{name()} is already in use; choose it with CUDA_VISIBLE_DEVICES"
        )


def name() -> str:
    """For `device=` of `tenon.build` and `tenon.load`: "cpu" or "cuda:N"."""
    return _native.device_name(handle())


def is_gpu() -> bool:
    return name() != "cpu"


def ordinal() -> int:
    return int(name().partition(":")[2] or 0)


class Properties(NamedTuple):
    name: str
    compute_capability: tuple[int, int]
    multiprocessors: int
    memory: int


@functools.lru_cache(maxsize=None)
def survey() -> list[Properties]:
    """Every GPU, or else the CPU. It selects none."""
    system = describe_system()
    cpu = system["cpu"]
    gpus = [
        Properties(
            gpu["model"],
            divmod(int(gpu["target"].partition("_")[2]), 10),
            gpu["multiprocessors"],
            gpu["memory_bytes"],
        )
        for gpu in system["gpus"]
    ]
    return gpus or [Properties("CPU", (0, 0), cpu["threads"], cpu["memory_bytes"])]


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of any library's stream, or of an integer. None is the default stream."""
    if type(stream) is not int and hasattr(stream, "__int__"):
        stream = int(stream)
    return _arguments.stream(stream) or 0
