"""What the passes and the layout leave to run. test_operators.py checks that it is right."""

import numpy as np
import pytest
from cases.basics import IMAGE, batch_norm
from nets import Net


def steps(tenon, net, outputs):
    described = tenon.inspect(
        net.finish(outputs).save(tenon.scratch / "model.onnx"), "--device=cpu"
    )
    return ["+".join(step["operators"]) for step in described["steps"]]


@pytest.fixture
def net():
    return Net()


def test_a_batch_norm_folds_into_its_convolution(tenon, net):
    y = net.Relu(batch_norm(net, net.conv(net.input(1, 1, 6, 6), 1, 4, (3, 3), bias=False), 4))
    assert steps(tenon, net, y) == ["Conv+Relu"]


def test_a_residual_fuses_for_any_size(tenon, net):
    x = net.input(1, 3, 8, 8, dynamic=IMAGE)
    main = net.conv(x, 3, 4, (3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    y = net.Relu(net.Add(main, net.conv(x, 3, 4, (1, 1), strides=(2, 2))))
    assert steps(tenon, net, y) == ["Identity", "Conv", "Conv+Add+Relu"]


def test_an_addend_that_might_be_larger_does_not_fuse(tenon, net):
    x = net.conv(net.input(1, 1, 4, 4, dynamic={0: "n"}), 1, 2, (1, 1))
    assert steps(tenon, net, net.Add(x, net.input(1, 2, 4, 4, dynamic={0: "m"}))) == ["Conv", "Add"]


def test_an_activation_that_reads_its_input_twice_fuses(tenon, net):
    x = net.conv(net.input(1, 1, 4, 4), 1, 2, (1, 1))
    y = net.Div(net.Mul(x, net.Clip(net.Add(x, 3.0), 0.0, 6.0)), 6.0)
    assert steps(tenon, net, y) == ["Conv+Add+Clip+Mul+Div"]


def test_a_gate_is_not_recomputed_for_each_pixel(tenon, net):
    y = net.Mul(net.input(1, 2, 4, 4), net.Sigmoid(net.input(1, 2, 1, 1)))
    assert steps(tenon, net, y) == ["Sigmoid", "Mul"]


def test_shape_chains_transposes_and_reshapes_cost_no_step(tenon, net):
    x = net.conv(net.input(1, 1, 4, 4, dynamic=IMAGE), 1, 6, (1, 1))
    y = net.Transpose(x, perm=(0, 2, 3, 1))
    shape = net.Concat(net.Unsqueeze(net.Gather(net.Shape(y), 0), [0]), [-1, 6], axis=0)
    assert steps(tenon, net, net.Reshape(y, shape)) == ["Conv"]


def test_a_conv_transpose_becomes_a_convolution_for_any_size(tenon, net):
    x, weights = net.input(1, 1, 4, 4, dynamic=IMAGE), net.normal(1, 4, 4, 4)
    y = net.ConvTranspose(x, weights, net.normal(4), strides=(2, 2), pads=(1, 1, 1, 1))
    y = net.Relu(batch_norm(net, y, 4))
    assert steps(tenon, net, y) == ["Conv", "PixelShuffle+Mul+Add+Relu"]


def test_a_conv_transpose_that_would_be_mostly_zeros_stays(tenon, net):
    y = net.ConvTranspose(net.input(1, 1, 4), net.normal(1, 4, 2), strides=(9,))
    assert steps(tenon, net, y) == ["ConvTranspose"]


def test_a_huge_constant_is_left_for_run_time(tenon, net):
    table = net.Mul(np.ones((2000, 1), np.float32), np.ones(2000, np.float32))
    engine = tenon.build(net.finish(table).save(tenon.scratch / "model.onnx"), "--device=cpu")
    assert engine.stat().st_size < 20000
    assert tenon.run(engine, {}, [table], "--device=cpu")[table].sum(dtype=np.float64) == 4e6


def test_the_arena_reuses_memory(tenon, net):
    x = net.input(1, 16, 32, 32)
    for _ in range(10):
        x = net.conv(x, 16, 16, (1, 1))
    (plan,) = tenon.inspect(net.finish(x).save(tenon.scratch / "model.onnx"), "--device=cpu")[
        "plans"
    ]
    assert plan["arena_bytes"] == 2 * 16 * 32 * 32 * 4


def test_tactics_keep_to_the_workspace_limit(tenon, net, device):
    if device == "cpu":  # For Winograd's transforms, and on a GPU for the packed right operand.
        x = net.conv(net.input(1, 64, 16, 16), 64, 64, (3, 3), pads=[1] * 4)
        y = net.GlobalAveragePool(x)
    else:
        y = net.MatMul(net.input(64, 64), net.input(64, 64))
    model = net.finish(y).save(tenon.scratch / "model.onnx")

    def workspace(*flags):
        steps = tenon.inspect(model, "--device", device, *flags)["plans"][0]["steps"]
        return max(step["workspace_bytes"] for step in steps)

    assert workspace() >= 64 * 64 * 4
    assert workspace("--workspace=8KiB") == 0
