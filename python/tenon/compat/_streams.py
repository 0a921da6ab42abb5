"""Streams and events. A stream is known by its handle, as it is to a script."""

from __future__ import annotations

import collections
import contextlib
import itertools

from .. import _native
from .._errors import Error
from . import _device

# Streams are reused and never destroyed: a script may keep a handle longer than its object, and
# the driver crashes on one that is dead.
_by_handle: dict[int, _native.StreamHandle] = {}
_spare: list[int] = []
_cpu_handles = itertools.count(0x100, 0x10)

# The latest queued copies into pinned memory, with their streams. A script reads that memory
# without asking, so if the run before a copy fails, the wait for the copy has to say so.
_downloads: collections.deque[tuple[int, _native.Tensor]] = collections.deque(maxlen=64)


def acquire() -> int:
    with contextlib.suppress(IndexError):
        return _spare.pop()
    stream, handle = _native.open_stream(_device.handle(), None)
    handle = handle or next(_cpu_handles)
    _by_handle[handle] = stream
    return handle


def release(handle: int) -> None:
    _spare.append(handle)


def named(handle: int) -> _native.StreamHandle:
    """Takes another library's handle too, and 0 for the default stream."""
    if handle not in _by_handle:
        _by_handle[handle], _ = _native.open_stream(_device.handle(), handle)
    return _by_handle[handle]


def note_download(handle: int, memory: _native.Tensor) -> None:
    _downloads.append((handle, memory))


def downloads_on(handle: int) -> list[tuple[int, _native.Tensor]]:
    return [download for download in _downloads.copy() if download[0] == handle]


def _check(downloads: list[tuple[int, _native.Tensor]]) -> None:
    """Raises a failure that these have brought to the host, once."""
    claimed = []
    for download in downloads:
        with contextlib.suppress(ValueError):
            _downloads.remove(download)
            claimed.append(download[1])
    try:
        for memory in claimed:
            memory.wait()
    except Error as error:
        # It starts by naming the read of one byte that found it.
        raise type(error)(str(error).partition(": ")[2]) from None


def wait(handle: int) -> None:
    downloads = downloads_on(handle)
    _native.wait_for_stream(named(handle))
    _check(downloads)


def wait_for_all() -> None:
    downloads = list(_downloads.copy())
    _native.wait_for_device(_device.handle())
    _check(downloads)


def is_done(handle: int) -> bool:
    if not _native.stream_is_done(named(handle)):
        return False
    wait(handle)
    return True


class Event:
    def __init__(self) -> None:
        self._event = _native.create_event(_device.handle())
        self._downloads: list[tuple[int, _native.Tensor]] = []

    def record(self, stream: int) -> None:
        self._downloads = downloads_on(stream)
        _native.record(self._event, named(stream))

    def wait(self) -> None:
        _native.wait_for_event(self._event)
        downloads, self._downloads = self._downloads, []
        _check(downloads)

    def is_done(self) -> bool:
        if not _native.event_is_done(self._event):
            return False
        self.wait()
        return True

    def hold_back(self, stream: int) -> None:
        """Puts the stream's later work after this event."""
        _native.follow(named(stream), self._event)

    def milliseconds_until(self, end: Event) -> float:
        return 1e3 * _native.seconds_between(self._event, end._event)
