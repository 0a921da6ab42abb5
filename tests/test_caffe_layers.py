"""Each type of Caffe layer: as built, as saved and loaded, and as exported."""

import pickle
import re

import numpy as np
import onnx
import pytest
from caffe_cases import BY_DEFINITION, BY_OPENCV, net_of
from caffe_cases.networks import ssd
from caffe_nets import CaffeNet, opencv
from compare import assert_close
from conftest import ROOT
from nets import Net, reference

import tenon


def build(net, **options):
    prototxt, weights = net.files()
    return tenon.build(prototxt, weights=weights, **{"device": "cpu", "threads": 1} | options)


def check(net, want, tmp_path):
    engine = build(net, outputs=list(want))
    got = engine.run(net.feeds)
    assert_close(got, want, 1e-5)
    assert_close(pickle.loads(pickle.dumps(engine)).run(net.feeds), got, 0)
    engine.export(tmp_path / "net.onnx")
    onnx.checker.check_model(tmp_path / "net.onnx")
    assert_close(reference(tmp_path / "net.onnx", net.feeds), want, 1e-5)


@pytest.mark.parametrize("name", BY_OPENCV)
def test_against_opencv(name, tmp_path):
    net, output = net_of(name)
    check(net, opencv(*net.files(), net.feeds, [output]), tmp_path)


@pytest.mark.parametrize("name", BY_DEFINITION)
def test_against_the_definition(name, tmp_path):
    net, want = net_of(name)
    check(net, {top: np.asarray(values, np.float32) for top, values in want.items()}, tmp_path)


def detections_by_opencv(net, output):
    """It pads its rows with zeros, and does not order them by label as Caffe does."""
    rows = opencv(*net.files(), net.feeds, [output])[output][0, 0]
    rows = sorted(rows[rows[:, 2] > 0], key=lambda row: (row[1], -row[2]))
    return {output: np.array([[rows]])}


@pytest.mark.parametrize("param", [{}, {"code_type": "CORNER", "keep_top_k": 500}, {"clip": True}])
def test_ssd(param, tmp_path):
    net = CaffeNet()
    output = ssd(net, **param)
    want = detections_by_opencv(net, output)
    assert want[output].shape[2] >= 25
    check(net, want, tmp_path)


@pytest.mark.parametrize("name", ["fcn", "resnet", "senet", "spp", "interp_zoom", "ssd"])
def test_sizes_other_than_those_declared(name):
    net = CaffeNet()
    (BY_OPENCV | BY_DEFINITION | {"ssd": ssd})[name](net)
    feeds = {"x0": net.normal(3, net.feeds["x0"].shape[1], 37, 50)}
    fixed = {"x0": feeds["x0"].shape}
    want = build(net, min_shapes=fixed, max_shapes=fixed).run(feeds)
    assert_close(build(net).run(feeds), want, 1e-5)


def test_every_type_has_a_case_and_is_documented():
    sources = "".join(path.read_text() for path in ROOT.glob("src/formats/caffe/layers/*.c"))
    types = set(re.findall(r'^    \{"(\w+)", ', sources, re.M))
    assert types == set().union(*(net_of(name)[0].types for name in BY_OPENCV | BY_DEFINITION))
    assert types <= set(re.findall(r"`(\w+)`", (ROOT / "docs/caffe.md").read_text()))


def onnx_resnet():
    """The case "resnet", as PyTorch would export it."""

    def conv(x, channels, outputs, taps, stride=1):
        window = {"pads": [taps // 2] * 4, "strides": [stride] * 2}
        x = net.conv(x, channels, outputs, (taps, taps), bias=False, **window)
        return net.BatchNormalization(x, *1 + net.normal(4, outputs) ** 2)

    net = Net()
    x = net.Relu(conv(net.input(2, 3, 64, 64), 3, 64, 7, 2))
    x = net.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = net.Relu(net.Add(x, conv(net.Relu(conv(x, 64, 64, 3)), 64, 64, 3)))
    y = conv(net.Relu(conv(x, 64, 128, 3, 2)), 128, 128, 3)
    x = net.Flatten(net.GlobalAveragePool(net.Relu(net.Add(conv(x, 64, 128, 1, 2), y))))
    return net.finish(net.Gemm(x, net.normal(10, 128), net.normal(10), transB=1))


@pytest.mark.parametrize("device_name", ["cpu", "cuda"])
def test_a_resnet_has_the_steps_of_its_onnx_twin(tenon, stand_in, device_name):
    def steps(*words):
        flags = "--precision=fp16", f"--device={device_name}"
        found = tenon.inspect(*words, *flags, env=stand_in())["steps"]
        return [(step["operators"], step["format"]) for step in found]

    paths = tenon.scratch / "net.prototxt", tenon.scratch / "net.caffemodel"
    for path, contents in zip(paths, net_of("resnet")[0].files(), strict=True):
        path.write_bytes(contents)
    twin = onnx_resnet().save(tenon.scratch / "twin.onnx")
    assert steps(paths[0], "--weights", paths[1]) == steps(twin)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "precision", "tolerance"),
    [
        *((name, "fp16", 1e-2) for name in ("alexnet", "resnet", "senet", "fcn", "unpool")),
        *((name, "fp32", 1e-4) for name in ("ssd", "no_detections", "spp", "lstm", "maxima")),
    ],
)
def test_on_a_gpu(device, name, precision, tolerance):
    net = CaffeNet()
    (BY_OPENCV | BY_DEFINITION | {"ssd": ssd})[name](net)
    got = build(net, device=device, precision=precision).run(net.feeds)
    assert_close(got, build(net).run(net.feeds), tolerance)
