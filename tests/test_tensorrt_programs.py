"""Whole programs for each generation of TensorRT's API, under the runner."""

import subprocess
import sys

import numpy as np
import pytest
from caffe_nets import CaffeNet, blob
from conftest import ROOT
from nets import Net, reference


@pytest.fixture
def run(device, python_environment, tmp_path):
    """Gives what a program prints. Nothing but the choice of the CPU may be on standard error."""

    def run(program, *words):
        path = ROOT / "tests" / "tensorrt_programs" / f"{program}.py"
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
        done = subprocess.run(
            [sys.executable, "-m", "tenon.compat", path, *words],
            env=python_environment | hidden,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("\n") == done.stderr.count("on the CPU") == len(hidden), (
            done.stderr
        )
        return done.stdout

    return run


@pytest.fixture
def features(tmp_path):
    """Writes one classifier in both formats, with images and its answers. Gives its inner layer."""
    net, caffe = Net(), CaffeNet()
    kernel, bias, slopes = net.normal(4, 3, 3, 3, scale=0.2), net.normal(4), net.normal(4)
    dense = net.normal(10, 144, scale=0.1)
    x = net.Conv(net.input(6, 3, 8, 8, dynamic={0: "batch"}), kernel, bias)
    inner = net.PRelu(x, slopes.reshape(4, 1, 1))
    net.outputs = [net.Softmax(net.Gemm(net.Flatten(inner), dense, transB=1)), inner]
    answers, features = reference(net.model(), net.feeds).values()
    net.outputs.pop()
    net.save(tmp_path / "net.onnx")

    x = caffe.Convolution(caffe.input(1, 3, 8, 8), kernel, bias, num_output=4, kernel_size=3)
    x = caffe.InnerProduct(
        caffe.PReLU(x, slopes, in_place=True), dense, num_output=10, bias_term=False
    )
    caffe.lines.append(f'layer {{ name: "prob" type: "Softmax" bottom: "{x}" top: "prob" }}')
    for suffix, contents in zip(("prototxt", "caffemodel"), caffe.files(), strict=True):
        (tmp_path / f"net.{suffix}").write_bytes(contents)

    (images,) = net.feeds.values()
    (tmp_path / "mean.binaryproto").write_bytes(blob(images[:1]))
    np.save(tmp_path / "images.npy", images)
    np.save(tmp_path / "expected.npy", answers)
    return features


@pytest.mark.parametrize("generation", ["version4", "implicit_batch", "bindings", "names"])
def test_a_program_of_each_generation_is_right(run, features, generation):
    assert run(generation) == "right\n"


# The PReLU works in place, so its result goes by its own name and by the convolution's.
def test_a_prelu_engine_gives_the_same_bits_fresh_loaded_and_in_a_new_process(
    run, features, tmp_path
):
    assert not run("prelu_plugin", "prelu2", "build")
    fresh, loaded = (np.load(tmp_path / name) for name in ("fresh.npy", "loaded.npy"))
    (tmp_path / "loaded.npy").unlink()
    assert not run("prelu_plugin", "prelu2")
    assert fresh.tobytes() == loaded.tobytes() == np.load(tmp_path / "loaded.npy").tobytes()
    np.testing.assert_allclose(fresh, features[0].ravel(), atol=1e-2)
