"""Which norms and means become one step on a GPU."""

import numpy as np
import pytest
from merged import checked_steps, operators
from nets import Net
from onnx import TensorProto
from tactic_cases import CASES
from tactic_cases.rows import group_norm, layer_norm, split_norm


def rows(net, dtype=np.float32):
    return net.input(3, 5, 24, dtype=dtype)


def images(net, dtype=np.float32):
    return net.conv(net.input(2, 8, 5, 7, dtype=dtype), 8, 16, (1, 1), dtype=dtype)


def halves(net, *shape):
    return net.normal(*shape, dtype=np.float16)


def by_hand(net, x, mean_axis=-1, power=2.0, other=None):
    centred = net.Sub(x, net.ReduceMean(other or x, axes=[mean_axis]))
    variance = net.ReduceMean(net.Pow(centred, power), axes=[-1])
    return net.Div(centred, net.Sqrt(net.Add(1e-5, variance)))


def shared(net):
    y = by_hand(net, rows(net))
    return y, net.Mul(y, net.normal(24))


def rms_of_halves(net):
    x = net.Cast(rows(net, np.float16), to=TensorProto.FLOAT)
    return net.Cast(split_norm(net, x, -1, False), to=TensorProto.FLOAT16)


ROWS = {
    "operator": (lambda net: layer_norm(net, rows(net), 24), "Standardize"),
    "float16": (
        lambda net: net.LayerNormalization(rows(net, np.float16), halves(net, 24), halves(net, 24)),
        "Standardize",
    ),
    "split": (lambda net: net.Add(by_hand(net, rows(net)), net.normal(1, 24)), "Standardize"),
    "rms_between_casts": (rms_of_halves, "Standardize"),
    "middle_axis": (
        lambda net: net.Mul(split_norm(net, rows(net), 1, True), net.normal(5, 1)),
        "Standardize",
    ),
    "scale_across_the_rows": (
        lambda net: net.Mul(by_hand(net, rows(net)), net.normal(5, 1)),
        "Standardize Mul",
    ),
    "scale_after_the_bias": (
        lambda net: net.Mul(layer_norm(net, rows(net), 24), net.normal(24)),
        "Standardize Mul",
    ),
    "result_with_another_reader": (shared, "Standardize Mul"),
    # These two are still RMS norms of the difference.
    "mean_of_another_axis": (lambda net: by_hand(net, rows(net), 1), "ReduceMean Sub Standardize"),
    "mean_of_another_tensor": (
        lambda net: by_hand(net, rows(net), other=rows(net)),
        "ReduceMean Sub Standardize",
    ),
    "fourth_power": (
        lambda net: by_hand(net, rows(net), power=4.0),
        "ReduceMean Sub Pow ReduceMean+Add+Sqrt Div",
    ),
    "two_axes": (
        lambda net: net.LayerNormalization(rows(net), net.normal(5, 24), axis=1),
        "ReduceMean RowDeviation Sub+Div+Mul",
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_norms_of_rows(tenon, name):
    build, expected = ROWS[name]
    net = Net()
    assert operators(checked_steps(tenon, net.finish(build(net)))) == expected


def across_images(net):
    x, ones = images(net), np.ones(4, np.float32)
    y = net.InstanceNormalization(net.Reshape(x, [1, 4, -1]), ones, ones)
    return net.Reshape(y, net.Shape(x))


IMAGES = {
    "instance": (
        lambda net: net.InstanceNormalization(images(net), net.normal(16), net.normal(16)),
        "GroupMoments Sub+Div+Mul+Add",
    ),
    "exported_groups": (
        lambda net: net.Relu(group_norm(net, images(net), 16, 4)),
        "GroupMoments Sub+Div+Mul+Add+Relu",
    ),
    "groups": (
        lambda net: net.GroupNormalization(
            images(net), net.normal(16), net.normal(16), num_groups=2
        ),
        "GroupMoments Sub+Div+Mul+Add",
    ),
    "groups_of_float16": (
        lambda net: net.GroupNormalization(
            images(net, np.float16), halves(net, 16), halves(net, 16), num_groups=4
        ),
        "GroupMoments Cast+Sub+Div+Mul+Add+Cast",
    ),
    "groups_across_images": (across_images, "Standardize Mul+Add"),
    "mean": (lambda net: net.ReduceMean(images(net), [-1, -2], keepdims=0), "GlobalAveragePool"),
}


@pytest.mark.parametrize("name", IMAGES)
def test_norms_of_images(tenon, name):
    build, expected = IMAGES[name]
    net = Net(21)
    assert operators(checked_steps(tenon, net.finish(build(net)))).endswith(f"Conv {expected}")


def test_a_block_of_convnext_has_no_copies_and_stays_in_float16(tenon):
    steps = checked_steps(tenon, CASES.net("row_norm"))[-3:]
    assert [step["operators"][0] for step in steps] == ["Standardize", "MatMul", "Conv"]
    assert all(step["format"].startswith("float16") for step in steps[:2])
