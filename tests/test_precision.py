"""What stays in float32 in an fp16 engine: by rule, and by --keep-fp32.

Without a GPU, half_cpu.c plays one, with the formats of sm_90.
"""

import json

import numpy as np
import pytest
from cases.basics import batch_norm
from cases.flow import branch
from compare import assert_close
from nets import Cases, Net, reference
from onnx import TensorProto

LOWEST = float(np.finfo(np.float32).min)


def write_half_cpu_inputs(model, arrays):
    for index, array in enumerate(arrays):
        array.tofile(f"{model}.{index}")
        np.array(array.shape, np.int64).tofile(f"{model}.{index}.shape")


def check_in_fp16(tenon, device, net, keep=(), sabotage="none"):
    """The report of `tenon check`."""
    model = net.save(tenon.scratch / "model.onnx")
    if device == "cpu":
        write_half_cpu_inputs(model, net.feeds.values())
        return json.loads(tenon.call("half_cpu", model, sabotage, *keep).stdout)
    flags = ["--device=cuda", "--precision=fp16", *(f"--keep-fp32={name}" for name in keep)]
    inputs = tenon.input_flags(net.feeds)
    return json.loads(
        tenon("check", tenon.build(model, *flags), *inputs, "--json", status=None).stdout
    )


def assert_right_in_fp16(tenon, device, net, keep=()):
    flags = ["--device", device, "--precision=fp16", *(f"--keep-fp32={name}" for name in keep)]
    got = tenon.run(net.save(tenon.scratch / "model.onnx"), net.feeds, net.outputs, *flags)
    assert_close(got, reference(net.model(), net.feeds), 1e-2)


def stored_types(report):
    """By the steps' names."""
    return {step["name"]: step["format"].split(",")[0] for step in report["steps"]}


def dense(net, x, scale=1.0, width=16, **options):
    return net.MatMul(x, net.normal(width, width, scale=scale / width**0.5), **options)


def activations(net, size):
    return dense(net, net.input(4, 16), size)


# ---- By rule. Each of these would go wrong if its tensors were stored as float16. ----

WIDE = Cases()


@WIDE.case
def layer_norm(net):
    x = activations(net, 1000)
    centred = net.Sub(x, net.ReduceMean(x, axes=[-1]))
    variance = net.ReduceMean(net.Pow(centred, 2.0), axes=[-1])
    return dense(net, net.Div(centred, net.Sqrt(net.Add(variance, 1e-5))))


@WIDE.case
def rms_norm(net):
    x = activations(net, 1000)
    scale = net.Reciprocal(net.Sqrt(net.ReduceMean(net.Mul(x, x), axes=[-1])))
    return dense(net, net.Mul(x, scale))


@WIDE.case
def norm_of_equal_features(net):
    x = net.MatMul(net.input(4, 16), np.zeros((16, 16), np.float32))
    ones = np.ones(16, np.float32)
    return dense(net, net.LayerNormalization(x, ones, ones, epsilon=1e-12))


@WIDE.case
def sum_of_squares(net):
    x = activations(net, 1000)
    return net.Div(x, net.Sqrt(net.ReduceSumSquare(net.Reshape(x, [4, 1, 16]), axes=[-1])))


@WIDE.case
def long_sum(net):
    x = net.Abs(activations(net, 10000))
    total = net.ReduceSum(x, [-1])
    return net.Div(x, total)


@WIDE.case
def dot_product(net):
    x = activations(net, 1000)
    return net.ReduceMean(net.Mul(net.Abs(x), net.Abs(dense(net, x))), axes=[-1])


@WIDE.case
def split_softmax(net):
    powers = net.Exp(net.Add(activations(net, 1), 20.0))
    return dense(net, net.Div(powers, net.ReduceSum(powers, [-1])))


def masked_softmax(net, mask):
    return dense(net, net.Softmax(net.Add(activations(net, 1), mask)))


# One row is masked altogether, which gives NaN if the lowest value becomes -inf.
VISIBLE = np.tri(4, 16, -1)
MASK = ((1 - VISIBLE) * LOWEST).astype(np.float32)
WIDE.add("constant_mask", lambda net: masked_softmax(net, MASK))
WIDE.add("given_mask", lambda net: masked_softmax(net, net.input(values=MASK)))


