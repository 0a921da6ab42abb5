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
add_conv(CASES, "depthwise_dilated", (2, 9, 31), 9, (9,), group=9, dilations=(2,))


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
        net.Sigmoid(net.GlobalMaxPool(x)),
    )
