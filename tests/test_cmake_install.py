"""What `cmake --install` leaves, used from another folder after the prefix has been moved."""

import os
import subprocess

import pytest
from conftest import ROOT

SOURCE = ROOT / "examples" / "classify.c"
PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(tenon 0.1 REQUIRED)
foreach(library tenon tenon_static)
  add_executable(with_${{library}} "{SOURCE}")
  target_link_libraries(with_${{library}} tenon::${{library}})
endforeach()
"""


def output(*command, **variables):
    return subprocess.check_output(command, text=True, env=os.environ | variables, timeout=100)


@pytest.fixture
def prefix(tmp_path):
    output("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    return (tmp_path / "first").rename(tmp_path / "moved")


def assert_runs(program, prefix, is_shared):
    engine = prefix / "digits.engine"
    output(prefix / "bin/tenon", "build", ROOT / "examples/digits/digits.onnx", "-o", engine, "-q")
    assert output(program, engine).startswith("7, with a score")
    assert ("[libtenon.so.1]" in output("readelf", "-d", program)) == is_shared


def test_the_cmake_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    output("cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path / "b")
    assert_runs(tmp_path / "b" / "with_tenon", prefix, is_shared=True)
    assert_runs(tmp_path / "b" / "with_tenon_static", prefix, is_shared=False)
    assert (prefix / "include/tenon/compat/NvInfer.h").exists()


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_pkg_config_file(prefix, tmp_path, is_shared):
    (folder,) = prefix.rglob("pkgconfig")
    words = "pkg-config", "--cflags", "--libs", *["--static"] * (not is_shared), "tenon"
    flags = output(*words, PKG_CONFIG_PATH=str(folder)).split()
    if not is_shared:
        flags[flags.index("-ltenon")] = "-l:libtenon.a"
    output("cc", SOURCE, *flags, f"-Wl,-rpath,{folder.parent}", "-o", tmp_path / "program")
    assert_runs(tmp_path / "program", prefix, is_shared)
