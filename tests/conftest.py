"""The tests drive the programs and the package. With --gpu they use the GPU, not the CPU."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
# They start first, or the last of them would keep one worker busy while the others have finished.
LONGEST = (
    "test_api",
    "test_conformance",
    "test_python_wheel",
    "test_random_graphs",
    "test_repeats",
    "test_stress",
    "test_tactics",
)


def pytest_addoption(parser):
    parser.addoption(
        "--build", default=ROOT / "build", type=Path, help="the folder of the programs"
    )
    parser.addoption(
        "--gpu", action="store_true", help="run on the GPU, and leave out what does not"
    )
    parser.addoption("--wrapper", default="", help="a command to run each program under")


def pytest_configure(config):
    # A cross build has no package, so its tests meet the files that this machine's has written.
    sys.path[:0] = [
        str(f.resolve() / "python") for f in (config.getoption("build"), ROOT / "build")
    ]
    os.environ.setdefault("TENON_CACHE_DIR", str(ROOT / "build" / "kernel-cache"))


def pytest_collection_modifyitems(config, items):
    gpu = config.getoption("gpu")

    def is_wanted(item):
        return "device" in item.fixturenames if gpu else not item.get_closest_marker("gpu")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    items.sort(key=lambda item: item.path.stem not in LONGEST)


def missing(reason):
    """Skips, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def is_for_windows(folder):
    return (folder / "tenon.exe").exists()


class Programs:
    timeout = 600

    def __init__(self, config, scratch):
        self.folder = config.getoption("build").resolve()
        self.wrapper = shlex.split(config.getoption("wrapper"))
        self.scratch = scratch
        self.is_windows = is_for_windows(self.folder)

    def call(self, program, *words, status=0, env=None):
        """With `status` None, a verdict either way will do."""
        path = self.folder / f"{program}{'.exe' * self.is_windows}"
        command = [*self.wrapper, path, *map(str, words)]
        # Exit status 1 is a refusal, so a sanitizer must be told to use another.
        settings = {
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
        }
        environment = settings | dict(os.environ) | (env or {})
        options = {
            "capture_output": True,
            "text": True,
            "errors": "replace",
            "timeout": self.timeout,
        }
        done = subprocess.run(command, env=environment, **options)
        # compute-sanitizer gives 0 for any program that ends before it uses the GPU.
        if self.wrapper and status and not done.returncode:
            done = subprocess.run(command[len(self.wrapper) :], env=environment, **options)
        assert done.returncode in ((0, 1) if status is None else (status,)), (
            done.stdout + done.stderr
        )
        return done

    def __call__(self, *words, **options):
        return self.call("tenon", *words, **options)

    def refusal(self, *words, status=1, **options):
        """The one line with which a command is refused."""
        done = self(*words, "-q", status=status, **options)
        assert not done.stdout and done.stderr.count("\n") == 1, done.stdout + done.stderr
        return done.stderr

    def build(self, model, *words, **options):
        engine = self.scratch / "model.engine"
        self("build", model, "-o", engine, *words, **options)
        return engine

    def inspect(self, file, *words, **options):
        return json.loads(self("inspect", file, "--json", *words, **options).stdout)

    def input_flags(self, feeds):
        for index, (name, array) in enumerate(feeds.items()):
            np.save(path := self.scratch / f"in{index}.npy", array)
            yield from ("--input", f"{name}={path}")

    def run(self, file, feeds, outputs, *words, **options):
        paths = {name: self.scratch / f"out{index}.npy" for index, name in enumerate(outputs)}
        flags = [f"--output={name}={path}" for name, path in paths.items()]
        self("run", file, *self.input_flags(feeds), *flags, *words, **options)
        return {name: np.load(path) for name, path in paths.items()}


@pytest.fixture(scope="session", autouse=True)
def python_environment(pytestconfig):
    """The environment in which another Python can import the package under test.

    To load a sanitized library, Python is started with the sanitizer's runtime and without leak
    checks. Other programs must not inherit that.
    """
    package = pytestconfig.getoption("build").resolve() / "python"
    environment = dict(os.environ)
    paths = [str(package), *filter(None, [os.environ.get("PYTHONPATH")])]
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        del os.environ["LD_PRELOAD"]
        os.environ.pop("ASAN_OPTIONS", None)
    return environment | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture
def tenon(pytestconfig, tmp_path):
    return Programs(pytestconfig, tmp_path)


@pytest.fixture(scope="session")
def device(pytestconfig):
    return "cuda" if pytestconfig.getoption("gpu") else "cpu"


@pytest.fixture
def stand_in(pytestconfig):
    """Gives the variables with which a program meets tests/driver in place of a GPU."""

    def environment(folder="stand_in", **settings):
        path = pytestconfig.getoption("build").resolve() / folder
        is_windows = is_for_windows(path.parent)
        return {
            "WINEPATH" if is_windows else "LD_LIBRARY_PATH": str(path),
            "TENON_NVRTC": str(path / ("nvcuda.dll" if is_windows else "libcuda.so.1")),
            "TENON_CACHE_DIR": "",
        } | {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}

    return environment


@pytest.fixture
def register():
    """As tenon.register_plugin, for "Mine" of the domain "test", and only for one test."""
    from tenon import register_plugin

    plugins = []

    def call(name="Mine", **options):
        plugins.append(register_plugin(name, **{"domain": "test"} | options))
        return plugins[-1]

    yield call
    for plugin in plugins:
        plugin.close()


@pytest.fixture
def studio(tenon):
    from picture_nets import Studio

    return Studio(tenon)


@pytest.fixture
def nvrtc(tenon):
    found = json.loads(tenon("doctor", "--json").stdout)["nvrtc"]
    if found["problem"]:
        missing(found["problem"])
    return found


@pytest.fixture
def shared_models():
    folder = Path(os.environ.get("TENON_MODELS", ROOT.parent / "shared" / "models"))
    if not folder.is_dir():
        missing(f"the third-party models are not in {folder}; TENON_MODELS names another folder")
    return folder
