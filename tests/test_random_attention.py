"""Attention in random layouts is right on a GPU's schedule, whether it is fused or not."""

import numpy as np
import pytest
from merged import checked_steps, operators
from nets import Net
from transformer_nets import LOWEST

MODELS_EACH = 25


def scrambled(net, shape, has_batch):
    """A tensor of this shape, cut from an input whose axes are in another order, some joined."""
    pick = net.random.integers
    parts, rank = int(pick(1, 4)), len(shape)
    order = net.random.permutation(rank + 1)
    if pick(4):  # As nearly always, a head's elements are adjacent.
        order = np.append(order[order != rank], rank)
    turned = np.array([parts, *shape])[order]
    joined = pick(1, 4)
    given = [*turned[:-joined], turned[-joined:].prod()]
    batch_axis = list(order).index(1)
    is_dynamic = has_batch and batch_axis < len(given) - 1
    x = net.input(*given, dynamic={batch_axis: "batch"} if is_dynamic else None)
    turned[batch_axis] = -1
    x = net.Transpose(net.Reshape(x, turned), perm=np.argsort(order))
    return net.Gather(x, pick(-parts, parts))


def broadcast(net, shape):
    return [size if net.random.integers(4) else 1 for size in shape]


def masked(net, scores, shape):
    own = [size if net.random.integers(2) else 1 for size in shape][net.random.integers(3) :]
    kind, fill = net.random.integers(5), float(net.random.choice([-2, LOWEST / 4]))
    if kind == 0:
        return net.Mul(net.Add(net.input(*own), scores), 0.7)
    if kind == 1:
        return net.Where(np.tri(*shape[-2:], k=net.random.integers(2), dtype=bool), scores, fill)
    truths = net.input(values=net.random.integers(2, size=own), dtype=bool)
    if kind == 2:
        return net.Where(net.Or(truths, net.random.integers(2, size=shape[-1]) > 0), fill, scores)
    if kind == 3:
        return net.Add(scores, net.Where(net.Not(truths), 0.0, fill))
    return net.Add(scores, net.normal(*own))


def random_attention(net):
    pick = net.random.integers
    outer = [int(size) for size in pick(1, 4, pick(1, 4))]
    queries, keys, depth, value_depth = *pick(1, 6, 2), *8 * pick(1, 3, 2)
    has_batch = pick(2) and outer[0] > 1
    k_outer, v_outer = broadcast(net, outer), broadcast(net, outer)
    q = scrambled(net, [*outer, queries, depth], has_batch)
    k = scrambled(net, [*k_outer, keys, depth], has_batch and k_outer[0] > 1)
    v = scrambled(net, [*v_outer, keys, value_depth], has_batch and v_outer[0] > 1)
    k = net.Transpose(k, perm=[*range(len(outer)), len(outer) + 1, len(outer)])
    scores = net.MatMul(net.Mul(q, 0.3), k)
    for _ in range(pick(3)):
        is_flat = pick(4) == 0
        shape = [*([np.prod(outer)] if is_flat else outer), queries, keys]
        scores = masked(net, net.Reshape(scores, [-1, *shape[1:]]), shape)
        scores = net.Reshape(scores, [-1, *outer[1:], queries, keys])
    return net.MatMul(net.Softmax(scores), v)


@pytest.mark.parametrize("seed", range(4))
def test_random_attention(tenon, seed):
    fused = 0
    for index in range(MODELS_EACH):
        net = Net()
        net.random = np.random.default_rng([seed, index])
        steps = checked_steps(tenon, net.finish(random_attention(net)))
        fused += "FusedAttention" in operators(steps)
    assert fused > MODELS_EACH / 2
