"""The Python package: building, saving, loading, logging, closing and exiting."""

import logging
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import python_models as models
from conftest import ROOT
from nets import Net
from numpy.testing import assert_array_equal

import tenon
from tenon import onnx_backend

X = models.rows(3)


def assert_is_affine(runner):
    assert_array_equal(runner.run({"x": X})["y"], 2 * X + 1, strict=True)


@pytest.fixture
def model_path(tmp_path):
    onnx.save(models.affine(), tmp_path / "affine.onnx")
    return tmp_path / "affine.onnx"


def test_it_builds_from_a_path_bytes_or_a_message(model_path, device):
    contents = model_path.read_bytes()
    for source in (model_path, str(model_path), contents, bytearray(contents), models.affine()):
        assert_is_affine(tenon.build(source, device=device))


def test_an_engine_survives_saving_and_pickling(tmp_path, device):
    engine = tenon.build(models.affine(), device=device)
    engine.save(path := tmp_path / "affine.engine")
    for copy in (
        tenon.load(path, device=device),
        tenon.load(path.read_bytes(), device=device, threads=1, ignore_kernels=True),
        pickle.loads(pickle.dumps(engine)),
    ):
        assert copy.device == engine.device and copy.device.startswith(device)
        assert_is_affine(copy)


def test_it_lists_its_tensors():
    engine = tenon.build(models.affine(), device="cpu")
    assert engine.inputs == (tenon.TensorInfo("x", np.dtype("float32"), ("rows", 4)),)
    assert engine.outputs == (tenon.TensorInfo("y", np.dtype("float32"), ("rows", 4)),)
    assert repr(engine) == "<tenon.Engine ['x'] -> ['y'], on cpu>"


def test_options_reach_the_engine():
    engine = tenon.build(
        models.affine(),
        precision="fp16",
        shapes={"x": [(2, 4), (5, 4)]},
        min_shapes={"x": (2, 4)},
        max_shapes={"x": np.array([8, 4])},
        outputs=["doubled"],
        workspace=4096,
        metadata={"author": "Zoë"},
        device="cpu",
        threads=1,
    )
    facts = engine.describe()
    assert (facts["precision"], facts["workspace"]) == ("fp16", 4096)
    assert facts["metadata"] == {"author": "Zoë"}
    assert [plan["input_shapes"] for plan in facts["plans"]] == [[[2, 4]], [[5, 4]]]
    assert (facts["inputs"][0]["min_shape"], facts["inputs"][0]["max_shape"]) == ([2, 4], [8, 4])
    assert_array_equal(engine.run({"x": X})["doubled"], 2 * X)


def test_one_shape_needs_no_list():
    facts = tenon.build(models.affine(), shapes={"x": (7, 4)}, device="cpu").describe()
    assert [plan["input_shapes"] for plan in facts["plans"]] == [[[7, 4]]]


def test_a_fixed_batch_can_be_freed():
    net = Net()
    model = net.finish(net.Neg(net.input(1, 4, name="x"), name="y")).model()
    assert_array_equal(tenon.build(model, free_batch=True, device="cpu").run({"x": X})["y"], -X)


def test_progress_is_reported_and_an_exception_cancels(nvrtc):
    calls = []
    options = {"device": "cpu", "target": "sm_80"}
    engine = tenon.build(models.affine(), progress=lambda *call: calls.append(call), **options)
    assert engine.describe()["tunings"][0]["target"] == "sm_80"
    assert calls and all(phase == "compiling" and done <= total for phase, done, total in calls)
    with pytest.raises(ZeroDivisionError):
        tenon.build(models.affine(), progress=lambda *call: 1 / 0, **options)


