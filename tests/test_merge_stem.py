"""Which convolutions and pools become a Stem."""

import numpy as np
import pytest
from merged import checked_steps, operators
from nets import Net
from onnx import TensorProto
from test_precision import assert_right_in_fp16, check_in_fp16

POOL = {"kernel_shape": (3, 3), "strides": (2, 2), "pads": (1, 1, 1, 1)}


def conv(net, channels=3, taps=(3, 3), **attributes):
    x = net.input(2, channels, 9, 12)
    return net.conv(x, channels, 6, taps, name="conv", **attributes)


def pooled(net, activation=lambda x: x, **attributes):
    return net.MaxPool(activation(conv(net)), name="pool", **(attributes or POOL))


def shared(net):
    x = net.Relu(conv(net))
    return net.MaxPool(x, **POOL), x


PATTERNS = {
    "alone": (lambda net: net.Relu(conv(net, 4, strides=(2, 1))), "Stem+Relu"),
    "pool": (pooled, "Stem"),
    "relu": (lambda net: pooled(net, net.Relu), "Stem+Relu"),
    "clip": (lambda net: pooled(net, lambda x: net.Clip(x, "", 0.5)), "Stem+Clip"),
    "leaky": (lambda net: pooled(net, net.LeakyRelu), "Stem+LeakyRelu"),
    "rounded_up": (
        lambda net: pooled(net, kernel_shape=(2, 3), strides=(2, 2), ceil_mode=1),
        "Stem",
    ),
    "same": (
        lambda net: pooled(net, kernel_shape=(3, 3), strides=(2, 2), auto_pad="SAME_LOWER"),
        "Stem",
    ),
    "two_pools": (lambda net: net.MaxPool(pooled(net), **POOL), "Stem MaxPool"),
    "falling": (
        lambda net: pooled(net, lambda x: net.LeakyRelu(x, alpha=-2.0)),
        "Stem+LeakyRelu MaxPool",
    ),
    "dipping": (lambda net: pooled(net, net.HardSwish), "Stem+HardSwish MaxPool"),
    "shared": (shared, "Stem+Relu MaxPool"),
    "dilated_pool": (
        lambda net: pooled(net, kernel_shape=(2, 2), dilations=(2, 2)),
        "Stem MaxPool",
    ),
    "five_channels": (lambda net: conv(net, 5), "Identity Conv"),
    "groups": (lambda net: conv(net, 4, group=2), "Identity Conv"),
    "one_tap": (lambda net: conv(net, taps=(1, 1)), "Identity Conv"),
    "far_reach": (lambda net: conv(net, dilations=(16, 1), pads=(16, 0, 16, 0)), "Identity Conv"),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_patterns(tenon, name):
    build, want = PATTERNS[name]
    net = Net()
    assert operators(checked_steps(tenon, net.finish(build(net)))) == want


@pytest.mark.parametrize(
    ("kept", "want"), [("conv", "Identity Conv+Relu MaxPool"), ("pool", "Stem+Relu MaxPool")]
)
def test_a_kept_node_is_not_merged(tenon, kept, want):
    net = Net()
    assert operators(checked_steps(tenon, net.finish(pooled(net, net.Relu)), [kept])) == want


def test_a_normalised_picture_is_stored_compactly(tenon):
    net = Net()
    x = net.Cast(net.input(1, 3, 9, 9, dtype=np.uint8), to=TensorProto.FLOAT)
    x = net.conv(net.Div(net.Sub(x, 50.0), 30.0), 3, 6, (3, 3), pads=(1, 1, 1, 1))
    steps = checked_steps(tenon, net.finish(x))
    assert [step["format"] for step in steps[:-1]] == ["float16, axes 0 1 2 3"]


@pytest.mark.gpu
def test_a_picture_beyond_float16_is_reported(tenon, device):
    net = Net()
    picture = net.input(values=net.normal(1, 3, 9, 9, scale=1e6))
    net.finish(net.Conv(picture, net.normal(6, 3, 3, 3, scale=1e-3), name="conv"))
    report = check_in_fp16(tenon, device, net)
    assert (report["problem"], report["keep_fp32"]) == ("overflow", ["conv"])
    assert_right_in_fp16(tenon, device, net, ["conv"])