@WIDE.case
def computed_mask(net):
    visible = net.Cast(net.input(values=VISIBLE, dtype=np.bool_), to=TensorProto.FLOAT)
    return masked_softmax(net, net.Mul(net.Sub(1.0, visible), LOWEST))


def beside_activations(net, exact):
    """Takes off what only float32 can tell from `exact`."""
    both = net.Concat(exact, activations(net, 1), axis=1)
    return net.Sub(both, np.array([30000] + [0] * 16, np.float32))


@WIDE.case
def indices(net):
    ids = net.input(values=[[30001], [30002], [30003], [30005]], dtype=np.int64)
    return beside_activations(net, net.Cast(ids, to=TensorProto.FLOAT))


@WIDE.case
def cast_from_float16(net):
    halves = net.input(values=[[1], [2], [3], [5]], dtype=np.float16)
    return beside_activations(net, net.Mul(net.Cast(halves, to=TensorProto.FLOAT), 1999.0))


@WIDE.case
def coordinates_that_a_product_also_reads(net):
    places = net.Add(net.input(4, 1, values=[[30000], [30001], [30002], [30004]]), 1.0)
    return beside_activations(net, places), net.MatMul(places, net.normal(1, 8, scale=1e-4))


@pytest.mark.parametrize("name", WIDE)
def test_what_float16_cannot_hold_stays_in_float32(tenon, device, name):
    report = check_in_fp16(tenon, device, WIDE.net(name))
    assert report["problem"] is None
    assert max(step["error"] for step in report["steps"]) < 4e-3
    for step in report["steps"]:
        assert "Concat" not in step["operators"] or step["format"].startswith("float32")
    assert "float16" in stored_types(report).values()


@pytest.mark.gpu
@pytest.mark.parametrize("name", WIDE)
def test_large_activations_give_the_right_results(tenon, device, name):
    assert_right_in_fp16(tenon, device, WIDE.net(name))


def test_a_convolutional_network_stays_in_float16(tenon):
    net = Net()
    image = net.Div(net.Cast(net.input(1, 3, 8, 8, dtype=np.uint8), to=TensorProto.FLOAT), 255.0)
    x = net.Concat(net.conv(image, 3, 5, (1, 1)), image, axis=1)
    x = net.MaxPool(net.Mul(x, net.Sigmoid(x)), kernel_shape=(2, 2), strides=(2, 2))
    x = net.Mul(x, net.Div(net.Clip(net.Add(x, 3.0), 0.0, 6.0), 6.0))
    gate = net.HardSigmoid(net.conv(net.ReduceMean(x, axes=[2, 3]), 8, 8, (1, 1)))
    x = net.Resize(net.Mul(x, gate), "", np.array([1, 1, 2, 2], np.float32))
    x = net.GlobalAveragePool(net.Relu(batch_norm(net, x, 8)))
    steps = check_in_fp16(tenon, "cpu", net.finish(net.conv(x, 8, 2, (1, 1))))["steps"]
    assert [step["operators"] for step in steps if "float32" in step["format"]] == [["Conv"]]


# ---- By choice. Each of these overflows first in the node "first". ----

OVERFLOWING = Cases()


@OVERFLOWING.case
def a_product(net):
    x = net.conv(net.input(1, 3, 6, 6), 3, 5, (3, 3))
    x = net.Relu(net.Conv(x, net.normal(9, 5, 1, 1, scale=3e4 / 2), name="first"))
    x = net.MaxPool(net.Mul(x, 100.0), kernel_shape=(2, 2))
    return net.conv(net.Conv(x, net.normal(8, 9, 1, 1, scale=1e-7)), 8, 2, (1, 1))


@OVERFLOWING.case
def several_products(net):
    x = dense(net, activations(net, 1000), 1000, name="first")
    return dense(net, dense(net, dense(net, x), 1e-6))


@OVERFLOWING.case
def an_input(net):
    return dense(net, net.input(values=net.normal(4, 16, scale=1e6)), 1e-2, name="first")


@OVERFLOWING.case
def a_gemm_that_saving_renames(net):
    x = net.Gemm(
        activations(net, 1000), net.normal(16, 16), net.normal(16), alpha=1e3, name="first"
    )
    return dense(net, x, 1e-2)


