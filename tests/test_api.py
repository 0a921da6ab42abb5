"""Runs the C tests, and writes the models that they use."""

import numpy as np
import python_models
from conftest import ROOT
from nets import Cases

MODELS = Cases()


@MODELS.case
def affine(net):
    x = net.input(1, 4, name="x", dynamic={0: "rows"})
    return net.Add(net.Mul(x, 2.0), np.ones(4, np.float32), name="y")


@MODELS.case
def relayed(net):
    x = net.Mul(net.input(1, 4, name="x", dynamic={0: "rows"}), 2.0)
    return net.Add(net.Relay(x, domain="test", name="relay"), np.ones(4, np.float32), name="y")


@MODELS.case
def fixed(net):
    return net.Relu(net.input(12, 4))


@MODELS.case
def pair(net):
    left, right = (net.input(1, 2, name=name, dynamic={0: "n"}) for name in ("left", "right"))
    return net.Add(left, right, name="sum")


@MODELS.case
def lookup(net):
    return net.Gather(
        np.arange(6, dtype=np.float32).reshape(3, 2), net.input(2, dtype=np.int64), name="rows"
    )


@MODELS.case
def embedder(net):
    x = net.Tanh(net.Mul(net.input(1, 3, 8, 8, name="face", dynamic={0: "batch"}), 0.01))
    features = net.Flatten(net.GlobalAveragePool(net.Relu(net.conv(x, 3, 64, (3, 3)))))
    return net.MatMul(features, net.normal(64, 512), name="embedding")


@MODELS.case
def positives(net):
    x = net.input(1, name="x", dynamic={0: "n"})
    return net.Compress(x, net.Greater(x, 0.0), name="kept"), net.Neg(x, name="negated")


@MODELS.case
def skip(net):
    return python_models.add_skip(net)


@MODELS.case
def quotient(net):
    return net.Div(np.int64(12), net.input(2, dtype=np.int64), name="share")


def assert_all_pass(tenon, home, kinds, **options):
    for name in MODELS:
        MODELS.net(name).save(tenon.scratch / name)
    passed = tenon.call("api_tests", home, tenon.scratch, **options).stdout.split()
    files = (ROOT / "tests" / "api").glob("*.c")
    sources = "".join(f.read_text() for f in files if not (tenon.is_windows and f.stem == "fork"))
    assert len(passed) == sum(sources.count(f"\n{kind}(") for kind in kinds)


def test_c_api(tenon, device):
    on_gpu = ["GPU_TEST", "DRIVER_TEST"] if device == "cuda" else []
    assert_all_pass(tenon, device, ["TEST", "ANYWHERE_TEST", *on_gpu])


def test_c_api_on_the_stand_in(tenon, stand_in):
    kinds = ["ANYWHERE_TEST", "DRIVER_TEST", "STAND_IN_TEST"]
    assert_all_pass(tenon, "stand-in", kinds, env=stand_in())


def test_internals(tenon):
    assert tenon.call("internals").stdout == "all hold\n"


def test_the_example_reads_its_seven(tenon, device):
    engine = tenon.build(ROOT / "examples" / "digits" / "digits.onnx", "--device", device)
    assert tenon.call("classify", engine).stdout.startswith("7, with a score of")
