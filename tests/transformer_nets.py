"""The parts of a transformer, spelt in the ways that exporters do."""

import numpy as np
from onnx import TensorProto

LOWEST = float(np.finfo(np.float32).min)
BATCH_AND_LENGTH = {0: "batch", 1: "length"}


def dense(net, x, inputs, outputs):
    return net.Add(
        net.MatMul(x, net.normal(inputs, outputs, scale=inputs**-0.5)), net.normal(outputs)
    )


def size(net, x, axis):
    return net.Unsqueeze(net.Gather(net.Shape(x), axis), [0])


def reshape(net, x, *sizes):
    """Each size is a number, or a tensor that has one."""
    return net.Reshape(x, net.Concat(*(n if isinstance(n, str) else [n] for n in sizes), axis=0))


def into_heads(net, x, depth, perm=(0, 2, 1, 3)):
    return net.Transpose(reshape(net, x, size(net, x, 0), size(net, x, 1), -1, depth), perm=perm)


def out_of_heads(net, x):
    turned = net.Transpose(x, perm=(0, 2, 1, 3))
    return reshape(net, turned, size(net, x, 0), size(net, x, 2), -1)


def attend(net, q, k, v, depth, change=lambda scores: scores, or_zero=False):
    """Of tensors in heads. `change` comes between the scale and the softmax."""
    perm = (0, 1, 3, 2)
    scores = net.Div(net.MatMul(q, net.Transpose(k, perm=perm)), depth**0.5)
    weights = net.Softmax(change(scores), axis=-1)
    if or_zero:
        weights = net.Where(net.IsNaN(weights), 0.0, weights)
    return net.MatMul(weights, v)


def self_attention(net, x, heads, depth, change=lambda scores: scores, or_zero=False):
    width = heads * depth
    q, k, v = (into_heads(net, dense(net, x, width, width), depth) for _ in range(3))
    y = out_of_heads(net, attend(net, q, k, v, depth, change, or_zero))
    return net.Add(dense(net, y, width, width), x)


def padding(net, batch, length, dynamic=None):
    """Ones for the tokens that count. The first sample has none."""
    values = np.arange(length) < np.linspace(0, length, batch)[:, None]
    return net.input(values=values, dtype=np.int64, dynamic=dynamic)


def added_padding(net, mask, fill=LOWEST):
    """As BERT's older exports have it."""
    kept = net.Cast(net.Unsqueeze(mask, [1, 2]), to=TensorProto.FLOAT)
    return net.Mul(net.Sub(1.0, kept), fill)


def causal_and_padded(net, mask):
    """As the transformers package builds it: for every query, from ranges."""
    batch, length = size(net, mask, 0), size(net, mask, 1)
    positions = net.Range(0, net.Squeeze(length), 1)
    keys, queries = (net.Unsqueeze(positions, [0, 1, axis]) for axis in (2, 3))
    seen = net.And(net.GreaterOrEqual(queries, 0), net.LessOrEqual(keys, queries))
    seen = net.And(seen, net.Unsqueeze(net.Cast(mask, to=TensorProto.BOOL), [1, 2]))
    return net.Expand(seen, net.Concat(batch, [1], length, length, axis=0))


def rolled(net, x, by, length):
    for axis in (1, 2):
        x = net.Concat(
            net.Slice(x, [by], [length], [axis]), net.Slice(x, [0], [by], [axis]), axis=axis
        )
    return x


def shifted_windows(net, x, side, window, heads, depth):
    """A block of Swin, on [batch, side, side, channels]."""
    width, across, tokens = heads * depth, side // window, window * window
    turn = (0, 1, 3, 2, 4, 5)
    y = rolled(net, net.LayerNormalization(x, net.normal(width)), 1, side)
    y = net.Transpose(net.Reshape(y, [-1, across, window, across, window, width]), perm=turn)
    y = dense(net, net.Reshape(y, [-1, tokens, width]), width, 3 * width)
    y = net.Transpose(net.Reshape(y, [-1, tokens, 3, heads, depth]), perm=(2, 0, 3, 1, 4))

    def masked(scores):
        scores = net.Add(scores, net.normal(1, heads, tokens, tokens))
        scores = net.Reshape(scores, [-1, across**2, heads, tokens, tokens])
        scores = net.Add(scores, net.normal(1, across**2, 1, tokens, tokens))
        return net.Reshape(scores, [-1, heads, tokens, tokens])

    y = attend(net, *(net.Gather(y, part) for part in range(3)), depth, masked)
    y = dense(
        net, net.Reshape(net.Transpose(y, perm=(0, 2, 1, 3)), [-1, tokens, width]), width, width
    )
    y = net.Transpose(net.Reshape(y, [-1, across, across, window, window, width]), perm=turn)
    return net.Add(x, rolled(net, net.Reshape(y, [-1, side, side, width]), side - 1, side))
