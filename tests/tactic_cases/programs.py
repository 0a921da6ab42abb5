"""Elementwise programs on their own."""

from nets import Cases

from .layers import inner

CASES = Cases()
EVERY_VARIANT = []


@CASES.case
def elementwise_layouts(net):
    x = net.conv(net.input(3, 4, 5, 7), 4, 20, (1, 1))
    gate = net.HardSigmoid(net.conv(inner(net, x), 20, 20, (1, 1)))
    y = net.Add(net.Mul(x, gate), net.normal(5, 7))
    plain = net.Max(net.input(3, 5, 16), net.input(16), net.input(3, 1, 16))
    return net.conv(y, 20, 3, (1, 1)), net.Abs(x), plain, net.Exp(net.input(1001))
