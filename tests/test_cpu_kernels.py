"""The CPU's vector kernels, for each instruction set that the processor has.

These cases reach what those of tactic_cases, which were made for a GPU's tiles, do not.
"""

import numpy as np
from nets import Cases
from tactic_cases import differential
from tactic_cases.layers import image, inner

CASES = Cases()


@CASES.case
def winograd_edges(net):
    x = image(net, 21, 13, 10)
    y = net.conv(x, 21, 21, (3, 3), pads=[1] * 4)
    y = net.Relu(
        net.Add(net.conv(net.PRelu(y, net.normal(21, 1, 1)), 21, 21, (3, 3), pads=[1] * 4), x)
    )
    others = [
        net.conv(y, 21, 70, (3, 3)),
        net.conv(y, 21, 9, (3, 3), pads=[0, 3, 2, 0], bias=False),
        net.conv(y, 21, 16, (3, 3), pads=[2, 3, 2, 3], dilations=[2, 3]),
        net.conv(y, 21, 16, (3, 3), pads=[12] * 4, dilations=[12, 12]),
    ]
    return [inner(net, other) for other in others]


@CASES.case
def winograd_bands(net):
    return inner(net, net.conv(image(net, 8, 49, 50), 8, 3, (3, 3), pads=[1] * 4))


@CASES.case
def strips_of_every_height(net):
    return [
        net.Add(net.MatMul(net.input(rows, 19), net.normal(19, columns)), net.normal(columns))
        for rows in range(1, 8)
        for columns in (3, 24, 41, 64, 125)
    ]


@CASES.case
def sums_in_chunks(net):
    x = net.input(29, 530)
    deep = net.Relu(net.Add(net.MatMul(x, net.normal(530, 150, scale=0.04)), net.input(29, 150)))
    turned = net.MatMul(x, net.Transpose(net.input(70, 530)))
    patches = net.conv(net.input(1, 3, 40, 150), 3, 5, (11, 11), strides=[9, 7], pads=[5] * 4)
    return deep, turned, patches, net.conv(image(net, 300, 3, 4), 300, 5, (2, 2), pads=[3, 1, 0, 1])


@CASES.case
def outputs_across_their_rows(net):
    x = net.conv(net.input(1, 3, 23, 29), 3, 37, (1, 1))
    return net.Mul(net.conv(x, 37, 37, (1, 1)), net.input(1, 37, 23, 29)), net.Softmax(x, axis=1)


@CASES.case
def depthwise_lines(net):
    x = image(net, 19, 6, 21)
    shapes = [(3, 1, 1), (3, 2, 0), (5, 1, 2), (5, 2, 6), (7, 1, 3), (7, 2, 3), (4, 1, 9)]
    return [
        inner(net, net.conv(x, 19, 19, (taps, taps), 19, strides=[stride] * 2, pads=[pad] * 4))
        for taps, stride, pad in shapes
    ]


@CASES.case
def spelt_out_activations(net):
    x = net.Mul(net.input(7, 75), net.input(7, 1))

    def clipped(shift=3.0, high=6.0):
        return net.Clip(net.Add(x, shift), 0.0, high)

    def bell(divisor=2**0.5, addend=1.0):
        return net.Add(net.Erf(net.Div(x, divisor)), addend)

    gate = net.Sigmoid(x)
    idioms = [
        net.Mul(net.Sigmoid(x), x),
        net.Div(net.Mul(x, clipped()), 6.0),
        net.Mul(net.Mul(clipped(), 1 / 6), x),
        net.Mul(x, net.HardSigmoid(x, alpha=1 / 6)),
        net.Mul(net.Mul(x, bell()), 0.5),
        net.Mul(net.Mul(0.5, x), bell()),
        net.Add(net.Mul(x, gate), gate),
    ]
    lookalikes = [
        net.Mul(net.Mul(net.Sigmoid(x), x), 2.0),
        net.Mul(net.Sigmoid(x), net.input(7, 75)),
        net.Div(6.0, net.Mul(x, clipped(shift=40.0))),
        net.Div(net.Mul(x, clipped()), 5.0),
        net.Div(net.Mul(x, clipped(shift=2.0)), 6.0),
        net.Div(net.Mul(x, clipped(high=5.0)), 6.0),
        net.Mul(x, net.HardSigmoid(x)),
        net.Mul(net.Mul(x, bell(divisor=1.4)), 0.5),
        net.Mul(net.Mul(x, bell(addend=2.0)), 0.5),
    ]
    return idioms + lookalikes


@CASES.case
def gathers(net):
    table = net.input(9, 40)
    return (
        net.Relu(net.Gather(table, np.array([[8, 0, -1], [3, 3, -9]]))),
        net.Gather(net.input(30, 3, 200), np.array(2), axis=1),
        net.Gather(image(net, 6, 5, 4), np.array([5, 0]), axis=1),
    )


def test_every_tactic_of_every_instruction_set(tenon):
    kinds = "gemm matmul winograd window elementwise rows reduce resample move gather".split()
    sets = tenon.call("vectors").stdout.split()
    reached = differential(tenon, "cpu", "fp32", CASES, CASES) | differential(
        tenon, "cpu", "fp32", ["reductions_across_rows", "shuffles", "pads"]
    )
    assert "baseline" in sets
    assert reached.keys() == {f"{kind}-{name}" for kind in kinds for name in sets} | {"portable"}
