"""A GPU gives the same bits at every run, although its kernels overlap and share their memory."""

import numpy as np
import pytest
from compare import assert_close
from nets import Net, reference
from transformer_nets import BATCH_AND_LENGTH, dense, self_attention

import tenon

pytestmark = pytest.mark.gpu

REPEATS = 1000
WIDTH = 192
PICTURE = (3, 112, 112)
SAME = {"pads": [1] * 4}


def unit(net, x, channels, outputs, size=1, **attributes):
    return net.Relu(net.conv(x, channels, outputs, (size, size), **attributes))


def bottleneck(net, x, channels, outputs, stride=1):
    narrow, strides = outputs // 4, [stride] * 2
    y = unit(net, unit(net, x, channels, narrow), narrow, narrow, 3, strides=strides, **SAME)
    if channels != outputs:
        x = net.conv(x, channels, outputs, (1, 1), strides=strides)
    return net.Relu(net.Add(net.conv(y, narrow, outputs, (1, 1)), x))


def branches(net, x, channels):
    half = channels // 2
    kept, worked = net.Split(x, axis=1, outputs=2)
    summed = net.Add(worked, unit(net, worked, half, half, 3, **SAME))
    pooled = net.MaxPool(kept, kernel_shape=[3, 3], **SAME)
    return unit(net, net.Concat(kept, worked, summed, pooled, axis=1), 2 * channels, channels)


def excited(net, x, channels):
    wide = 3 * channels
    y = net.conv(unit(net, x, channels, wide), wide, wide, (3, 3), group=wide, **SAME)
    y = net.Mul(y, net.Sigmoid(y))
    squeezed = unit(net, net.GlobalAveragePool(y), wide, 16)
    y = net.Mul(y, net.Sigmoid(net.conv(squeezed, 16, wide, (1, 1))))
    return net.Add(x, net.conv(y, wide, channels, (1, 1)))


def network():
    net = Net()
    x = net.input(1, *PICTURE, name="x", dynamic={0: "batch"})
    x = unit(net, x, 3, 64, 7, strides=[2, 2], pads=[3] * 4)
    x = net.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], **SAME)
    x = bottleneck(net, bottleneck(net, x, 64, 128), 128, 128)
    x = excited(net, branches(net, x, 128), 128)
    x = bottleneck(net, bottleneck(net, x, 128, 256, 2), 256, 1024, 2)
    # So few outputs with such long sums fill a GPU only if the sums are split.
    features = unit(net, x, 1024, 64, 3, **SAME)
    scores = net.Gemm(net.Flatten(net.GlobalAveragePool(x)), net.normal(1024, 10, scale=1 / 32))
    return net.finish([features, scores])


def transformer():
    """With enough blocks that their steps are tuned together."""
    net, ones = Net(), np.ones(WIDTH, np.float32)
    x = dense(net, net.input(1, 1, 8, name="x", dynamic=BATCH_AND_LENGTH), 8, WIDTH)
    for _ in range(6):
        x = self_attention(net, net.LayerNormalization(x, ones), WIDTH // 64, 64)
        hidden = net.Relu(dense(net, net.LayerNormalization(x, ones), WIDTH, 2 * WIDTH))
        x = net.Add(dense(net, hidden, 2 * WIDTH, WIDTH), x)
    return net.finish([dense(net, x, WIDTH, 4)])


def check_repeats(net, device, precision, tuned, untuned):
    model = net.model()
    with tenon.build(model, device=device, precision=precision, shapes={"x": tuned}) as engine:
        for shape in *tuned, untuned:
            # They take turns, so a kernel that reads too early finds another input's values.
            inputs = [{"x": net.normal(*shape)} for _ in range(3)]
            firsts = [engine.run(feeds) for feeds in inputs]
            for feeds, first in zip(inputs, firsts, strict=True):
                assert_close(first, reference(model, feeds), 5e-3)
            for turn in range(REPEATS):
                first = firsts[turn % len(inputs)]
                for name, got in engine.run(inputs[turn % len(inputs)]).items():
                    is_same = np.array_equal(got.view(np.uint32), first[name].view(np.uint32))
                    assert is_same, f"'{name}' differs in run {turn} at {shape}"


@pytest.mark.parametrize("precision", ["fp16", "tf32"])
def test_a_thousand_runs_give_the_same_bits(device, precision):
    check_repeats(network(), device, precision, [(1, *PICTURE), (8, *PICTURE)], (3, *PICTURE))


def test_those_of_a_transformer_do_too(device):
    check_repeats(transformer(), device, "fp16", [(1, 197, 8), (70, 130, 8)], (2, 700, 8))
