"""Compiles declarations.cc against NVIDIA's headers, and the public headers as C++."""

import os
import subprocess
import sysconfig
from pathlib import Path

from conftest import ROOT, missing


def compile_cxx(*words):
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}/include", f"-I{ROOT}/src", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_driver_and_nvrtc_are_declared_as_nvidia_declares_them():
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
    folders = [toolkit, *Path(sysconfig.get_path("purelib")).glob("nvidia/*/include")]
    if not all(
        any((folder / name).exists() for folder in folders) for name in ("cuda.h", "nvrtc.h")
    ):
        missing("cuda.h and nvrtc.h are not installed")
    compile_cxx(*(f"-I{folder}" for folder in folders), ROOT / "tests" / "declarations.cc")


def test_the_public_headers_are_also_cxx():
    compile_cxx("-Wall", "-Wextra", "-Werror", "-xc++", ROOT / "include" / "tenon" / "network.h")