@OVERFLOWING.case
def across_stages(net):
    x = net.Relu(dense(net, dense(net, activations(net, 1000), 1000, name="first")))
    flag = net.input(values=True, dtype=np.bool_)
    return dense(net, branch(net, flag, lambda: dense(net, net.Neg(x)), lambda: x), 1e-2)


@OVERFLOWING.case
def a_right_operand(net):
    large = net.input(values=net.normal(16, 16, scale=1e6))
    return dense(net, net.MatMul(activations(net, 1e-3), large, name="first"))


# Only a GPU's kernels round the right operand.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.gpu] * (name == "a_right_operand"))
        for name in OVERFLOWING
    ],
)
def test_following_the_advice_ends_an_overflow(tenon, device, name):
    net = OVERFLOWING.net(name)
    report = check_in_fp16(tenon, device, net)
    assert report["problem"] == "overflow" and report["keep_fp32"][0] == "first"
    assert check_in_fp16(tenon, device, net, report["keep_fp32"])["problem"] is None
    assert_right_in_fp16(tenon, device, net, report["keep_fp32"])


def test_a_kept_result_is_carried_as_far_as_the_next_product(tenon, device):
    net = Net()
    x = net.conv(net.input(1, 3, 6, 6), 3, 8, (1, 1), name="before")
    x = net.conv(net.conv(x, 8, 8, (1, 1), name="far"), 8, 8, (1, 1), name="kept")
    x = net.conv(net.MaxPool(x, kernel_shape=(2, 2), name="pool"), 8, 8, (1, 1), name="next")
    report = check_in_fp16(tenon, device, net.finish(net.conv(x, 8, 8, (1, 1))), ["kept"])
    types = stored_types(report)
    assert [types[name] for name in ("far", "kept", "pool")] == ["float32"] * 3
    assert [types[name] for name in ("before", "next")] == ["float16"] * 2
    (kept,) = (step for step in report["steps"] if step["name"] == "kept")
    assert kept["own_error"] < 1e-5


def test_products_of_mixed_types_compile(tenon, nvrtc):
    model = OVERFLOWING.net("several_products").save(tenon.scratch / "model.onnx")
    flags = ["--device=cpu", "--precision=fp16", "--target=sm_90", "--keep-fp32=first"]
    assert tenon.inspect(model, *flags)["tunings"][0]["kernels"]


def folded_norm():
    net = Net()
    x = net.conv(net.input(1, 3, 6, 6), 3, 8, (1, 1), name="conv")
    ones = np.ones(8, np.float32)
    x = net.BatchNormalization(x, ones, ones, ones, ones, name="norm", outputs=1)[0]
    return net.finish(net.conv(x, 8, 8, (1, 1)))


def test_a_node_that_is_folded_away_keeps_the_one_that_takes_it_in(tenon):
    assert stored_types(check_in_fp16(tenon, "cpu", folded_norm(), ["norm"]))["conv"] == "float32"
    engine = tenon.build(tenon.scratch / "model.onnx", "--device=cpu", "--keep-fp32=norm")
    assert tenon.inspect(engine, "--device=cpu")["keep_fp32"] == ["norm", "conv"]
    assert "float32   norm\n" in tenon("inspect", engine, "--device=cpu").stdout


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("nrom", "no node 'nrom'|nearest is 'norm'"),
        ("norm_0", "is a tensor|node 'norm'"),
        ("", "no node ''"),
    ],
)
def test_an_unknown_node_is_refused(tenon, name, facts):
    model = folded_norm().save(tenon.scratch / "model.onnx")
    message = tenon.refusal("inspect", model, "--device=cpu", "--keep-fp32", name)
    assert all(fact in message for fact in facts.split("|")), message


def test_python_keeps_nodes():
    import tenon

    model = folded_norm().model()
    assert tenon.build(model, keep_fp32=["conv"], device="cpu").describe()["keep_fp32"] == ["conv"]
    with pytest.raises(tenon.Error, match="nearest is 'conv'"):
        tenon.build(model, keep_fp32=["cnov"], device="cpu")
    with pytest.raises(TypeError, match="a list of names"):
        tenon.build(model, keep_fp32="conv", device="cpu")
