"""Devices and contexts.

Every context is the GPU's primary one, which Tenon makes current for each call. So the stacks
here only answer questions, and memory works whatever is on them.
"""

from __future__ import annotations

import enum
import operator
import threading

from ... import _native
from .. import _device, _streams
from ._driver import DriverCall, LogicError


class ctx_flags(enum.IntFlag):
    SCHED_AUTO = 0
    SCHED_SPIN = 1
    SCHED_YIELD = 2
    SCHED_BLOCKING_SYNC = 4
    MAP_HOST = 8
    LMEM_RESIZE_TO_MAX = 16


class _Stack(threading.local):
    def __init__(self) -> None:
        self.contexts: list[Context] = []


_stack = _Stack()


def init(flags: int = 0) -> None:
    _device.survey()


def mem_get_info() -> tuple[int, int]:
    with DriverCall("cuMemGetInfo"):
        return _native.device_memory(_device.handle())


class Device:
    def __init__(self, number: int) -> None:
        self._ordinal = operator.index(number)
        if not 0 <= self._ordinal < self.count():
            raise LogicError(
                f"cuDeviceGet failed: invalid device ordinal - there is no device {number}; "
                f"the count is {self.count()}"
            )
        self._properties = _device.survey()[self._ordinal]

    @staticmethod
    def count() -> int:
        return len(_device.survey())

    def name(self) -> str:
        return self._properties.name

    def compute_capability(self) -> tuple[int, int]:
        return self._properties.compute_capability

    def total_memory(self) -> int:
        return self._properties.memory

    def retain_primary_context(self) -> Context:
        with DriverCall("cuDevicePrimaryCtxRetain"):
            _device.select(self._ordinal)
        return Context(self)

    def make_context(self, flags: int = 0) -> Context:
        context = self.retain_primary_context()
        context.push()
        return context

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other._ordinal == self._ordinal

    def __hash__(self) -> int:
        return self._ordinal


class Context:
    def __init__(self, device: Device) -> None:
        self._device = device

    def push(self) -> None:
        _stack.contexts.append(self)

    @staticmethod
    def pop() -> None:
        if not _stack.contexts:
            raise LogicError(
                "context::pop failed: invalid device context - cannot pop non-current context"
            )
        _stack.contexts.pop()

    def detach(self) -> None:
        _stack.contexts = [context for context in _stack.contexts if context is not self]

    @staticmethod
    def attach(flags: int = 0) -> Context:
        """The current context, which may be another library's."""
        context = Context(Context.get_device())
        context.push()
        return context

    @staticmethod
    def get_current() -> Context | None:
        return _stack.contexts[-1] if _stack.contexts else None

    @staticmethod
    def get_device() -> Device:
        with DriverCall("cuCtxGetDevice"):
            return Device(_device.ordinal())

    @staticmethod
    def synchronize() -> None:
        with DriverCall("cuCtxSynchronize"):
            _streams.wait_for_all()
