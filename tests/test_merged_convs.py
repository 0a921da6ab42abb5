"""Which neighbours a convolution takes in."""

import numpy as np
import pytest
from merged import checked_steps, operators
from nets import Net
from tactic_cases import neighbours

WIDE = 8


def image(net):
    return net.Relu(net.conv(net.input(2, WIDE, 6, 5), WIDE, WIDE, (1, 1)))


def conv(net, x, taps=1, **attributes):
    return net.conv(x, WIDE, WIDE, (taps, taps), **{"pads": [taps // 2] * 4, **attributes})


def gated(net, function="Sigmoid", shape=(2, WIDE, 1, 1), **attributes):
    gate = getattr(net, function)(net.input(*shape))
    return conv(net, net.Mul(image(net), gate), **attributes)


def silu_of_a_vector(net):
    x = conv(net, net.input(2, WIDE, 1, 1))
    return conv(net, net.Mul(x, net.Sigmoid(x)))


def normalised(net, scale=1.0, is_shared=True, function="Identity", **attributes):
    x = image(net)
    y = net.Add(net.Mul(x, net.normal(WIDE, 1, 1, scale=scale)), net.normal(WIDE, 1, 1))
    y = conv(net, getattr(net, function)(y), **attributes)
    return (y, conv(net, x)) if is_shared else y


def projected(net, taps=1, is_shared=False, **attributes):
    x = image(net)
    shortcut = conv(net, x, taps, strides=(2, 2), **attributes)
    y = net.Add(conv(net, x, 3, strides=(2, 2), bias=False), shortcut)
    return (y, shortcut) if is_shared else y


PATTERNS = {
    "gate": (gated, "GatedConv"),
    "unbounded_gate": (lambda net: gated(net, "Exp"), None),
    "gate_of_pixels": (lambda net: gated(net, shape=(2, 1, 6, 5)), None),
    "gate_of_all_images": (lambda net: gated(net, shape=(1, WIDE, 1, 1)), None),
    "silu_of_a_vector": (silu_of_a_vector, None),
    "gate_before_a_window": (lambda net: gated(net, taps=3), None),
    "gate_before_a_stride": (lambda net: gated(net, strides=(1, 2)), None),
    "norm": (lambda net: normalised(net, taps=3), "AffineConv"),
    "norm_that_is_an_epilogue": (lambda net: normalised(net, is_shared=False), None),
    "norm_of_small_scales": (lambda net: normalised(net, 1e-3), None),
    "norm_of_large_scales": (lambda net: normalised(net, 4e2), None),
    "norm_before_many_taps": (lambda net: normalised(net, taps=5), None),
    "norm_before_groups": (lambda net: normalised(net, group=2), None),
    "norm_and_relu": (lambda net: normalised(net, function="Relu"), "RectifiedConv"),
    "norm_and_relu_before_a_window": (lambda net: normalised(net, function="Relu", taps=3), None),
    "norm_and_tanh": (lambda net: normalised(net, function="Tanh"), None),
    "projection": (projected, "ShortcutConv"),
    "two_windows": (lambda net: projected(net, 3), None),
    "shared_projection": (lambda net: projected(net, is_shared=True), None),
    "grouped_projection": (lambda net: projected(net, group=2), None),
}


def merged(steps):
    names = {step["operators"][0] for step in steps}
    return names & {"GatedConv", "AffineConv", "RectifiedConv", "ShortcutConv"}


@pytest.mark.parametrize("name", PATTERNS)
def test_patterns(tenon, name):
    build, want = PATTERNS[name]
    net = Net()
    assert merged(checked_steps(tenon, net.finish(build(net)))) == {want} - {None}


@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("gated_small", "GatedConv"),
        ("projection_of_a_line", "ShortcutConv"),
        ("rectified_small", "RectifiedConv"),
        ("normalised_small", "AffineConv"),
    ],
)
def test_the_tactics_cases_are_merged(tenon, name, want):
    assert merged(checked_steps(tenon, neighbours.CASES.net(name))) == {want}


@pytest.mark.parametrize("build", [gated, normalised, projected])
def test_a_kept_convolution_is_not_merged(tenon, build):
    net = Net()
    net.finish(build(net, name="kept"))
    assert not merged(checked_steps(tenon, net, ["kept"]))


def test_a_residual_crosses_a_transpose(tenon):
    steps = checked_steps(tenon, neighbours.CASES.net("residual_across_a_transpose"))
    assert operators(steps).endswith("Conv+Relu MatMul+Add+Mul+Add GlobalAveragePool")


def test_a_residual_crosses_a_transpose_only_once(tenon):
    net = Net()
    x, weights = net.input(3, 4, 4), np.eye(4, dtype=np.float32)
    y = net.Add(net.Transpose(net.MatMul(x, weights), perm=(0, 2, 1)), net.MatMul(x, weights))
    assert operators(checked_steps(tenon, net.finish(y))).count("MatMul") == 2
