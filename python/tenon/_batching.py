"""Runs an engine on any number of samples, in the batches that it takes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._engine import Engine
from ._errors import ArgumentError, ArgumentTypeError, Error, UnsupportedError, wrong_type
from ._tensor_info import TensorInfo

if TYPE_CHECKING:
    Arrays = dict[str, np.ndarray[Any, Any]]


class Batcher:
    """The first axis of every input and output must count the samples."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        tensors = engine.inputs + engine.outputs
        sizes = {_batch_of(info) for info in tensors}
        if not engine.inputs or len(sizes) > 1 or 0 in sizes:
            shapes = ", ".join(f"{info.name!r} is {list(info.shape)}" for info in tensors)
            raise UnsupportedError(
                f"batching needs the same first axis on every input and output, but {shapes}; "
                "build with other `outputs`"
            )
        (fixed,) = sizes
        ports = engine.describe()["inputs"]
        self.fewest = fixed or max(port.get("min_shape", [1])[0] for port in ports) or 1
        self.most = fixed or min(port.get("max_shape", [2**31])[0] for port in ports)

    def check_names(self, names: Collection[str], kind: str) -> None:
        """`kind` says what has these names."""
        for info in self.engine.inputs:
            if info.name not in names:
                raise ArgumentError(f"input {info.name!r} is not among the {kind}: {list(names)}")

    def run(self, columns: Mapping[str, Any]) -> Arrays:
        """Each column is an array of samples, which may be arrays of different shapes."""
        self.check_names(columns, "columns")
        inputs = {info.name: columns[info.name] for info in self.engine.inputs}
        if all(column.dtype != object for column in inputs.values()):
            return self._run_dense(inputs)
        rows = self.run_each([dict(zip(inputs, row)) for row in zip(*inputs.values())])
        results = {info.name: np.empty(len(rows), object) for info in self.engine.outputs}
        for index, row in enumerate(rows):
            if isinstance(row, Error):
                raise row
            for name, array in row.items():
                results[name][index] = array
        return results

    def run_each(self, samples: Sequence[object]) -> list[Arrays | Error]:
        """Gives each sample its outputs or its own error. Those of equal shapes run together."""
        results: dict[int, Arrays | Error] = {}
        groups: dict[object, dict[int, Arrays]] = {}
        for index, sample in enumerate(samples):
            try:
                arrays = self._arrays_of(sample)
            except Error as error:
                results[index] = error
                continue
            groups.setdefault(tuple(a.shape for a in arrays.values()), {})[index] = arrays
        for group in groups.values():
            results.update(zip(group, self._run_alike(list(group.values()))))
        return [results[index] for index in range(len(samples))]

    def _run_alike(self, samples: list[Arrays]) -> list[Arrays | Error]:
        try:
            results = self._run_dense({k: np.stack([s[k] for s in samples]) for k in samples[0]})
        except Error as error:
            if len(samples) == 1:
                return [error]
            # Halving finds the sample at fault, such as one with an index out of range.
            half = len(samples) // 2
            return self._run_alike(samples[:half]) + self._run_alike(samples[half:])
        return [{k: array[i] for k, array in results.items()} for i in range(len(samples))]

    def _run_dense(self, inputs: Arrays) -> Arrays:
        count = len(next(iter(inputs.values())))
        parts = [
            self._run_batch({name: column[at : at + self.most] for name, column in inputs.items()})
            for at in range(0, count or 1, self.most)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _run_batch(self, inputs: Arrays) -> Arrays:
        count = len(next(iter(inputs.values())))
        if 0 < count < self.fewest:
            # With copies of a sample, since the model may refuse zeros.
            rows = np.arange(self.fewest).clip(max=count - 1)
            inputs = {name: column[rows] for name, column in inputs.items()}
        results = self.engine.run(inputs)
        for name, array in results.items():
            if len(array) != max(count, self.fewest):
                raise UnsupportedError(
                    f"output {name!r} has {len(array)} rows for a batch of "
                    f"{max(count, self.fewest)}, so its first axis does not count the samples"
                )
        return {name: array[:count] for name, array in results.items()}

    def _arrays_of(self, sample: object) -> Arrays:
        if not isinstance(sample, Mapping):
            raise wrong_type("a sample", sample, "a dict of the inputs by their names")
        self.check_names(sample, "sample's names")
        arrays = {info.name: _array_of(info, sample[info.name]) for info in self.engine.inputs}
        for name in sample:
            if name not in arrays:
                raise ArgumentError(f"there is no input {name!r}; there are {list(arrays)}")
        return arrays


def _batch_of(info: TensorInfo) -> int | None:
    """None if it is dynamic, and 0 if there is no axis."""
    first = info.shape[0] if info.shape else 0
    return first if isinstance(first, int) else None


def _array_of(info: TensorInfo, given: object) -> np.ndarray[Any, Any]:
    array = np.asarray(given) if isinstance(given, (np.ndarray, np.generic)) else None
    if array is None:
        array = _array_of_numbers(info, given)
    if array.dtype != info.dtype:
        raise ArgumentTypeError(f"input {info.name!r} is {info.dtype}, not {array.dtype}")
    wanted = info.shape[1:]
    if array.ndim != len(wanted) or any(
        isinstance(size, int) and size != got for size, got in zip(wanted, array.shape)
    ):
        raise ArgumentError(
            f"a sample of input {info.name!r} is {list(wanted)}, without the batch's axis, "
            f"not {list(array.shape)}"
        )
    return array


def _array_of_numbers(info: TensorInfo, given: object) -> np.ndarray[Any, Any]:
    """Python's numbers have no dtype, so they take the input's if they fit it."""
    try:
        numbers = np.asarray(given)
    except (ValueError, TypeError):
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "biuf":
        raise ArgumentError(f"input {info.name!r} must be numbers, in lists of equal lengths")
    with np.errstate(all="ignore"):
        array = numbers.astype(info.dtype)
    is_whole = info.dtype.kind in "biu"
    lost = array != numbers if is_whole else np.isfinite(numbers) & ~np.isfinite(array)
    if lost.any():
        raise ArgumentError(
            f"input {info.name!r} is {info.dtype}, which cannot hold {numbers[lost].flat[0]}"
        )
    return array
