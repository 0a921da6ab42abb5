"""Attention, and the gathers that a transformer has."""

import numpy as np
from nets import Cases
from transformer_nets import LOWEST, attend, into_heads, out_of_heads, shifted_windows

CASES = Cases()
EVERY_VARIANT = ["small_heads"]


def in_heads(net, batch, heads, tokens, depth):
    """Large enough that a few keys get most of a query's weight."""
    return into_heads(net, net.Mul(net.input(batch, tokens, heads * depth), 1.5), depth)


def attention(net, queries, keys, depth, change=lambda scores: scores, heads=2, **options):
    q = net.Mul(in_heads(net, 2, heads, queries, depth), 4.0)
    k = in_heads(net, 2, options.pop("key_heads", heads), keys, depth)
    value_depth, is_read = options.pop("value_depth", depth), options.pop("is_read", True)
    v = in_heads(net, 2, heads, keys, value_depth)
    y = out_of_heads(net, attend(net, q, k, v, depth, change, **options))
    # What a product reads is stored as float16.
    return net.MatMul(y, net.normal(heads * value_depth, 3)) if is_read else y


@CASES.case
def padded_attention(net):
    """The first sample's keys are all hidden, which gives them equal weights."""
    hidden = np.arange(147) >= np.array([0, 101]).reshape(2, 1, 1, 1)
    return attention(net, 37, 147, 64, lambda s: net.Add(s, hidden * np.float32(LOWEST)))


@CASES.case
def small_heads(net):
    return attention(net, 197, 149, 16, lambda s: net.Add(s, net.input(2, 1, 1, 149)))


@CASES.case
def few_masked_keys(net):
    return attention(net, 5, 21, 16, lambda s: net.Add(s, net.input(2, 1, 1, 21)))


@CASES.case
def head_sizes(net):
    return (
        attention(net, 1, 281, 128, key_heads=1),
        attention(net, 133, 5, 40, heads=3, value_depth=24),
        attention(net, 16, 64, 32, is_read=False),
        attention(net, 70, 1, 72, value_depth=88),
        attention(net, 261, 197, 64),
        attention(net, 9, 1100, 48),
    )


@CASES.case
def many_heads(net):
    """More than a GPU takes at once, with one chunk of keys or several."""
    return attention(net, 3, 9, 8, heads=300), attention(net, 2, 133, 8, heads=290, key_heads=1)


@CASES.case
def causal_attention(net):
    def change(fill):
        keep = net.input(2, 1, 1, 151, dtype=bool)
        return lambda s: net.Where(keep, net.Where(np.tri(151, dtype=bool), s, fill), fill)

    return (
        attention(net, 151, 151, 16, change(-np.inf), or_zero=True),
        attention(net, 151, 151, 8, change(LOWEST)),
    )


@CASES.case
def masks_for_each_query(net):
    def change(scores):
        scores = net.Mul(net.Add(scores, net.input(2, 19, 75)), 0.5)
        return net.Where(net.input(2, 1, 19, 75, dtype=bool), -3.0, scores)

    return attention(net, 19, 75, 32, change)


@CASES.case
def window_attention(net):
    return shifted_windows(net, net.input(2, 6, 6, 24), 6, 3, 3, 8)


@CASES.case
def embeddings(net):
    ids = net.input(values=net.random.integers(-50, 50, (3, 7)), dtype=np.int64)
    words = net.Add(net.Gather(net.normal(50, 40), ids), net.normal(7, 40))
    return (
        net.MatMul(words, net.normal(40, 77)),
        net.Gather(net.input(4, 9, 13), np.array([[8, 0, 3], [-2, 1, 1]], np.int32), axis=1),
        net.Gather(net.input(5, 6, 16), 4, axis=1),
    )
