"""Failed allocations and saves, random calls, threads and long lives: the programs of stress/.

TENON_STRESS=full gives them their full counts.
"""

import os
from functools import partial

import pytest
from cases import FAMILIES
from nets import Net
from stress_models import MODELS, write, write_caffe

IS_FULL = os.environ.get("TENON_STRESS") == "full"
TWINS = ["plain", "staged"]
# Allocations are told apart by this many of their callers. 0 fails every one.
WHOLE_STACK = 64
DEPTH = 0 if IS_FULL else WHOLE_STACK


@pytest.fixture
def stress_on(tenon):
    """Runs one test, and gives the figures that it printed."""
    for name in MODELS:
        write(MODELS.net(name), tenon.scratch / name)
    (tenon.scratch / "saves").mkdir()

    def call(device, test, *arguments, env=None):
        done = tenon.call("stress", device, tenon.scratch, test, *arguments, env=env)
        *figures, last = done.stdout.splitlines()
        assert last == test
        print(test, *arguments, figures)
        return {name: int(value) for name, value in map(str.split, figures)}

    return call


@pytest.fixture
def on_stand_in(stress_on, stand_in):
    return partial(stress_on, "stand-in", env=stand_in())


def pytest_generate_tests(metafunc):
    if "stress" in metafunc.fixturenames:
        others = [] if metafunc.config.getoption("gpu") else ["stand-in"]
        metafunc.parametrize("stress", ["device", *others], indirect=True)


@pytest.fixture
def stress(request, stress_on, on_stand_in, device):
    """On the device, and on the stand-in driver, which takes the GPU's paths without a GPU."""
    return partial(stress_on, device) if request.param == "device" else on_stand_in


def test_failed_host_allocations(stress_on):
    refusals = stress_on("cpu", "allocations", "host", DEPTH, *MODELS)
    assert len(refusals) == 13 and all(refusals.values())


def test_failed_allocations_for_a_caffe_network(tenon, stress_on):
    write_caffe(tenon.scratch / "caffe")
    assert stress_on("cpu", "allocations", "host", 0 if IS_FULL else 4, "caffe")["build"]


def test_failed_allocations_while_a_network_is_made(tenon, stress_on):
    net = Net()
    x = net.input(1, 4, dtype="float16", name="x")
    net.finish(net.Add(x, x, name="twice")).save(tenon.scratch / "halves")
    assert stress_on("cpu", "networks")["refusals"]


def test_a_build_does_not_prove_less_for_lack_of_memory(tenon, stress_on):
    write(FAMILIES["math"].net("expand_as_pytorch_exports_it"), tenon.scratch / "expand")
    assert stress_on("cpu", "allocations", "host", 7, "expand")["build"]


def test_failed_host_allocations_for_a_gpu(on_stand_in):
    refusals = on_stand_in("allocations", "host", WHOLE_STACK if IS_FULL else 6, *MODELS)
    assert refusals["build"] and refusals["run"]


def test_failed_device_allocations(stress_on, on_stand_in, device):
    # A real build takes too long to be repeated for every allocation of its tuner.
    if device == "cuda":
        refusals = stress_on(device, "allocations", "device", WHOLE_STACK, *MODELS)
    else:
        refusals = on_stand_in("allocations", "device", DEPTH, *MODELS)
    assert all(refusals[step] for step in ("build", "load", "context", "run", "enqueue"))


if IS_FULL:

    @pytest.mark.parametrize("family", FAMILIES)
    def test_failed_allocations_of_every_operator(tenon, stress_on, family):
        for name in FAMILIES[family]:
            write(FAMILIES[family].net(name), tenon.scratch / name)
        assert stress_on("cpu", "allocations", "host", 7, *FAMILIES[family])["build"]


def test_a_save_to_a_full_disk(stress_on, device):
    stress_on(device, "full_disk")


@pytest.mark.parametrize("test", ["size_limit", "kills"])
def test_a_save_that_the_system_cuts_short(stress_on, test):
    stress_on("cpu", test)


def test_random_calls(stress, device):
    calls = 10_000 if device == "cuda" else 100_000
    for seed in range(10 if IS_FULL and device == "cpu" else 1):
        figures = stress("random_calls", seed, calls)
        assert min(figures.values()) > calls / 100


@pytest.mark.parametrize("model", TWINS)
def test_threads(stress, model):
    assert stress("threads", model, 500 if IS_FULL else 16)["shared_results"]


@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize(
    ("test", "short", "full"), [("many_runs", 7500, 100_000), ("many_loads", 10, 1000)]
)
def test_memory_stays_flat(stress, model, test, short, full):
    figures = stress(test, model, full if IS_FULL else short)
    assert figures["resident_growth"] < 4e6 or not IS_FULL
