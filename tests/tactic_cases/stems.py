"""Convolutions of pictures, and the pools after them."""

import numpy as np
from nets import Cases

from .layers import add_conv, inner

CASES = Cases()
EVERY_VARIANT = ["stem_small"]

add_conv(CASES, "stem_thin", (24, 3, 97, 131), 13, (3, 3), strides=(2, 2), auto_pad="SAME_UPPER")
add_conv(CASES, "stem_of_patches", (2, 3, 45, 38), 96, (4, 4), strides=(4, 4))
add_conv(CASES, "stem_widest", (1, 2, 37, 40), 300, (2, 3), dilations=(31, 15), pads=(3, 0, 9, 1))


@CASES.case
def stem_small(net):
    x = net.conv(net.input(1, 1, 9, 7), 1, 40, (2, 2), strides=(2, 2))
    return inner(net, net.MaxPool(x, kernel_shape=(2, 2), strides=(2, 1)))


@CASES.case
def stem_of_several_strips(net):
    x = net.input(2, 4, 43, 263, dtype=np.float16)
    x = net.conv(x, 4, 70, (8, 5), strides=(2, 2), pads=(0, 4, 1, 0), dtype=np.float16)
    return net.MaxPool(x, kernel_shape=(3, 3), strides=(2, 2), pads=(2, 0, 0, 0), ceil_mode=1)


@CASES.case
def stem_with_pool(net):
    x = net.input(9, 3, 75, 117, dynamic={0: "batch", 2: "height", 3: "width"})
    x = net.conv(x, 3, 61, (7, 7), strides=(2, 2), pads=(3, 3, 3, 3))
    x = net.MaxPool(net.Relu(x), kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    return inner(net, x)


@CASES.case
def stem_with_rounded_pool(net):
    """With nothing to hide negative maxima, and straight into the caller's format."""
    x = net.conv(net.input(2, 4, 67, 50), 4, 21, (11, 11), strides=(4, 3), bias=False)
    return net.MaxPool(x, kernel_shape=(3, 2), strides=(2, 3), pads=(0, 1, 0, 0), ceil_mode=1)


@CASES.case
def stem_of_halves_with_channels_last(net):
    x = net.Transpose(net.input(3, 19, 23, 3, dtype=np.float16), perm=(0, 3, 1, 2))
    x = net.conv(x, 3, 24, (3, 3), pads=(1, 1, 1, 1), dtype=np.float16)
    return inner(net, net.PRelu(x, net.normal(24, 1, 1, dtype=np.float16)))


@CASES.case
def stem_of_padded_rows(net):
    x = net.conv(net.input(2, 5, 13, 17), 5, 3, (1, 1))
    return inner(net, net.Add(net.conv(x, 3, 3, (1, 5), pads=(0, 2, 0, 2)), x))
