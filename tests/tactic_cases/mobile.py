"""The merged layers of networks for phones."""

from nets import Cases

from .layers import inner

CASES = Cases()
EVERY_VARIANT = ["excite_silu", "expansion_silu"]
ANY_SIZE = {0: "batch", 2: "height", 3: "width"}


def silu(net, x):
    return net.Mul(x, net.Sigmoid(x))


@CASES.case
def excite_silu(net):
    x = net.input(3, 37, 23, 19, dynamic=ANY_SIZE)
    hidden = silu(net, net.conv(net.GlobalAveragePool(x), 37, 5, (1, 1)))
    return net.Mul(x, net.Sigmoid(net.conv(hidden, 5, 37, (1, 1))))


@CASES.case
def excite_wide(net):
    x = net.input(9, 328, 3, 2)
    hidden = net.HardSwish(net.conv(net.ReduceMean(x, axes=[2, 3]), 328, 84, (1, 1), bias=False))
    return net.HardSigmoid(net.conv(hidden, 84, 328, (1, 1)), alpha=1 / 6)


@CASES.case
def excite_by_matrices(net):
    means = net.Flatten(net.GlobalAveragePool(net.input(2, 24, 301)))
    hidden = net.Relu(net.Gemm(means, net.normal(12, 24), net.normal(12), transB=1))
    return net.Sigmoid(net.MatMul(hidden, net.normal(12, 24, scale=0.3)))


@CASES.case
def expansion_silu(net):
    x = silu(net, net.conv(net.input(2, 24, 19, 22), 24, 75, (1, 1)))
    return inner(net, silu(net, net.conv(x, 75, 75, (3, 3), group=75, pads=(1, 1, 1, 1))))


@CASES.case
def expansion_halving(net):
    x = net.Clip(
        net.conv(net.input(2, 8, 37, 30, dynamic=ANY_SIZE), 8, 40, (1, 1), bias=False), 0.0, 1.5
    )
    return net.conv(x, 40, 40, (5, 5), group=40, strides=(2, 2), auto_pad="SAME_UPPER")


@CASES.case
def expansion_deep(net):
    """Some of its tiles lie wholly in the padding."""
    x = net.HardSwish(net.conv(net.input(1, 56, 6, 7), 56, 136, (1, 1)))
    return inner(net, net.conv(x, 136, 136, (5, 3), group=136, bias=False, pads=(9, 1, 2, 8)))
