"""How a call of the runtime ends: with a tuple that starts with a status, never with an error."""

from __future__ import annotations

import enum
import functools
import logging
import threading
from collections.abc import Callable
from typing import Any

from ... import _errors


class Enum(enum.IntEnum):
    """Prints its name on every release of Python."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, specification: str) -> str:
        return format(int(self), specification) if specification else str(self)


class cudaError_t(Enum):
    cudaSuccess = 0
    cudaErrorInvalidValue = 1
    cudaErrorMemoryAllocation = 2
    cudaErrorInitializationError = 3
    cudaErrorInvalidMemcpyDirection = 21
    cudaErrorInsufficientDriver = 35
    cudaErrorNoDevice = 100
    cudaErrorInvalidDevice = 101
    cudaErrorInvalidResourceHandle = 400
    cudaErrorNotReady = 600
    cudaErrorIllegalAddress = 700
    cudaErrorLaunchFailure = 719
    cudaErrorNotSupported = 801
    cudaErrorUnknown = 999


_STATUSES = {
    _errors.ArgumentError: cudaError_t.cudaErrorInvalidValue,
    _errors.OutOfMemoryError: cudaError_t.cudaErrorMemoryAllocation,
    _errors.UnavailableError: cudaError_t.cudaErrorInitializationError,
    _errors.UnsupportedError: cudaError_t.cudaErrorNotSupported,
    _errors.DeviceError: cudaError_t.cudaErrorLaunchFailure,
}


class Refusal(_errors.Error):
    """An error with a status of its own. With no message, it is only an answer."""

    def __init__(self, status: cudaError_t, message: str = "") -> None:
        super().__init__(message)
        self.status = status


class _LastError(threading.local):
    status = cudaError_t.cudaSuccess
    message = ""


last_error = _LastError()


def _report(call: str, error: _errors.Error) -> cudaError_t:
    status = (
        error.status
        if isinstance(error, Refusal)
        else _STATUSES.get(type(error), cudaError_t.cudaErrorUnknown)
    )
    if str(error):
        # A status has no room for the facts, and many scripts ignore it, often in a loop.
        message = f"{call} failed: {error}"
        if message != last_error.message:
            logging.getLogger("tenon").error("%s", message)
        last_error.status, last_error.message = status, message
    return status


def call(results: int = 0) -> Callable[[Callable[..., Any]], Callable[..., tuple[Any, ...]]]:
    """For a function that raises, and returns nothing, one result, or a tuple of several."""

    def decorate(function: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
        @functools.wraps(function)
        def with_status(*arguments: Any, **keywords: Any) -> tuple[Any, ...]:
            try:
                value = function(*arguments, **keywords)
            except _errors.ArgumentTypeError:
                raise
            except _errors.Error as error:
                return (_report(function.__name__, error), *[None] * results)
            return (cudaError_t.cudaSuccess, *(value if results > 1 else [value] * results))

        return with_status

    return decorate
