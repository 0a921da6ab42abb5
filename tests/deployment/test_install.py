"""The files of `make dist`, and the repository's URL, in new environments outside the checkout."""

import platform
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

DIST, OLD = ROOT / "build" / "dist", ROOT / "build" / "manylinux"
PROGRAM = """
import numpy, tenon
scores = tenon.load("digits.engine").run({"image": numpy.load("samples.npy")})["scores"]
print(scores.argmax(1))
"""


def output(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, text=True, timeout=900)


@pytest.fixture
def wheel():
    (path,) = DIST.glob("*.whl")
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Has the digits, a picture of the 7, and labels."""
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    shutil.copytree(ROOT / "examples" / "digits", tmp_path, dirs_exist_ok=True)
    seven = np.load(tmp_path / "samples.npy")[7, 0]
    Image.fromarray(np.uint8(255 * seven)).save(tmp_path / "7.png")
    (tmp_path / "labels.txt").write_text("\n".join("0123456789"))
    return tmp_path


def assert_reads_the_seven(folder, *command):
    output(
        *command, "build", "digits.onnx", "-o", "digits.engine", "--labels=labels.txt", cwd=folder
    )
    assert output(*command, "run", "digits.engine", "7.png", "--top=1", cwd=folder).endswith(" 7\n")


@pytest.mark.parametrize("way", ["wheel", "wheel on 3.8", "git"])
def test_it_installs_and_runs_a_model(folder, wheel, way):
    python = OLD / "bin" / "python" if "3.8" in way else sys.executable
    source = f"git+{ROOT.as_uri()}" if way == "git" else wheel
    output(python, "-m", "venv", "new", cwd=folder)
    output("new/bin/pip", "install", "--quiet", source, cwd=folder)
    assert ("3.8." in output("new/bin/python", "-V", cwd=folder)) == ("3.8" in way)
    assert_reads_the_seven(folder, "new/bin/tenon")
    assert output("new/bin/python", "-c", PROGRAM, cwd=folder) == "[0 1 2 3 4 5 6 7 8 9]\n"


def test_the_wheel_is_small_and_runs_on_glibc_2_28(folder, wheel):
    assert wheel.name.endswith(f"-cp38-abi3-manylinux_2_28_{platform.machine()}.whl")
    assert wheel.stat().st_size < 5e6
    zipfile.ZipFile(wheel).extractall(folder)
    for name in ("tenon", "libtenon.so", "_native.abi3.so"):
        (paths,) = re.findall(
            r"PATH.*\[(.*)\]", output("readelf", "-d", name, cwd=folder / "tenon")
        )
        assert all(path.startswith("$ORIGIN") for path in paths.split(":"))
    (loader,) = OLD.glob("*/sysroot/lib64/ld-2.28.so")
    assert_reads_the_seven(folder, loader, "--library-path", loader.parent, "tenon/tenon")
