"""Gives the stand-ins their real names."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._errors import ArgumentError

# Each is a module or a package in this one, and hides the real one with all that is under it.
_REPLACED = ("pycuda", "tensorrt", "tensorrtplugins")

# A real cuda-python is kept. Its modules have two names, of which a release may lack either.
_CUDA_PACKAGES = ("cuda", "cuda.bindings")
_CUDA_RUNTIME = ("cuda.cudart", "cuda.bindings.runtime")
_CUDA_MODULES = (
    _CUDA_RUNTIME,
    ("cuda.cuda", "cuda.bindings.driver"),
    ("cuda.nvrtc", "cuda.bindings.nvrtc"),
)


class _Alias(Loader):
    """Loads a module under a second name. It stays one module, so its classes exist once."""

    def __init__(self, target: str) -> None:
        self._target = target

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._target)


class _Overlaid(Loader):
    """Loads the real runtime, and then adds the stand-in's calls."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _overlay(module)


def _overlay(runtime: ModuleType) -> None:
    from .cuda._overlay import apply

    apply(runtime)


def _find_real(name: str) -> ModuleSpec | None:
    parent = name.rpartition(".")[0]
    path = importlib.import_module(parent).__path__ if parent else None
    finders = [finder for finder in sys.meta_path if finder is not _FINDER]
    specs = (finder.find_spec(name, path) for finder in finders if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


def _find_cuda_module(name: str, names: tuple[str, str]) -> ModuleSpec:
    spec = _find_real(name)
    if spec is None:
        target = next(filter(_find_real, names), f"{__package__}.{names[0]}")
        return ModuleSpec(name, _Alias(target))
    if names is _CUDA_RUNTIME and spec.loader:
        spec.loader = _Overlaid(spec.loader)
    return spec


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] in _REPLACED:
            own = importlib.util.find_spec(f"{__package__}.{name}")
            return own and ModuleSpec(name, _Alias(own.name), origin=own.origin)
        if name in _CUDA_PACKAGES:
            return _find_real(name) or ModuleSpec(name, None, is_package=True)
        for names in _CUDA_MODULES:
            if name in names:
                return _find_cuda_module(name, names)
        return None


_FINDER = _Finder()


class _InstallWhenUnpickled:
    def __reduce__(self) -> tuple[object, tuple[()]]:
        return install, ()


def _reach_spawned_workers() -> None:
    """A worker imports the script before it runs any code of ours, but after it unpickles this."""
    from multiprocessing import spawn

    describe_parent = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        return {**describe_parent(name), __name__: _InstallWhenUnpickled()}

    spawn.get_preparation_data = get_preparation_data


def install() -> None:
    """From now on, importing `tensorrt`, `pycuda` or `cuda` gives the stand-ins.

    So it does in the workers of `multiprocessing`.
    """
    if _FINDER in sys.meta_path:
        return
    for name in _REPLACED:
        if getattr(sys.modules.get(name), "__name__", None) == name:
            raise ArgumentError(f"the real {name} is already imported; call install() before that")
    sys.meta_path.insert(0, _FINDER)
    _reach_spawned_workers()
    for name in _CUDA_RUNTIME:
        if name in sys.modules:
            _overlay(sys.modules[name])
