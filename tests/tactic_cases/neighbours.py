"""Convolutions that take in a neighbouring layer."""

from nets import Cases

from .layers import inner

CASES = Cases()
EVERY_VARIANT = []


def features(net, shape):
    """An image in the format that convolutions leave."""
    return net.Relu(
        net.conv(net.input(shape[0], 5, *shape[2:]), 5, shape[1], (1,) * len(shape[2:]))
    )


def add_gated(name, shape, outputs):
    def build(net):
        x, shortcut = features(net, shape), features(net, (shape[0], outputs, *shape[2:]))
        gate = net.Sigmoid(net.conv(net.input(shape[0], 6, 1, 1), 6, shape[1], (1, 1)))
        return inner(net, net.Add(net.conv(net.Mul(gate, x), shape[1], outputs, (1, 1)), shortcut))

    CASES.add(name, build)


add_gated("gated_small", (5, 523, 5, 4), 70)
add_gated("gated_large", (13, 76, 37, 39), 136)
add_gated("gated_tiny_images", (23, 20, 1, 3), 9)


def add_projection(name, shape, middle, outputs, taps, stride, bias):
    def build(net):
        x, axes = features(net, shape), len(taps)
        pads, strides = [size // 2 for size in taps] * 2, (stride,) * axes
        y = net.Relu(net.conv(x, shape[1], middle, (1,) * axes))
        y = net.conv(y, middle, outputs, taps, pads=pads, strides=strides, bias=bias)
        shortcut = net.conv(x, shape[1], outputs, (1,) * axes, strides=strides)
        return inner(net, net.Relu(net.Add(shortcut, y)))

    CASES.add(name, build)


add_projection("projection_strided", (3, 139, 13, 10), 45, 130, (3, 3), 2, bias=True)
add_projection("projection_large", (7, 24, 51, 53), 70, 136, (1, 1), 1, bias=False)
add_projection("projection_of_a_line", (2, 20, 50), 36, 19, (3,), 3, bias=True)


def normalised(net, x, wide):
    scale, shift, mean = (net.normal(wide) for _ in range(3))
    return net.BatchNormalization(x, scale, shift, mean, 0.5 + net.normal(wide) ** 2)


def add_rectified(name, shape, outputs):
    """A layer of DenseNet."""

    def build(net):
        x, wide = features(net, shape), shape[1]
        y = net.conv(net.Relu(normalised(net, x, wide)), wide, outputs, (1, 1))
        return inner(net, y), inner(net, x)

    CASES.add(name, build)


add_rectified("rectified_small", (3, 299, 5, 4), 70)
add_rectified("rectified_large", (13, 76, 37, 39), 24)


def add_normalised(name, shape, taps, **attributes):
    """The block of ArcFace, whose input also goes round it."""

    def build(net):
        x, wide = features(net, shape), shape[1]
        y = net.PRelu(
            net.conv(normalised(net, x, wide), wide, wide, taps, **attributes),
            net.normal(wide, 1, 1),
        )
        return inner(net, net.Add(net.conv(y, wide, wide, (1, 3), pads=(0, 1, 0, 1)), x))

    CASES.add(name, build)


add_normalised("normalised_small", (3, 141, 6, 7), (3, 3), pads=(1, 1, 1, 1))
add_normalised("normalised_large", (9, 40, 47, 43), (2, 3), dilations=(3, 2), pads=(1, 4, 2, 0))


@CASES.case
def residual_across_a_transpose(net):
    x = features(net, (2, 24, 5, 7))
    y = net.MatMul(net.Transpose(x, perm=(0, 2, 3, 1)), net.normal(24, 24, scale=0.2))
    y = net.Mul(net.normal(24), net.Add(net.normal(24), y))
    return inner(net, net.Add(net.Transpose(y, perm=(0, 3, 1, 2)), x))


@CASES.case
def quick_functions(net):
    """Each function that has a cheaper form before a rounding to float16, far into its tails."""
    x = net.Mul(net.input(1, 8, 9, 11), 3.0)
    functions = [
        net.Sigmoid,
        net.Tanh,
        net.HardSwish,
        lambda y: net.Mul(y, net.Sigmoid(y)),
        lambda y: net.Mul(y, net.Add(net.Erf(net.Div(y, 2**0.5)), 1.0)),
    ]
    results = [f(net.Mul(net.Tanh(net.conv(x, 8, 16, (1, 1))), 9.0)) for f in functions]
    return [net.conv(y, 16, 8, (1, 1)) for y in results]
