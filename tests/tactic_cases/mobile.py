"""The merged layers of networks for phones."""

from nets import Cases

CASES = Cases()
EVERY_VARIANT = ["excite_silu"]


def silu(net, x):
    return net.Mul(x, net.Sigmoid(x))


@CASES.case
def excite_silu(net):
    x = net.input(3, 37, 23, 19)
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
