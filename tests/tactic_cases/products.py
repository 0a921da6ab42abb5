"""Convolutions and matrix products."""

import numpy as np
from nets import Cases

from .layers import add_conv, inner

CASES = Cases()
EVERY_VARIANT = ["deep_sum", "many_pixels", "long_rows", "thirds", "product_of_inputs"]

add_conv(CASES, "first_layer", (2, 3, 37, 41), 24, (7, 7), strides=(2, 2), pads=(3, 3, 3, 3))
add_conv(CASES, "few_channels", (3, 21, 13, 11), 35, (3, 3), pads=(1, 1, 1, 1))
add_conv(CASES, "deep_sum", (1, 264, 7, 9), 250, (3, 3), pads=(1, 1, 1, 1))
add_conv(CASES, "many_pixels", (7, 70, 57, 53), 250, (1, 1))
add_conv(CASES, "many_outputs", (1, 72, 1, 260), 5700, (1, 1))
add_conv(CASES, "many_windows", (9, 40, 67, 63), 60, (3, 3), pads=(1, 1, 1, 1))
add_conv(CASES, "strided", (3, 72, 15, 18), 100, (3, 3), strides=(2, 2), pads=(0, 0, 1, 1))
add_conv(CASES, "strided_pointwise", (2, 96, 15, 13), 64, (1, 1), strides=(2, 3))
add_conv(CASES, "padded_pointwise", (2, 64, 5, 6), 40, (1, 1), pads=(1, 0, 0, 2))
add_conv(CASES, "dilated", (2, 48, 19, 23), 65, (3, 2), dilations=(12, 3), pads=(12, 1, 12, 4))
add_conv(CASES, "wide_padding", (1, 32, 5, 6), 8, (1, 3), pads=(0, 130, 0, 2), strides=(1, 9))
add_conv(CASES, "one_dimension", (3, 50, 77), 33, (5,), strides=(2,), auto_pad="SAME_LOWER")
add_conv(CASES, "one_pixel", (1, 100, 1, 1), 7, (1, 1), bias=False)
add_conv(CASES, "one_channel", (2, 1, 9, 9), 1, (3, 3))
add_conv(CASES, "grouped", (2, 30, 9, 7), 51, (3, 3), group=3, pads=(1, 1, 1, 1))
add_conv(CASES, "narrow_groups", (2, 200, 9, 7), 200, (3, 3), group=50, strides=(2, 1))
add_conv(CASES, "wide_groups", (1, 36, 8, 9), 256, (1, 3), group=2, pads=(0, 2, 0, 0))
add_conv(CASES, "multiplier", (2, 21, 7, 6), 84, (3, 3), group=21, pads=(1, 1, 1, 1))
add_conv(CASES, "thin_windows", (11, 16, 41, 39), 24, (3, 3), pads=(1, 1, 1, 1))
add_conv(CASES, "long_rows", (9, 24, 3, 700), 136, (1, 3), dilations=(1, 4), pads=(0, 9, 0, 11))
add_conv(CASES, "atrous", (2, 136, 21, 30), 72, (3, 3), dilations=(13, 9), pads=(13, 9, 13, 9))
add_conv(CASES, "thirds", (1, 400, 1, 70), 192, (1, 1))


def add_residual(name, shape, outputs):
    def build(net):
        x = net.input(*shape)
        shortcut = net.Relu(net.conv(x, shape[1], outputs, (1, 1)))
        y = net.Relu(net.Add(net.conv(x, shape[1], outputs, (1, 1)), shortcut))
        return inner(net, y), inner(net, shortcut)

    CASES.add(name, build)


add_residual("residual_small", (1, 520, 9, 7), 250)
add_residual("residual_thirds", (1, 400, 9, 7), 288)
add_residual("residual_large", (7, 72, 57, 53), 250)


@CASES.case
def gated_epilogue(net):
    """Operands for each channel, each image, each pixel and each element."""
    x = net.input(5, 64, 61, 59)
    y = net.PRelu(net.conv(x, 64, 61, (1, 1)), net.normal(61, 1, 1))
    y = net.Mul(net.Mul(y, net.Sigmoid(y)), net.input(5, 61, 1, 1))
    y = net.Sub(net.Add(y, net.input(1, 1, 61, 59)), net.input(5, 61, 61, 59))
    # What meets such inputs is stored as float16 only if a product reads it.
    return net.conv(y, 61, 1, (1, 1), strides=(8, 8))


@CASES.case
def writes_the_output(net):
    return net.Clip(net.conv(net.input(2, 130, 9, 11), 130, 19, (3, 3)), -0.5, 0.75)


@CASES.case
def half_model(net):
    x = net.input(2, 64, 6, 7, dtype=np.float16)
    return net.Relu(net.conv(x, 64, 24, (3, 3), dtype=np.float16))


@CASES.case
def classifier(net):
    return net.Gemm(net.input(3, 1100), net.normal(77, 1100, scale=0.03), net.normal(77), transB=1)


@CASES.case
def linear_on_sequences(net):
    y = net.Add(net.MatMul(net.input(3, 29, 45), net.normal(45, 72, scale=0.15)), net.normal(72))
    return net.MatMul(net.Tanh(y), net.normal(72, 5, scale=0.1))


@CASES.case
def attention_products(net):
    q, k, v = (net.input(2, 3, 35, 20) for _ in range(3))
    scores = net.Mul(net.MatMul(q, net.Transpose(k, perm=(0, 1, 3, 2))), 0.2)
    return net.MatMul(net.Softmax(scores), v)


@CASES.case
def product_of_inputs(net):
    shared = net.MatMul(net.input(2, 9, 700), net.input(700, 67))
    return shared, net.MatMul(net.input(2, 3, 5, 11), net.input(3, 11, 70))
