"""Execution contexts. Every generation's calls share one state, and end in one native run."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ... import _arguments, _native
from ..._errors import ArgumentError, Error, UnsupportedError
from .. import _device, _memory
from .._memory import address_of, locate
from ._allocator import IOutputAllocator, deliver, reserve
from ._enums import Severity
from ._hooks import IProfiler
from ._logger import report
from ._types import Dims, InvalidDims, Object, checked, getter, integers, setter, volume

if TYPE_CHECKING:
    from ._engine import ICudaEngine


class IExecutionContext(Object):
    name = ""
    # None of these can change a result. A context always has its own memory.
    debug_sync = False
    device_memory = nvtx_verbosity = None
    all_shape_inputs_specified = True

    _profiler: IProfiler | None = None

    get_engine, set_profiler = getter("engine"), setter("profiler")

    def __init__(self, engine: ICudaEngine) -> None:
        self._engine = engine
        self._logger = engine._logger
        self._context = engine._engine.context()
        self._names = [info.name for info in engine._tensors]
        self._input_count = len(engine._engine.inputs)
        self._profile = 0
        self._addresses = [0] * len(self._names)
        self._allocators: dict[int, IOutputAllocator] = {}
        # For each dynamic input, the shape that the caller has set. A fixed one is never stated, so
        # that Tenon still refuses a buffer with more samples than it reads.
        self._shapes: list[tuple[int, ...] | None] = [None] * len(self._names)
        # Refusals of shapes. The next run fails with one, instead of using the shape before.
        self._refusals: dict[int, Error] = {}

    engine = property(operator.attrgetter("_engine"))

    @property
    def profiler(self) -> IProfiler | None:
        return self._profiler

    @profiler.setter
    def profiler(self, profiler: IProfiler | None) -> None:
        if profiler is not None:
            advice = "Tenon calls no profiler; `tenon trtexec --dumpProfile` times each step"
            self._logger.log(Severity.WARNING, advice)
        self._profiler = profiler

    def destroy(self) -> None:
        self._context.close()

    # ---- Shapes ----

    def _is_dynamic(self, index: int) -> bool:
        return not all(isinstance(size, int) for size in self._engine._tensors[index].shape)

    def _set_shape(self, index: int, shape: tuple[int, ...]) -> None:
        name = _arguments.text("a name", self._names[index])
        _native.set_input_shape(self._context._open_handle(), name, shape)
        self._shapes[index] = shape if self._is_dynamic(index) else None
        self._refusals.pop(index, None)

    def set_input_shape(self, name: int | str, shape: Any) -> bool:
        index = self._engine._find(name)
        if index is None:
            return False
        try:
            self._set_shape(index, (*[1] * self._engine._batch_axes, *integers(shape)))
        except Error as error:
            report(self._logger, error)
            if index < self._input_count and self._is_dynamic(index):
                self._refusals[index] = error
            return False
        return True

    def set_binding_shape(self, binding: int | str, shape: Any) -> bool:
        return self.set_input_shape(binding, shape)

    def _unspecified(self) -> list[str]:
        inputs = () if self._engine._batch_axes else range(self._input_count)
        return [self._names[i] for i in inputs if self._shapes[i] is None and self._is_dynamic(i)]

    @property
    def all_binding_shapes_specified(self) -> bool:
        return not self._unspecified()

    def _output_shape(self, index: int) -> tuple[int, ...]:
        name = _arguments.text("a name", self._names[index])
        return _native.output_shape(self._context._open_handle(), name)

    def get_tensor_shape(self, name: int | str) -> Dims:
        engine = self._engine
        try:
            index = engine._index(name)
            shape = self._shapes[index]
            if index >= self._input_count and not engine._batch_axes and not self._unspecified():
                shape = self._output_shape(index)
        except Error as error:
            report(self._logger, error)
            return InvalidDims()
        return Dims(shape[engine._batch_axes :]) if shape else engine._shape(engine._tensors[index])

    def get_binding_shape(self, binding: int | str) -> Dims:
        return self.get_tensor_shape(binding)

    def get_tensor_strides(self, name: int | str) -> Dims:
        shape = self.get_tensor_shape(name)
        return Dims(volume(shape[axis + 1 :]) for axis in range(len(shape)))

    get_strides = get_tensor_strides

    def infer_shapes(self) -> list[str]:
        unspecified = self._unspecified()
        try:
            if not unspecified and not self._engine._batch_axes:
                self._output_shape(self._input_count)
        except Error as error:
            raise RuntimeError(str(error)) from None
        return unspecified

    @property
    def active_optimization_profile(self) -> int:
        return self._profile

    @active_optimization_profile.setter
    def active_optimization_profile(self, index: int) -> None:
        """It only chooses among the bindings: any context runs the shapes of every profile."""
        try:
            self._engine._profile(index)
        except Error as error:
            raise RuntimeError(str(error)) from None
        self._profile = index

    def set_optimization_profile_async(self, profile_index: int, stream_handle: Any) -> bool:
        self.active_optimization_profile = profile_index
        return True

    # ---- Addresses ----

    def set_tensor_address(self, name: str, memory: Any) -> bool:
        index = self._engine._find(name)
        if index is not None:
            self._addresses[index] = address_of(memory)
        return index is not None

    def get_tensor_address(self, name: str) -> int:
        index = self._engine._find(name)
        return 0 if index is None else self._addresses[index]

    def set_output_allocator(self, name: str, output_allocator: IOutputAllocator | None) -> bool:
        index = self._engine._find(name)
        if index is None:
            return False
        if index < self._input_count:
            report(self._logger, ArgumentError(f"'{name}' is an input, so it has no allocator"))
            return False
        self._allocators.pop(index, None)
        if output_allocator is not None:
            self._allocators[index] = checked("the allocator", output_allocator, IOutputAllocator)
        return True

    def get_output_allocator(self, name: str) -> IOutputAllocator | None:
        return self._allocators.get(self._engine.get_binding_index(name))

    # ---- Runs ----

    def execute_v2(self, bindings: Sequence[Any]) -> bool:
        return self._execute(bindings, None)

    def execute_async_v2(
        self, bindings: Sequence[Any], stream_handle: Any, input_consumed: object = None
    ) -> bool:
        return self.execute_async(None, bindings, stream_handle, input_consumed)

    def execute(self, batch_size: int = 1, bindings: Sequence[Any] = ()) -> bool:
        return self._execute(bindings, None, operator.index(batch_size))

    def execute_async(
        self,
        batch_size: int | None = 1,
        bindings: Sequence[Any] = (),
        stream_handle: Any = 0,
        input_consumed: object = None,
    ) -> bool:
        if input_consumed is not None:
            raise UnsupportedError("input_consumed is not supported; record an event after the run")
        return self._execute(bindings, _device.stream_handle(stream_handle), batch_size)

    enqueue = execute_async

    def execute_async_v3(self, stream_handle: Any) -> bool:
        return self._execute(self._addresses, _device.stream_handle(stream_handle))

    def _execute(
        self, pointers: Sequence[Any], stream: int | None, batch: int | None = None
    ) -> bool:
        """Waits, unless it is given a stream."""
        try:
            if len(pointers) != len(self._names):
                pointers = self._of_profile(pointers)
            if batch is not None or self._engine._batch_axes:
                self._set_batch(batch)
            if self._refusals:
                raise self._refusals.popitem()[1]
            if self._allocators:
                pointers = list(pointers)
                self._run_with_allocators(pointers, stream)
            else:
                self._run(pointers, stream, range(self._input_count, len(pointers)))
        except Error as error:
            _memory.mark_failed(pointers[self._input_count :], pointers[: self._input_count], error)
            report(self._logger, error)
            return False
        return True

    def _of_profile(self, pointers: Sequence[Any]) -> Sequence[Any]:
        count = len(self._names)
        if len(pointers) % count or len(pointers) <= self._profile * count:
            names = ", ".join(f"'{name}'" for name in self._engine)
            raise ArgumentError(f"{len(pointers)} bindings were given, but the engine has {names}")
        return pointers[self._profile * count :][:count]

    def _set_batch(self, given: int | None) -> None:
        engine, batch = self._engine, 1 if given is None else given
        if not engine._batch_axes:
            self._check_batch(batch)
            return
        if not 1 <= batch <= engine.max_batch_size:
            raise ArgumentError(
                f"batch_size is {batch}, but the engine's max_batch_size is {engine.max_batch_size}"
            )
        for index, info in enumerate(engine._engine.inputs):
            if (shape := self._shapes[index]) is None or shape[0] != batch:
                self._set_shape(index, (batch, *engine._shape(info)))
            # The caller has not said that one sample is all, so more are not to be ignored.
            if given is None:
                self._shapes[index] = None

    def _check_batch(self, batch: int) -> None:
        """With an explicit batch, TensorRT ignores `batch_size` and leaves the rest unwritten."""
        if batch == 1 or not self._input_count or self._unspecified():
            return
        info, shape = self._engine._tensors[0], self.get_tensor_shape(0)
        if shape and shape[0] < batch:
            size = volume(shape) * info.dtype.itemsize
            raise ArgumentError(
                f"batch_size is {batch}, but the engine's batch is explicit, and input "
                f"'{info.name}' is {info.dtype} {shape} ({size} bytes). Run {shape[0]} at a time, "
                "or give the input a dynamic batch and set its shape."
            )

    def _run(
        self, pointers: Sequence[Any], stream: int | None, outputs: Sequence[int]
    ) -> dict[str, Any]:
        names, shapes = self._names, self._shapes
        feeds, out = {}, {}
        try:
            for index in range(self._input_count):
                feeds[names[index]] = locate(pointers[index], shapes[index])
            for index in outputs:
                out[names[index]] = locate(pointers[index])
        except ArgumentError as error:
            role = "input" if index < self._input_count else "output"
            raise type(error)(f"cannot run: {role} '{names[index]}': {error}") from None
        return _native.submit(self._context._open_handle(), feeds, out, stream, stream is None)

    def _run_with_allocators(self, pointers: list[Any], stream: int | None) -> None:
        def ask(index: int, shape: tuple[int, ...]) -> int:
            info = self._engine._tensors[index]
            return reserve(self._allocators[index], info, shape, pointers[index], stream)

        # An output whose shape may depend on data is Tenon's own until the run has told its size.
        late = [i for i in self._allocators if self._engine._has_stages and self._is_dynamic(i)]
        for index in self._allocators.keys() - late:
            pointers[index] = ask(index, self._output_shape(index))
        bound = [i for i in range(self._input_count, len(pointers)) if i not in late]
        results = self._run(pointers, stream, bound)
        for index in late:
            result = results[self._names[index]]
            deliver(result, ask(index, result.shape), stream)
