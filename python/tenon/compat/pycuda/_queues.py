"""Streams and events."""

from __future__ import annotations

import enum
import weakref

from ..._errors import wrong_type
from .. import _streams
from ._driver import DriverCall


class event_flags(enum.IntFlag):
    DEFAULT = 0
    BLOCKING_SYNC = 1
    DISABLE_TIMING = 2


class Stream:
    def __init__(self, flags: int = 0) -> None:
        with DriverCall("cuStreamCreate"):
            self.handle = _streams.acquire()
        weakref.finalize(self, _streams.release, self.handle)

    def synchronize(self) -> None:
        with DriverCall("cuStreamSynchronize"):
            _streams.wait(self.handle)

    def is_done(self) -> bool:
        with DriverCall("cuStreamQuery"):
            return _streams.is_done(self.handle)

    def wait_for_event(self, event: Event) -> None:
        with DriverCall("cuStreamWaitEvent"):
            event._event.hold_back(self.handle)


def handle_of(stream: Stream | None) -> int:
    if stream is not None and not isinstance(stream, Stream):
        raise wrong_type("stream", stream, "a Stream or None")
    return stream.handle if stream else 0


class Event:
    def __init__(self, flags: int = 0) -> None:
        with DriverCall("cuEventCreate"):
            self._event = _streams.Event()

    def record(self, stream: Stream | None = None) -> Event:
        with DriverCall("cuEventRecord"):
            self._event.record(handle_of(stream))
        return self

    def synchronize(self) -> Event:
        with DriverCall("cuEventSynchronize"):
            self._event.wait()
        return self

    def query(self) -> bool:
        with DriverCall("cuEventQuery"):
            return self._event.is_done()

    def time_till(self, end: Event) -> float:
        with DriverCall("cuEventElapsedTime"):
            return self._event.milliseconds_until(end._event)

    def time_since(self, start: Event) -> float:
        return start.time_till(self)
