"""What `pip install .` leaves, used from outside the source tree."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

DIGITS = ROOT / "examples" / "digits"


@pytest.fixture
def site(tmp_path):
    # Unoptimised, as only the packaging is tested here.
    settings = ["cmake.build-type=None", f"build-dir={tmp_path / 'build'}"]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    command += ["--no-build-isolation", "--target", tmp_path / "site", ROOT]
    subprocess.run(command + [f"--config-settings={s}" for s in settings], check=True, timeout=600)
    return tmp_path / "site"


def test_the_module_and_the_command_work_and_find_pips_nvrtc(site, nvrtc):
    def output(*command, **variables):
        environment = {"PYTHONPATH": str(site), **variables}
        return subprocess.check_output(
            command, cwd=site.parent, env=environment, text=True, timeout=100
        )

    wheel = next(site.glob("tenon_rt-*.dist-info")) / "WHEEL"
    assert "Tag: cp38-abi3-" in wheel.read_text()
    assert (site / "tenon" / "py.typed").exists() and (site / "tenon" / "_native.pyi").exists()
    assert (site / "tenon" / "include" / "tenon" / "plugin.h").exists()
    assert output(sys.executable, ROOT / "examples/classify.py").endswith("[0 1 2 3 4 5 6 7 8 9]\n")

    # The machine's NVRTC stands in for the extra's. The loader says which copies it used.
    major = nvrtc["version"].partition(".")[0]
    folder = site / "nvidia" / {"12": "cuda_nvrtc", "13": "cu13"}[major] / "lib"
    folder.parent.mkdir(parents=True)
    folder.symlink_to(folder_of_nvrtc(nvrtc["library"]))
    command, engine, trace = site / "bin" / "tenon", site / "digits.engine", site / "loader"
    words = ["build", DIGITS / "digits.onnx", "-o", engine, "--device=cpu", "--target=sm_80"]
    output(command, *words, LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(trace), TENON_CACHE_DIR="")
    lines = [line for path in site.glob("loader.*") for line in path.read_text().splitlines()]
    used = [Path(line.split()[-1]) for line in lines if "calling init" in line and "nvrtc" in line]
    assert [Path(os.path.normpath(path.parent)) for path in used] == [folder, folder]
    assert json.loads(output(command, "inspect", engine, "--json", "-q"))["tunings"][0]["kernels"]


def folder_of_nvrtc(library):
    program = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", program, library], text=True)
    return next(Path(word).parent for word in maps.split() if "/libnvrtc.so" in word)
