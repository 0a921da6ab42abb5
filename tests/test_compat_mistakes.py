"""The scripts in mistakes/, which fault or crash under TensorRT, and their corrections."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from conftest import ROOT
from nets import Net, reference

import tenon

DIGITS = ROOT / "examples" / "digits"


class Script:
    """One of the scripts, with an engine, under the runner."""

    def __init__(self, name, model, device, folder, environment):
        self.text = (ROOT / "tests" / "mistakes" / name).read_text()
        self.model, self.folder, self.device = model, folder, device
        self.environment = environment | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})
        tenon.build(model, device=device, precision="fp32").save(folder / "engine")

    def correct(self, old, new):
        assert self.text.count(old) == 1
        self.text = self.text.replace(old, new)

    def run(self, array, *words):
        """The exit status, and the lines of standard error."""
        (self.folder / "script.py").write_text(self.text)
        np.save(self.folder / "in.npy", array)
        (self.folder / "out.npy").unlink(missing_ok=True)
        command = [sys.executable, "-m", "tenon.compat", "script.py", "engine", "in.npy", "out.npy"]
        done = subprocess.run(
            [*command, *words],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=200,
        )
        lines = done.stderr.splitlines()
        if self.device == "cpu":
            assert "running on the CPU" in lines.pop(0)
        return done.returncode, lines

    def assert_right(self, array, *words):
        assert self.run(array, *words) == (0, [])
        (wanted,) = reference(self.model, {self.model.graph.input[0].name: array}).values()
        got = np.load(self.folder / "out.npy")
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)

    def assert_refused(self, array, *words, facts):
        """By one exception, after which nothing is said. The logger may have said it first."""
        status, lines = self.run(array, *words)
        said = [line for line in lines if not line.startswith((" ", "Traceback"))]
        assert status == 1 and not (self.folder / "out.npy").exists()
        assert len(said) <= 2 and lines[-1].startswith("pycuda._driver.LogicError"), lines
        assert all(fact in line for fact in facts for line in said), said


@pytest.fixture
def script(device, tmp_path, python_environment):
    return lambda name, model: Script(name, model, device, tmp_path, python_environment)


def embedder(width, dynamic=None):
    net = Net()
    faces = net.input(1, 3, 112, 112, name="faces", dynamic=dynamic)
    features = net.Flatten(net.Relu(net.conv(faces, 3, 4, (16, 16), strides=[16, 16])))
    return net.finish(net.MatMul(features, net.normal(196, width, scale=0.1), name="codes")).model()


def pictures(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def test_a_dynamic_batch_with_no_shape_is_refused_with_the_batch_that_was_copied(script):
    embed, faces = script("embed.py", embedder(512, {0: "batch"})), pictures(10, 3, 112, 112)
    facts = ["'faces'", "3,112,112]", "1505280 bytes", "batch of 10"]
    embed.assert_refused(faces, "512", "float32", facts=facts)
    embed.correct("stream = ", "context.set_binding_shape(0, pictures.shape)\nstream = ")
    embed.assert_right(faces, "512", "float32")


def test_a_fixed_batch_is_right_for_its_size_and_refused_for_another(script):
    embed = script("embed.py", embedder(512))
    embed.assert_right(pictures(1, 3, 112, 112), "512", "float32")
    facts = ["'faces'", "[1,3,112,112]", "150528 bytes", "301056", "batch of 2", "--free-batch"]
    embed.assert_refused(pictures(2, 3, 112, 112), "512", "float32", facts=facts)


def test_a_float16_buffer_for_a_float32_output_is_refused(script):
    embed, face = script("embed.py", embedder(7)), pictures(1, 3, 112, 112)
    facts = ["'codes'", "float32 [1,7]", "28 bytes", "has 14"]
    embed.assert_refused(face, "7", "float16", facts=facts)
    embed.assert_right(face, "7", "float32")


def test_what_is_left_to_the_exit_goes_in_silence(script):
    net = Net()
    picture = net.Unsqueeze(net.input(1, 360, 640, name="picture"), [1])
    halved = net.conv(picture, 1, 1, (3, 3), strides=[2, 2], pads=[1] * 4)
    model = net.finish(net.Squeeze(net.Sigmoid(halved), [1], name="mask")).model()
    script("segment.py", model).assert_right(pictures(1, 360, 640))


def test_a_copy_into_a_slice_a_thousand_times_too_large_is_refused(script):
    classify = script("classify.py", onnx.load(DIGITS / "digits.onnx"))
    digits = np.resize(np.load(DIGITS / "samples.npy"), (2000, 1, 8, 8))
    facts = ["40000000 bytes", "has 40000 bytes", "[1000,10000]", "1000 times"]
    classify.assert_refused(digits, facts=facts)
    classify.correct("(len(digits), output_size)", "(len(digits), output_size // BATCH)")
    classify.assert_right(digits)
