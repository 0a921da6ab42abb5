"""Nodes that are taken out: they change nothing, or a convolution can do their work."""

import numpy as np
import pytest
from cases.basics import IMAGE
from compare import assert_close
from merged import checked_steps, operators
from nets import Net, reference


def padded(net, x, pads=(0, 0, 1, 0, 0, 0, 2, 3), fill=(), mode="constant", **attributes):
    y = net.Pad(x, np.array(pads), *fill, mode=mode)
    return net.conv(y, 6 + pads[1], 6, (3, 2), strides=(2, 1), **attributes)


def sliced(net, x, start, end, step):
    return net.Abs(net.Slice(x, [start], [end], [3], [step]))


PATTERNS = {
    "pad": (padded, "Pad", False),
    "pad_of_zeros": (
        lambda n, x: padded(n, x, fill=[0.0], pads=(0,) * 6 + (1, 1), dilations=(1, 2)),
        "Pad",
        False,
    ),
    "pad_of_ones": (lambda n, x: padded(n, x, fill=[1.0]), "Pad", True),
    "pad_of_edges": (lambda n, x: padded(n, x, mode="edge"), "Pad", True),
    "pad_of_channels": (lambda n, x: padded(n, x, (0, 1, 1, 1, 0, 0, 1, 1)), "Pad", True),
    "pad_that_crops": (lambda n, x: padded(n, x, (0, 0, -1, 1, 0, 0, 1, 1)), "Pad", True),
    "pad_before_same": (lambda n, x: padded(n, x, auto_pad="SAME_UPPER"), "Pad", True),
    "whole_slice": (lambda n, x: sliced(n, x, 0, 2**63 - 1, 1), "Slice", False),
    "reversing_slice": (lambda n, x: sliced(n, x, -1, -(2**63), -1), "Slice", True),
    "pool_of_one": (
        lambda n, x: n.Abs(n.AveragePool(x, kernel_shape=(1, 1))),
        "AveragePool",
        False,
    ),
    "pool_of_three": (
        lambda n, x: n.Abs(n.MaxPool(x, kernel_shape=(1, 3), pads=(0, 1, 0, 1))),
        "MaxPool",
        True,
    ),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_patterns(tenon, name):
    build, operator, stays = PATTERNS[name]
    net = Net()
    net.finish(build(net, net.input(2, 6, 7, 8)))
    assert (operator in operators(checked_steps(tenon, net))) == stays


def test_a_pad_joins_the_padding_at_any_size(tenon, device):
    net = Net()
    y = net.Pad(net.input(2, 6, 7, 8, dynamic=IMAGE), np.array([0, 0, 1, 0, 0, 0, 2, 3]))
    net.finish(net.conv(y, 6, 4, (3, 3), pads=(0, 2, 1, 0), group=2))
    model = net.save(tenon.scratch / "model.onnx")
    steps = tenon.inspect(model, f"--device={device}")["steps"]
    assert "Pad" not in operators(steps)
    want = reference(model, net.feeds)
    assert_close(tenon.run(model, net.feeds, want, f"--device={device}"), want, 2e-3)
