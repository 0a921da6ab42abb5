"""Runs the docs' examples as they stand, in the order of each page."""

import os
import re
import subprocess
import sys

import pytest
from conftest import ROOT
from doc_examples import blocks, furnish

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]
# Installing and make have tests of their own, and tests/deployment runs the page on Ray.
RUNNABLE = ("tenon ", "cc examples", "cc -shared")


@pytest.fixture
def folder(tmp_path):
    furnish(tmp_path)
    return tmp_path


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith(RUNNABLE) and "trtexec" not in line]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands(tenon, studio, nvrtc, folder, page):
    tenon.build(folder / "model.onnx", "--device=cpu")
    env = os.environ | {"PATH": f"{tenon.folder}{os.pathsep}{os.environ['PATH']}"}
    for line in commands(page):
        done = subprocess.run(["bash", "-c", line], cwd=folder, env=env, capture_output=True)
        # Without a GPU, that is the verdict which this one asks for.
        assert done.returncode == 0 or "doctor --device cuda" in line, (line, done.stderr)


def run_python(folder, environment, *parts):
    command = [sys.executable, "-c", "\n".join(parts)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize("page", ["docs/python.md", "docs/caffe.md", "docs/plugins.md"])
def test_python(folder, python_environment, device, page):
    start = "import numpy as np, tenon; array = np.load('batch.npy')"
    if device == "cuda":
        pytest.importorskip("cupy"), pytest.importorskip("torch")
        start += "; import cupy, torch; tensor = torch.from_numpy(array).cuda()"
    parts = [part for part in blocks(page, "python") if device == "cuda" or "torch" not in part]
    assert parts and run_python(folder, python_environment, start, *parts) == (0, "")


def test_the_readmes_error_is_the_real_one(folder, python_environment, device):
    mistake, message = blocks("README.md", "pycon")[0].removeprefix(">>> ").split("\n", 1)
    _, printed = run_python(folder, python_environment, *blocks("README.md", "python"), mistake)
    assert printed.splitlines()[-1] == " ".join(message.split())
    assert (folder / "digits.engine").exists()


def test_c(folder, device):
    parts = blocks("docs/c-api.md", "c") + blocks("docs/caffe.md", "c")
    functions = [part for part in parts if part.startswith("static")]
    source = "#include <stdio.h>\n#include <stdlib.h>\n#include <tenon/network.h>\n"
    source += (
        "".join(functions) + "int main(void) {\nvoid *cuda_stream = NULL; tn_stream *producer;\n"
    )
    for part in parts:
        if "producer" in part:
            source += "check(tn_stream_create(tn_engine_device(engine), &producer));\n"
        source += "" if part in functions else part
    (folder / "main.c").write_text(source + "}\n")
    flags = ["-Wall", "-Werror", "-Iinclude", "-Lbuild", "-ltenon", "-Wl,-rpath,build"]
    subprocess.run(["cc", "main.c", *flags], cwd=folder, check=True)
    assert subprocess.run("./a.out", cwd=folder).returncode == 0


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / file if file else ROOT / page
        assert path.exists() and (not anchor or anchor in anchors(path)), (file, anchor)


def test_every_option_is_documented(tenon):
    text = "".join((ROOT / page).read_text() for page in PAGES)
    for command in ("build", "run", "bench", "check", "inspect"):
        for flag in re.findall(r"^  (--\S+)", tenon(command, "--help").stdout, re.M):
            assert f"`{flag}" in text, flag


def test_the_chart_is_current():
    drawn = subprocess.check_output([sys.executable, ROOT / "bench" / "chart.py"], text=True)
    assert drawn == (ROOT / "docs" / "speed.svg").read_text(), "make docs"
