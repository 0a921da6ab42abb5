"""What the families of cases share."""


def inner(net, x):
    """Keeps `x` from being an output, so that it has the format that steps prefer."""
    return net.GlobalAveragePool(x)


def image(net, channels, *size):
    """Two images with their channels last, which are padded unless they are a multiple of 8."""
    return net.conv(net.input(2, 3, *size), 3, channels, (1,) * len(size))


def add_conv(cases, name, shape, outputs, taps, **attributes):
    def build(net):
        return inner(
            net, net.Relu(net.conv(net.input(*shape), shape[1], outputs, taps, **attributes))
        )

    cases.add(name, build)
