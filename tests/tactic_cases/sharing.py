"""Tensors that share memory: stretches of one block's rows, and results that replace an operand."""

import numpy as np
from nets import Cases

from .layers import inner

CASES = Cases()
EVERY_VARIANT = []
SAME = {"pads": (1, 1, 1, 1)}


def pointwise(net, x, channels, outputs):
    return net.conv(x, channels, outputs, (1, 1))


def image(net, channels, *sizes):
    return pointwise(net, net.input(2, 8, *sizes), 8, channels)


def split_block(net, width):
    """YOLO's C2f."""
    parts = net.Split(image(net, 2 * width, 9, 7), axis=1, outputs=2)
    for _ in range(2):
        y = net.Relu(net.conv(parts[-1], width, width, (3, 3), **SAME))
        parts.append(net.Add(parts[-1], net.conv(y, width, width, (3, 3), **SAME)))
    return pointwise(net, net.Concat(*parts, axis=1), 4 * width, 8)


CASES.add("split_block_narrow", lambda net: split_block(net, 24))
CASES.add("split_block_wide", lambda net: split_block(net, 64))


@CASES.case
def stacked_pools(net):
    parts = [image(net, 40, 6, 5)]
    for _ in range(3):
        parts.append(net.MaxPool(parts[-1], kernel_shape=(5, 5), pads=(2, 2, 2, 2)))
    return pointwise(net, net.Concat(*parts, axis=1), 160, 8)


@CASES.case
def parallel_branches(net):
    x = image(net, 16, 6, 10)
    small = net.MaxPool(x, kernel_shape=(2, 2), strides=(2, 2))
    parts = [
        x,
        net.conv(x, 16, 16, (3, 3), group=16, **SAME),
        net.conv(x, 16, 32, (3, 3), group=2, **SAME),
        net.AveragePool(x, kernel_shape=(3, 3), **SAME),
        net.Resize(small, "", np.float32([1, 1, 2, 2]), mode="linear"),
        net.ConvTranspose(small, net.normal(16, 8, 2, 2, scale=0.25), strides=(2, 2)),
        net.Mul(x, net.Sigmoid(pointwise(net, inner(net, x), 16, 16))),
        net.Softmax(x, axis=1),
    ]
    return pointwise(net, net.Concat(*parts, axis=1), 136, 8)


@CASES.case
def dense_block(net):
    """Each layer reads all before it, which in the end are more than one kernel can join."""
    parts = [image(net, 16, 4, 3)]
    for index in range(10):
        parts.append(pointwise(net, net.Relu(net.Concat(*parts, axis=1)), 16 + 8 * index, 8))
    return pointwise(net, net.Concat(*parts, axis=1), 96, 8)


@CASES.case
def parts_that_must_be_copied(net):
    given = net.input(2, 8, 3, 5)
    first, second = net.Split(image(net, 32, 3, 5), axis=1, outputs=2)
    y = pointwise(net, second, 16, 8)
    return pointwise(net, net.Concat(first, y, given, y, second, axis=1), 56, 8)


@CASES.case
def shared_with_the_caller(net):
    x = net.input(5, 48)
    left, right = net.Slice(x, [0], [16], [1]), net.Slice(x, [16], [48], [1])
    y = net.MatMul(net.Tanh(right), net.normal(32, 24, scale=0.2))
    rest = net.LayerNormalization(left, *net.normal(2, 16))
    return net.Concat(y, rest, net.Sigmoid(net.Slice(y, [8], [24], [1])), axis=1)


@CASES.case
def detection_head(net):
    levels = []
    for size in (6, 3):
        x = image(net, 16, size, 4)
        both = net.Concat(pointwise(net, x, 16, 16), pointwise(net, x, 16, 8), axis=1)
        levels.append(net.Reshape(both, [0, 24, -1]))
    boxes, scores = net.Split(net.Concat(*levels, axis=2), [16, 8], axis=1, outputs=2)
    boxes = net.ReduceMax(net.Softmax(net.Reshape(boxes, [0, 4, 4, -1]), axis=2), axes=[2])
    return net.Concat(net.Squeeze(boxes, [2]), net.Sigmoid(scores), axis=1)


@CASES.case
def flattened_image(net):
    x = image(net, 16, 3, 5)
    return net.MatMul(net.Flatten(x), net.normal(240, 8, scale=0.06)), pointwise(net, x, 16, 8)


@CASES.case
def residuals_in_place(net):
    x = image(net, 64, 5, 9)
    for _ in range(3):
        x = net.Relu(net.Add(x, pointwise(net, pointwise(net, x, 64, 16), 16, 64)))
    x = net.Add(x, pointwise(net, x, 64, 64))
    return pointwise(net, net.Add(x, net.Transpose(inner(net, x), perm=(0, 1, 3, 2))), 64, 8)
