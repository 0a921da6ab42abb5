"""The exceptions, one for each kind of failure in the C API."""

from __future__ import annotations

import threading


class Error(Exception):
    """Anything that Tenon refuses or fails to do."""


class ArgumentError(Error, ValueError):
    """A name, shape, array, option or input value does not fit, or the object is closed."""


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument is the wrong kind of object, or an array has the wrong dtype."""


class FormatError(Error, ValueError):
    """A model or an engine is malformed or damaged."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but beyond this release or one of its limits."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU has too little memory."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class UnavailableError(Error, RuntimeError):
    """A GPU, the driver or NVRTC is missing."""


class BusyError(Error, RuntimeError):
    """Another thread is using the context."""


class DeviceError(Error, RuntimeError):
    """The GPU or its driver has failed."""


class InternalError(Error, RuntimeError):
    """A bug in Tenon."""


class PluginError(Error, RuntimeError):
    """A plugin has failed, or broken its contract. Its exception, if any, is the `__cause__`."""


# By tn_code. A build is cancelled only by an exception, which is raised in place of that code.
_CLASSES: dict[int, type[Error]] = {
    1: ArgumentError,
    2: FormatError,
    3: UnsupportedError,
    4: OutOfMemoryError,
    5: FileError,
    6: UnavailableError,
    7: BusyError,
    9: DeviceError,
    10: InternalError,
    11: PluginError,
}

# A plugin runs on the thread that called Tenon, so that is where its exception waits.
_thread = threading.local()


def note_cause(error: BaseException) -> bytes:
    """Keeps a plugin's exception for the error that will follow, and gives its message."""
    text = f"{type(error).__name__}: {error}".replace("\0", " ")
    message = text.encode(errors="replace")[:500]
    _thread.cause = (message, error)
    return message


def error_for_code(code: int, message: bytes) -> BaseException:
    error = _CLASSES.get(code, Error)(message.decode(errors="replace"))
    noted: tuple[bytes, BaseException] | None = vars(_thread).pop("cause", None)
    if noted and isinstance(error, PluginError) and noted[0] in message:
        # Such as KeyboardInterrupt, which no handler of errors should catch.
        if not isinstance(noted[1], Exception):
            return noted[1]
        error.__cause__ = noted[1]
    return error


def wrong_type(what: str, value: object, wanted: str) -> ArgumentTypeError:
    return ArgumentTypeError(f"{what} must be {wanted}, not {type(value).__name__}")
