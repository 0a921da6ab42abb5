"""Starts a script or a module as the interpreter itself would."""

from __future__ import annotations

import builtins
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import NoReturn

from ._imports import install

_USAGE = """usage: python -m tenon.compat SCRIPT [ARGS]
       python -m tenon.compat -m MODULE [ARGS]

Runs a program that was written for TensorRT, PyCUDA or cuda-python on Tenon."""


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def _new_main() -> ModuleType:
    """Unlike that of runpy's public functions, it stays for threads, pickles and exit handlers."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __annotations__={})
    return module


def _run_module(name: str, sets_argv: bool) -> None:
    _new_main()
    # What `python -m` calls.
    runpy._run_module_as_main(name, sets_argv)  # type: ignore[attr-defined]


def _set_first_path(folder: Path) -> None:
    """In place of the current folder, which `-m` has put there unless told not to."""
    if not sys.flags.isolated and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(folder)


def _run_file(path: Path) -> None:
    try:
        source = path.read_bytes()
    except OSError as error:
        _refuse(f"tenon.compat: can't open file '{path}': {error.strerror}")
    _set_first_path(path.resolve().parent)
    names = vars(_new_main())
    loader = SourceFileLoader("__main__", str(path))
    names.update(__file__=str(path), __cached__=None, __loader__=loader)
    exec(compile(source, str(path), "exec", dont_inherit=True), names)


def _run(arguments: list[str]) -> None:
    path = Path(arguments[0]).absolute()
    sys.argv[:] = arguments
    if arguments[0] == "-m":
        _run_module(sys.argv.pop(1), sets_argv=True)
    elif pkgutil.get_importer(str(path)):  # A folder or a zip file.
        _set_first_path(path)
        _run_module("__main__", sets_argv=False)
    else:
        _run_file(path)


def _hide_own_frames(traceback: TracebackType | None) -> None:
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: object) -> None:
        hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    program = arguments[1:] if arguments[:1] == ["-m"] else arguments
    if not program or program[0].startswith("-"):
        _refuse(_USAGE)
    install()
    try:
        _run(arguments)
    except BaseException as error:
        # The interpreter still ends the process, so the status is its own, also after Ctrl-C.
        _hide_own_frames(error.__traceback__)
        raise