@pytest.mark.parametrize(
    ("options", "builtin", "words"),
    [
        ({"precision": "int8"}, ValueError, "no precision 'int8'"),
        ({"device": "gpu"}, ValueError, "no device 'gpu'"),
        ({"device": 0}, TypeError, "device must be a str, not int"),
        ({"device": "cuda:99"}, RuntimeError, "cuda:99|driver"),
        ({"threads": -1}, ValueError, "threads is -1"),
        ({"workspace": "1GiB"}, TypeError, "workspace must be an int"),
        ({"shapes": [(1, 4)]}, TypeError, "shapes must be a dict"),
        ({"shapes": {"z": (1, 4)}}, ValueError, "no input 'z'"),
        ({"shapes": {"x": (-1, 4)}}, ValueError, r"axis 0 of shapes\['x'\] is -1"),
        ({"max_shapes": {"x": 4}}, TypeError, "must be a sequence of ints"),
        ({"min_shapes": {"x": (1,) * 17}}, NotImplementedError, "17 axes, but the limit is 16"),
        ({"outputs": "y"}, TypeError, "a list of names"),
        ({"outputs": ["y\0z"]}, ValueError, "NUL"),
        ({"metadata": {"epoch": 3}}, TypeError, r"metadata\['epoch'\] must be a str"),
        ({"target": "ampere"}, ValueError, "target 'ampere'"),
        ({"progress": True}, TypeError, "progress must be callable"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, builtin, words):
    with pytest.raises(tenon.Error, match=words) as refusal:
        tenon.build(models.affine(), **{"device": "cpu", **options})
    assert isinstance(refusal.value, builtin)


def test_bad_files_are_refused(tmp_path):
    net = Net()
    unknown = net.finish(net.Frobnicate(net.input(2))).model()
    engine = tenon.build(models.affine(), device="cpu")
    engine.save(path := tmp_path / "affine.engine")
    for call, builtin, words in [
        (lambda: tenon.build(tmp_path / "absent.onnx"), OSError, "absent.onnx"),
        (lambda: tenon.build(b""), ValueError, "empty"),
        (lambda: tenon.build(None), TypeError, "a path or bytes, not NoneType"),
        (lambda: tenon.build(unknown), NotImplementedError, "Frobnicate"),
        (lambda: tenon.load(path.read_bytes()[:-1]), ValueError, "cannot load"),
        (lambda: engine.save(tmp_path / "absent" / "e"), OSError, "cannot save"),
    ]:
        with pytest.raises(tenon.Error, match=words) as refusal:
            call()
        assert isinstance(refusal.value, builtin)
        assert type(pickle.loads(pickle.dumps(refusal.value))) is refusal.type


def test_use_after_close_is_refused_and_children_live_on(tmp_path, device):
    with tenon.build(models.affine(), device=device) as engine:
        result = engine.run({"x": X})["y"]
        context = engine.context()
    engine.close()
    for call in (
        lambda: engine.run({"x": X}),
        lambda: engine.save(tmp_path / "e"),
        lambda: pickle.dumps(engine),
        engine.context,
        engine.describe,
    ):
        with pytest.raises(tenon.ArgumentError, match="the engine is closed"):
            call()
    with context:
        assert_is_affine(context)
    context.close()
    for call in (lambda: context.run({"x": X}), lambda: context.enqueue({"x": X}), context.wait):
        with pytest.raises(tenon.ArgumentError, match="the context is closed"):
            call()
    assert_array_equal(result, 2 * X + 1)


def test_it_logs_at_the_loggers_present_level(caplog):
    with caplog.at_level(logging.INFO, "tenon"):
        engine = tenon.build(models.affine(), device="cpu")
        with pytest.raises(tenon.Error):
            engine.run({})
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "tenon"):
        assert_is_affine(engine)
    assert "bound input 'x'" in caplog.text
    assert {(record.name, record.levelname) for record in caplog.records} == {("tenon", "DEBUG")}


def test_a_forked_child_can_use_a_cpu_engine():
    engine = tenon.build(models.affine(), device="cpu", threads=2)
    assert_is_affine(engine)
    if not (child := os.fork()):
        try:
            os._exit(not np.array_equal(engine.run({"x": X})["y"], 2 * X + 1))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


LEAVES_EVERYTHING_OPEN = """
import logging, sys, threading, numpy, tenon
logging.getLogger("tenon").setLevel(logging.DEBUG)
engine = tenon.build(sys.argv[1], device=sys.argv[2])
feeds = {"x": numpy.ones((3, 4), "float32")}
context = engine.context()
result = context.enqueue(feeds)["y"]
has_run = threading.Event()
def run_for_ever():
    while True:
        engine.run(feeds)
        has_run.set()
threading.Thread(target=run_for_ever, daemon=True).start()
has_run.wait()
print(result.sum())
"""


def test_exit_is_silent_whatever_is_left_running(model_path, device, python_environment):
    command = [sys.executable, "-c", LEAVES_EVERYTHING_OPEN, model_path, device]
    done = subprocess.run(command, env=python_environment, capture_output=True, timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"36.0\n", b"")


def test_the_example_reads_its_digits(python_environment):
    command = [sys.executable, ROOT / "examples" / "classify.py"]
    output = subprocess.check_output(command, env=python_environment, text=True, timeout=100)
    assert output.endswith("[0 1 2 3 4 5 6 7 8 9]\n")


def test_the_onnx_backend_takes_inputs_in_every_form(device):
    assert onnx_backend.supports_device(device.upper())
    assert not onnx_backend.supports_device("CUDA:99")
    prepared = onnx_backend.prepare(models.affine(), device.upper())
    assert prepared.engine.describe()["precision"] == "fp32"
    for inputs in (X, [X], {"x": X}):
        outputs = prepared.run(inputs)
        assert outputs[0] is outputs["y"]
        assert_array_equal(outputs.y, 2 * X + 1)
    with pytest.raises(tenon.ArgumentError, match=r"takes 1 input\(s\), \['x'\], but is given 2"):
        prepared.run([X, X])


def test_the_onnx_backend_runs_a_node_and_knows_what_it_cannot():
    node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert_array_equal(onnx_backend.run_node(node, [X, np.float32(5)])[0], np.minimum(X, 5))
    net = Net()
    assert not onnx_backend.is_compatible(net.finish(net.Frobnicate(net.input(2))).model())
    assert onnx_backend.is_compatible(models.affine())


def test_the_reports_are_those_of_the_command(device):
    engine = tenon.build(models.lookup(), device=device)
    (name,), context = (info.name for info in engine.inputs), engine.context()
    good, bad = np.int64([0, 1]), np.int64([0, 99])
    assert context.check({name: good})["problem"] is None
    with pytest.raises(tenon.ArgumentError, match="99"):
        context.profile({name: bad})
    steps = context.profile({name: good})["steps"]
    assert [step["name"] for step in steps] == [step["name"] for step in engine.describe()["steps"]]
    assert tenon.describe_system()["version"] == tenon.__version__
