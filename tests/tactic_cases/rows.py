"""Softmax, norms and reductions."""

import numpy as np
from nets import Cases

from .layers import image

CASES = Cases()
EVERY_VARIANT = ["narrow_norm"]


def layer_norm(net, x, length):
    return net.LayerNormalization(x, net.normal(length), net.normal(length))


def split_norm(net, x, axis, centres):
    """As exporters wrote it before opset 17."""
    if centres:
        x = net.Sub(x, net.ReduceMean(x, axes=[axis]))
    deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(x, 2.0), axes=[axis]), 1e-3))
    return net.Div(x, deviation) if centres else net.Mul(x, net.Div(1.0, deviation))


def group_norm(net, x, channels, groups):
    """As PyTorch exports it."""
    ones, zeros = np.ones(groups, np.float32), np.zeros(groups, np.float32)
    y = net.InstanceNormalization(net.Reshape(x, [0, groups, -1]), ones, zeros)
    y = net.Mul(net.Reshape(y, net.Shape(x)), net.normal(channels, 1, 1))
    return net.Add(y, net.normal(channels, 1, 1))


@CASES.case
def row_norm(net):
    """A block of ConvNeXt."""
    x = image(net, 44, 5, 7)
    y = layer_norm(net, net.Transpose(x, perm=(0, 2, 3, 1)), 44)
    y = net.Transpose(net.MatMul(y, net.normal(44, 44, scale=0.2)), perm=(0, 3, 1, 2))
    return net.conv(net.Add(net.Mul(net.normal(44, 1, 1), y), x), 44, 2, (1, 1))


@CASES.case
def narrow_norm(net):
    return layer_norm(net, net.input(5, 72), 72)


@CASES.case
def many_norms(net):
    """More rows than a GPU takes at once, in float16."""
    y = layer_norm(net, net.MatMul(net.input(4500, 4), net.normal(4, 528)), 528)
    return net.MatMul(y, net.normal(528, 1))


@CASES.case
def row_norms(net):
    planes = net.Add(split_norm(net, net.input(2, 600, 3, 7), 1, True), net.normal(600, 1, 1))
    return (
        *(layer_norm(net, net.input(37, length), length) for length in (96, 1001, 4104)),
        net.Mul(split_norm(net, net.input(3, 5, 40), -1, False), net.normal(40)),
        planes,
    )


@CASES.case
def image_norms(net):
    return (
        net.InstanceNormalization(image(net, 19, 41, 37), net.normal(19), net.normal(19)),
        net.conv(net.Relu(group_norm(net, image(net, 40, 13, 9), 40, 4)), 40, 2, (1, 1)),
        group_norm(net, net.input(3, 6, 35, 31), 6, 2),
    )


@CASES.case
def softmaxes(net):
    bins = net.Softmax(net.Transpose(net.input(2, 4, 16, 45), perm=(0, 2, 1, 3)), axis=1)
    return (
        net.conv(bins, 16, 1, (1, 1)),
        net.Softmax(image(net, 21, 9, 5), axis=1),
        net.Softmax(net.input(3, 9000)),
        net.LogSoftmax(net.input(300, 5)),
    )


@CASES.case
def reductions_along_rows(net):
    return (
        net.Relu(net.ReduceSum(net.input(3, 20008), [1])),
        net.ReduceMin(net.input(5, 7, 33), axes=[-1], keepdims=0),
        net.ReduceL2(net.input(2, 3, 9, 8), axes=[2, 3]),
        net.GlobalMaxPool(net.input(2, 3, 71, 67)),
        net.ReduceL1(image(net, 21, 4, 3), axes=[1]),
    )


@CASES.case
def reductions_across_rows(net):
    return (
        net.MeanVarianceNormalization(image(net, 19, 41, 37)),
        net.ReduceMax(net.input(3, 300, 13), axes=[1], keepdims=0),
        net.ReduceSumSquare(net.input(70, 2, 16), axes=[0]),
    )
