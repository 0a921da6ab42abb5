"""PyCUDA's exceptions, in the module in which scripts catch them."""

from __future__ import annotations

from ... import _errors


class Error(Exception):
    __module__ = "pycuda._driver"


class LogicError(Error):
    __module__ = "pycuda._driver"


class LaunchError(Error):
    __module__ = "pycuda._driver"


class MemoryError(Error):
    __module__ = "pycuda._driver"


class RuntimeError(Error):
    __module__ = "pycuda._driver"


_TRANSLATIONS: dict[type[BaseException], tuple[type[Error], str]] = {
    _errors.ArgumentError: (LogicError, "invalid argument"),
    _errors.UnsupportedError: (LogicError, "operation not supported"),
    _errors.OutOfMemoryError: (MemoryError, "out of memory"),
    _errors.UnavailableError: (RuntimeError, "no CUDA-capable device is available"),
    _errors.DeviceError: (LogicError, "the device has failed"),
}


class DriverCall:
    """Within `with`, turns Tenon's errors into those of the driver's function of this name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: object) -> None:
        if kind in _TRANSLATIONS:
            own, reason = _TRANSLATIONS[kind]
            raise own(f"{self._name} failed: {reason} - {error}") from None
