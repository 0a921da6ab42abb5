"""What the families of cases share."""


def inner(net, x):
    """Keeps `x` from being an output, so that it has the format that steps prefer."""
    return net.GlobalAveragePool(x)


def add_conv(cases, name, shape, outputs, taps, **attributes):
    def build(net):
        return inner(
            net, net.Relu(net.conv(net.input(*shape), shape[1], outputs, taps, **attributes))
        )

    cases.add(name, build)
