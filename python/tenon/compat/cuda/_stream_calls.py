"""The runtime's streams and events."""

from __future__ import annotations

import itertools
from typing import Any

from .. import _streams
from .._device import stream_handle
from ._status import Refusal, call, cudaError_t
from .cuda import CUevent, CUstream


class cudaStream_t(CUstream):
    pass


class cudaEvent_t(CUevent):
    pass


_created_streams: set[int] = set()
_events: dict[int, _streams.Event] = {}
_event_numbers = itertools.count(1)


def _not_alive(handle: int) -> Refusal:
    message = f"the handle {handle:#x} has been destroyed, or was never created"
    return Refusal(cudaError_t.cudaErrorInvalidResourceHandle, message)


def _require(is_done: bool) -> None:
    if not is_done:
        raise Refusal(cudaError_t.cudaErrorNotReady)


@call(results=1)
def cudaStreamCreateWithFlags(flags: int) -> cudaStream_t:
    handle = _streams.acquire()
    _created_streams.add(handle)
    return cudaStream_t(handle)


def cudaStreamCreate() -> tuple[Any, ...]:
    return cudaStreamCreateWithFlags(0)


@call()
def cudaStreamDestroy(stream: Any) -> None:
    handle = stream_handle(stream)
    if handle not in _created_streams:
        raise _not_alive(handle)
    _created_streams.remove(handle)
    _streams.release(handle)


@call()
def cudaStreamSynchronize(stream: Any) -> None:
    _streams.wait(stream_handle(stream))


@call()
def cudaStreamQuery(stream: Any) -> None:
    _require(_streams.is_done(stream_handle(stream)))


@call()
def cudaStreamWaitEvent(stream: Any, event: Any, flags: int) -> None:
    _event(event).hold_back(stream_handle(stream))


def _event(event: Any) -> _streams.Event:
    if int(event) not in _events:
        raise _not_alive(int(event))
    return _events[int(event)]


@call(results=1)
def cudaEventCreateWithFlags(flags: int) -> cudaEvent_t:
    number = next(_event_numbers)
    _events[number] = _streams.Event()
    return cudaEvent_t(number)


def cudaEventCreate() -> tuple[Any, ...]:
    return cudaEventCreateWithFlags(0)


@call()
def cudaEventDestroy(event: Any) -> None:
    if _events.pop(int(event), None) is None:
        raise _not_alive(int(event))


@call()
def cudaEventRecord(event: Any, stream: Any) -> None:
    _event(event).record(stream_handle(stream))


@call()
def cudaEventSynchronize(event: Any) -> None:
    _event(event).wait()


@call()
def cudaEventQuery(event: Any) -> None:
    _require(_event(event).is_done())


@call(results=1)
def cudaEventElapsedTime(start: Any, end: Any) -> float:
    return _event(start).milliseconds_until(_event(end))
