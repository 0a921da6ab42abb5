"""Gives the stand-ins their real names."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each is a module or a package in this one, and is replaced with all that is under it.
_REPLACED = ("pycuda", "tensorrt", "tensorrtplugins")


class _Alias:
    """Loads a stand-in under a second name. It is one module, so its classes exist once."""

    def __init__(self, target: str) -> None:
        self._target = target

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._target)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _REPLACED:
            return None
        own = importlib.util.find_spec(f"{__package__}.{name}")
        return own and ModuleSpec(name, _Alias(own.name), origin=own.origin)  # type: ignore[arg-type]


_FINDER = _Finder()


def install() -> None:
    """From now on, `import tensorrt` and `import pycuda` give the stand-ins."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
