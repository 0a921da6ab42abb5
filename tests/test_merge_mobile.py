"""Which layers become a SqueezeExcite or an ExpandedDepthwise."""

import numpy as np
import pytest
from merged import checked_steps, operators
from nets import Net
from tactic_cases.mobile import silu


def image(net, channels=8, height=8):
    return net.input(2, channels, height, 5)


def gate(net, hidden=silu, last=None, means=None, units=3, outputs=8, **attributes):
    means = means or net.GlobalAveragePool(image(net))
    x = hidden(net, net.conv(means, 8, units, (1, 1), name="first", **attributes))
    return (last or net.Sigmoid)(net.conv(x, units, outputs, (1, 1), name="second"), name="last")


def gate_by_matrices(net, bias_shape=(3,)):
    means = net.ReduceMean(image(net), axes=[-1, 2], keepdims=0)
    x = net.Relu(net.Add(net.normal(*bias_shape), net.MatMul(means, net.normal(8, 3))))
    return net.HardSigmoid(net.Gemm(x, net.normal(8, 3), net.normal(8), transB=1))


def shared_means(net):
    means = net.GlobalAveragePool(image(net))
    return gate(net, means=means), means


def block(net, activation=silu, channels=8, outputs=20, taps=(3, 3), first=None, **attributes):
    x = net.conv(image(net, channels), channels, outputs, (1, 1), name="first", **(first or {}))
    x = activation(net, x)
    return net.conv(x, outputs, outputs, taps, group=outputs, name="second", **attributes)


def shared_factor(net):
    factors = []

    def activation(net, x):
        factors.append(net.Sigmoid(x))
        return net.Mul(factors[0], x)

    return block(net, activation), factors[0]


ACTIVATIONS = {
    "relu": lambda net, x: net.Relu(x),
    "clip": lambda net, x: net.Clip(x, -0.25, 0.5),
    "clip_above": lambda net, x: net.Clip(x, "", 0.5),
    "sigmoid": lambda net, x: net.Sigmoid(x),
    "silu": silu,
    "hard_swish": lambda net, x: net.HardSwish(x),
    "times_hard_sigmoid": lambda net, x: net.Mul(net.HardSigmoid(x, alpha=0.7, beta=0.3), x),
}

MERGED = {
    **{name: lambda net, f=f: block(net, f) for name, f in ACTIVATIONS.items()},
    "same_padding": lambda net: block(net, taps=(5, 4), strides=(2, 1), auto_pad="SAME_LOWER"),
    "no_biases": lambda net: block(net, first={"bias": False}, bias=False, pads=(1, 2, 0, 1)),
    "gate": gate,
    "hard_gate": lambda net: gate(net, ACTIVATIONS["hard_swish"], net.HardSigmoid, bias=False),
    "gate_by_matrices": gate_by_matrices,
    "reshaped_means": lambda net: gate(
        net, means=net.Unsqueeze(net.Flatten(net.GlobalAveragePool(image(net))), np.array([2, 3]))
    ),
}

LEFT_ALONE = {
    "other_activation": lambda net: block(net, lambda net, x: net.Tanh(x)),
    "other_factor": lambda net: block(net, lambda net, x: net.Mul(x, net.Sigmoid(net.Neg(x)))),
    "shared_factor": shared_factor,
    "odd_channels": lambda net: block(net, channels=12),
    "many_channels": lambda net: block(net, channels=104, outputs=104),
    "narrowing": lambda net: block(net, channels=24),
    "strided_expansion": lambda net: block(net, first={"strides": (2, 2)}),
    "few_pixels": lambda net: net.conv(
        net.Relu(net.conv(image(net, height=7), 8, 8, (1, 1))), 8, 8, (3, 3), group=8
    ),
    "dilated": lambda net: block(net, dilations=(2, 1)),
    "shared_means": shared_means,
    "maxima": lambda net: gate(net, means=net.GlobalMaxPool(image(net))),
    "means_of_rows": lambda net: gate(net, means=net.ReduceMean(image(net), axes=[3])),
    "padded_means": lambda net: gate(net, pads=(1, 0, 0, 0)),
    "other_outputs": lambda net: gate(net, outputs=5),
    "many_units": lambda net: gate(net, units=513),
    "one_bias": lambda net: gate_by_matrices(net, (1,)),
}


def merges(tenon, build, keep=()):
    net = Net()
    names = operators(checked_steps(tenon, net.finish(build(net)), keep))
    return "SqueezeExcite" in names or "ExpandedDepthwise" in names


@pytest.mark.parametrize("name", MERGED)
def test_merged(tenon, name):
    assert merges(tenon, MERGED[name])


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_left_alone(tenon, name):
    assert not merges(tenon, LEFT_ALONE[name])


@pytest.mark.parametrize("kept", ["first", "second"])
@pytest.mark.parametrize("build", [gate, block])
def test_a_layer_in_float32_is_left_alone(tenon, build, kept):
    assert not merges(tenon, build, [kept])
