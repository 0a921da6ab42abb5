"""Depthwise convolutions and pools."""

from nets import Cases

from .layers import add_conv, inner

CASES = Cases()
EVERY_VARIANT = ["depthwise"]

add_conv(CASES, "depthwise", (3, 37, 11, 13), 37, (3, 3), group=37, pads=(1, 1, 1, 1))
add_conv(
    CASES,
    "depthwise_strided",
    (2, 16, 14, 9),
    16,
    (5, 5),
    group=16,
    strides=(2, 1),
    auto_pad="SAME_UPPER",
)
add_conv(CASES, "depthwise_wide", (2, 72, 31, 37), 72, (7, 7), group=72, pads=(3, 2, 3, 4))
add_conv(CASES, "depthwise_halving", (2, 40, 45, 38), 40, (3, 3), group=40, strides=(2, 2))
add_conv(CASES, "depthwise_1d", (2, 10, 150), 10, (15,), group=10, pads=(14, 0))
add_conv(CASES, "depthwise_dilated", (2, 9, 31), 9, (9,), group=9, dilations=(2,))


@CASES.case
def depthwise_with_operands(net):
    x = net.conv(net.input(2, 5, 9, 15), 5, 35, (1, 1))
    y = net.PRelu(net.conv(x, 35, 35, (5, 5), group=35, pads=(2, 2, 2, 2)), net.normal(35, 1, 1))
    return inner(net, net.Add(y, x)), net.conv(x, 35, 35, (3, 1), group=35)


@CASES.case
def pools(net):
    x = net.conv(net.input(3, 4, 17, 14), 4, 27, (1, 1))
    return (
        net.MaxPool(x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1)),
        inner(
            net,
            net.Relu(
                net.MaxPool(x, kernel_shape=(2, 4), strides=(2, 3), dilations=(2, 1), ceil_mode=1)
            ),
        ),
        net.AveragePool(x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 0, 1, 2), ceil_mode=1),
        net.AveragePool(
            x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1), count_include_pad=1
        ),
        net.MaxPool(x, kernel_shape=(5, 5), pads=(2, 2, 2, 2)),
        net.AveragePool(x, kernel_shape=(9, 7), pads=(4, 3, 4, 3)),
        net.Sigmoid(net.GlobalMaxPool(x)),
    )
