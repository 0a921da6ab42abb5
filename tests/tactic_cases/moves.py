"""Resizes, pixel shuffles, and the operators that only move elements."""

import numpy as np
from nets import Cases

from .layers import image, inner

CASES = Cases()
EVERY_VARIANT = []


def resize(net, x, sizes, mode, coordinates="half_pixel", **attributes):
    return net.Resize(
        x, "", "", sizes, mode=mode, coordinate_transformation_mode=coordinates, **attributes
    )


@CASES.case
def resizes(net):
    x = image(net, 21, 5, 7)
    doubled = resize(net, x, [2, 21, 10, 14], "nearest", "asymmetric", nearest_mode="floor")
    return (
        inner(net, net.Add(doubled, image(net, 21, 10, 14))),
        inner(net, resize(net, inner(net, x), [2, 21, 3, 4], "linear")),
        resize(net, x, [2, 21, 19, 23], "linear"),
        resize(net, x, [2, 21, 5, 4], "linear", "align_corners"),
        resize(net, net.input(2, 3, 9, 8), [2, 3, 4, 17], "nearest", "pytorch_half_pixel"),
        resize(net, net.input(2, 4, 3, 16), [2, 9, 5, 16], "linear"),
    )


def spread(net, x, channels, outputs, taps, group=1, **attributes):
    weights = net.normal(channels, outputs // group, *taps, scale=0.2)
    return net.ConvTranspose(x, weights, net.normal(outputs), group=group, **attributes)


@CASES.case
def shuffles(net):
    x = image(net, 12, 5, 3)
    return (
        inner(net, net.Relu(spread(net, x, 12, 16, (4, 4), strides=(2, 2), pads=(1, 1, 1, 1)))),
        spread(net, x, 12, 10, (3, 2), 2, strides=(2, 3), output_padding=(1, 2)),
        spread(net, image(net, 4, 11), 4, 8, (7,), strides=(3,), pads=(4, 2)),
        net.DepthToSpace(x, blocksize=2, mode="CRD"),
    )


@CASES.case
def joins_and_cuts(net):
    x, y = image(net, 24, 5, 7), image(net, 13, 5, 7)
    rows = [net.Reshape(net.Abs(x), [2, 24, -1]), net.input(2, 24, 16)]
    return (
        inner(net, net.Concat(x, y, net.input(2, 9, 5, 7), axis=1)),
        net.Concat(x, y, axis=1),
        net.Concat(*rows, axis=2),
        net.Reshape(y, [2, 13, 35]),
        net.Transpose(net.input(3, 40, 17), perm=(2, 0, 1)),
        net.Slice(x, [20, 1], [2, 7], [1, 3], [-3, 2]),
        net.Sigmoid(net.Slice(x, [8], [21], [1])),
        net.Sigmoid(net.Slice(net.input(3, 70), [-1], [0], [1], [-2])),
        net.Expand(net.input(3, 1, 16), [2, 3, 5, 16]),
    )


@CASES.case
def pads(net):
    x, round_it = image(net, 16, 5, 7), [0, 0, 2, 1, 0, 0, 1, 3]
    return (
        *(inner(net, net.Pad(x, round_it, mode=mode)) for mode in ("reflect", "edge")),
        net.Pad(x, [1, 0, -1, 2, 0, 3, 2, -2], np.float32(0.5)),
        net.Pad(net.input(3, 37), [0, 5, 1, 9]),
    )
