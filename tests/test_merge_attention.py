"""That a GPU gets one step for attention, however it is spelt, and what is left round it."""

import numpy as np
import pytest
from compare import assert_close
from merged import checked_steps, operators
from nets import Net, reference
from onnx import TensorProto
from transformer_nets import (
    BATCH_AND_LENGTH,
    LOWEST,
    added_padding,
    attend,
    causal_and_padded,
    dense,
    into_heads,
    out_of_heads,
    padding,
    reshape,
    self_attention,
    shifted_windows,
    size,
)

BATCH, LENGTH, HEADS, DEPTH = 3, 11, 4, 8
WIDTH = HEADS * DEPTH
BLOCK = "Identity MatMul+Add FusedAttention MatMul+Add+Add"
TRIANGLE = np.tri(LENGTH, dtype=bool)


def tokens(net, dynamic=BATCH_AND_LENGTH):
    return net.input(BATCH, LENGTH, WIDTH, dynamic=dynamic)


def block(net, change=lambda scores: scores, dynamic=BATCH_AND_LENGTH, **options):
    return self_attention(net, tokens(net, dynamic), HEADS, DEPTH, change, **options)


def projected(net, x, y):
    return net.Add(dense(net, y, WIDTH, WIDTH), x)


def scaled_before(net):
    """With the keys turned as the dynamo exporter does it."""
    x = tokens(net)
    q, k, v = (into_heads(net, dense(net, x, WIDTH, WIDTH), DEPTH) for _ in range(3))
    flat = net.Transpose(reshape(net, k, -1, size(net, k, 2), DEPTH), perm=(0, 2, 1))
    k = reshape(net, flat, size(net, k, 0), HEADS, DEPTH, size(net, k, 2))
    weights = net.Softmax(net.MatMul(net.Mul(q, 0.6), net.Mul(0.6, k)))
    return projected(net, x, out_of_heads(net, net.MatMul(weights, v)))


def joint(net, split):
    x = tokens(net)
    qkv = split(dense(net, x, WIDTH, 3 * WIDTH), size(net, x, 0), size(net, x, 1))
    return projected(net, x, out_of_heads(net, attend(net, *qkv, DEPTH)))


def split_first(net):
    def split(y, *_):
        return (into_heads(net, part, DEPTH) for part in net.Split(y, axis=2, outputs=3))

    return joint(net, split)


def split_last(net):
    def split(y, *sizes):
        y = net.Transpose(reshape(net, y, *sizes, 3, HEADS, DEPTH), perm=(2, 0, 3, 1, 4))
        return (net.Squeeze(part, [0]) for part in net.Split(y, outputs=3))

    return joint(net, split)


def interleaved(net):
    def split(y, *sizes):
        y = net.Transpose(reshape(net, y, *sizes, HEADS, 3 * DEPTH), perm=(0, 2, 1, 3))
        return (net.Slice(y, [n * DEPTH], [(n + 1) * DEPTH], [3]) for n in range(3))

    return joint(net, split)


def heads_in_the_batch(net):
    """Tokens first and a Gemm last, as torch.nn.MultiheadAttention has them."""
    x = net.input(LENGTH, BATCH, WIDTH, dynamic={0: "length", 1: "batch"})
    length, batch = size(net, x, 0), size(net, x, 1)
    q, k, v = (
        reshape(net, dense(net, x, WIDTH, WIDTH), length, net.Mul(batch, [HEADS]), DEPTH)
        for _ in range(3)
    )
    scores = net.MatMul(net.Transpose(q, perm=(1, 0, 2)), net.Transpose(k, perm=(1, 2, 0)))
    y = net.MatMul(net.Softmax(net.Mul(scores, 0.3)), net.Transpose(v, perm=(1, 0, 2)))
    y = net.Reshape(net.Transpose(y, perm=(1, 0, 2)), [-1, WIDTH])
    y = net.Gemm(y, net.normal(WIDTH, WIDTH, scale=0.2), net.normal(WIDTH), transB=1)
    return net.Add(reshape(net, y, length, batch, WIDTH), x)


def shared_heads(net, count):
    def repeated(y):
        if count == 1:
            return y
        wide = net.Expand(net.Unsqueeze(y, [2]), [1, count, HEADS // count, 1, DEPTH])
        return reshape(net, wide, size(net, y, 0), HEADS, size(net, y, 2), DEPTH)

    x = tokens(net)
    q = into_heads(net, dense(net, x, WIDTH, WIDTH), DEPTH)
    k, v = (repeated(into_heads(net, dense(net, x, WIDTH, count * DEPTH), DEPTH)) for _ in range(2))
    return projected(net, x, out_of_heads(net, attend(net, q, k, v, DEPTH)))


def operator(net, *masks, shared=HEADS, **attributes):
    net.opset = 23
    x = tokens(net, {0: "batch"})
    qkv = (dense(net, x, WIDTH, count * DEPTH) for count in (HEADS, shared, shared))
    y = net.Attention(*qkv, *masks, q_num_heads=HEADS, kv_num_heads=shared, **attributes)
    return projected(net, x, y)


def constant_masks(net):
    def change(scores):
        scores = net.Add(net.normal(HEADS, LENGTH, LENGTH), scores)
        return net.Where(~TRIANGLE, -1e4, net.Mul(scores, 2.0))

    return block(net, change, {0: "batch"})


SPELLINGS = {
    "separate": block,
    "scaled_before": scaled_before,
    "split_first": split_first,
    "split_last": split_last,
    "interleaved": interleaved,
    "heads_in_the_batch": heads_in_the_batch,
    "grouped_queries": lambda net: shared_heads(net, 2),
    "one_head_of_keys": lambda net: shared_heads(net, 1),
    "operator": operator,
    "causal_operator": lambda net: operator(net, shared=2, is_causal=1, scale=0.2),
    "masked_operator": lambda net: operator(net, TRIANGLE.T.copy()),
    "constant_masks": constant_masks,
    "added_triangle": lambda net: block(
        net, lambda s: net.Add(s, np.where(TRIANGLE, 0, -np.inf).astype("f")), {0: "batch"}
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_block_has_two_products_and_no_copies(tenon, name):
    net = Net()
    assert operators(checked_steps(tenon, net.finish(SPELLINGS[name](net)))) == BLOCK


def padded(net, fill):
    mask = added_padding(net, padding(net, BATCH, LENGTH, BATCH_AND_LENGTH), fill)
    return block(net, lambda scores: net.Add(scores, mask))


def causal(net, fill):
    seen = causal_and_padded(net, padding(net, BATCH, LENGTH, BATCH_AND_LENGTH))
    return block(net, lambda scores: net.Add(scores, net.Where(seen, 0.0, fill)), or_zero=True)


def unnamed_axes(net):
    mask = added_padding(net, padding(net, BATCH, LENGTH, {0: "?", 1: "?"}), -1e4)
    return block(net, lambda scores: net.Add(scores, mask))


MASKS = {
    "lowest": (lambda net: padded(net, LOWEST), "Cast+Sub+Mul "),
    "unnamed_axes": (unnamed_axes, "Cast+Sub+Mul "),
    "causal_lowest": (lambda net: causal(net, LOWEST), "Cast "),
    "causal_infinite": (lambda net: causal(net, -np.inf), "Cast "),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_never_made_for_each_query(tenon, name):
    build, first = MASKS[name]
    net = Net()
    assert operators(checked_steps(tenon, net.finish(build(net)))) == first + BLOCK


def cross_attention(net):
    """Learned queries, and two layers that each add positions to the same memory."""
    memory, positions = tokens(net, {0: "batch"}), net.constant(net.normal(LENGTH, WIDTH))
    results = []
    for _ in range(2):
        k, v = (
            into_heads(net, dense(net, net.Add(memory, positions), WIDTH, WIDTH), DEPTH)
            for _ in range(2)
        )
        results.append(attend(net, net.constant(net.normal(1, HEADS, 5, DEPTH)), k, v, DEPTH))
    return results


def of_halves(net):
    q, k, v = (net.input(2, HEADS, LENGTH, DEPTH, dtype=np.float16) for _ in range(3))
    scores = net.Cast(net.MatMul(q, net.Transpose(k, perm=(0, 1, 3, 2))), to=TensorProto.FLOAT)
    return net.MatMul(net.Cast(net.Softmax(net.Mul(scores, 0.3)), to=TensorProto.FLOAT16), v)


def vision(net):
    x = net.conv(
        net.input(2, 3, 32, 48, dynamic={0: "batch"}), 3, WIDTH, (16, 16), strides=(16, 16)
    )
    x = net.Transpose(net.Reshape(x, [0, WIDTH, -1]), perm=(0, 2, 1))
    x = self_attention(net, x, HEADS, DEPTH)
    y = net.Relu(dense(net, net.LayerNormalization(x, net.normal(WIDTH)), WIDTH, 24))
    return net.Gather(net.Add(dense(net, y, 24, WIDTH), x), -2, axis=1)


def token_types(net):
    ids = net.input(BATCH, LENGTH, dtype=np.int64, dynamic={0: "batch"})
    types = net.Gather(
        net.normal(2, WIDTH), net.Expand(np.arange(LENGTH)[None] % 2, net.Shape(ids))
    )
    return self_attention(
        net, net.Add(net.Gather(net.normal(100, WIDTH), ids), types), HEADS, DEPTH
    )


NEIGHBOURS = {
    "cross_attention": (
        cross_attention,
        "Add MatMul+Add Identity FusedAttention Identity FusedAttention",
    ),
    "float16": (of_halves, "FusedAttention"),
    "shifted_windows": (
        lambda net: shifted_windows(net, net.input(2, 6, 6, 16, dynamic={0: "batch"}), 6, 3, 2, 8),
        "Standardize Gather MatMul+Add FusedAttention MatMul+Add Gather+Add",
    ),
    "patches_and_one_token": (
        vision,
        "Gather Conv MatMul+Add FusedAttention Gather Gather MatMul+Add+Add Standardize "
        "MatMul+Add+Relu MatMul+Add+Add",
    ),
    "token_types": (token_types, "Gather+Add MatMul+Add FusedAttention MatMul+Add+Add"),
    "vectors": (
        lambda net: net.MatMul(net.input(2, 5, 24), net.MatMul(net.input(16), net.normal(16, 24))),
        "Identity MatMul Identity MatMul",
    ),
}


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_the_steps_round_attention(tenon, name):
    build, expected = NEIGHBOURS[name]
    net = Net()
    assert operators(checked_steps(tenon, net.finish(build(net)))) == expected


def with_its_weights(net):
    q, k, v = net.input(2, 5, DEPTH), net.input(2, DEPTH, 7), net.input(2, 7, DEPTH)
    weights = net.Softmax(net.MatMul(q, k))
    return weights, net.MatMul(weights, v)


def bare(net, depth=DEPTH, change=lambda scores: scores):
    return attend(net, *(net.input(1, 2, 5, depth) for _ in range(3)), depth, change)


OBSTACLES = {
    "have other readers": with_its_weights,
    "size is not a multiple of 8": lambda net: bare(net, 12),
    "not a product with a scale": lambda net: bare(net, change=net.Tanh),
    "up to three plain masks": lambda net: bare(
        net, change=lambda scores: net.Add(scores, net.input(3, 1, 1, 5))
    ),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_the_log_says_why_attention_is_not_fused(tenon, stand_in, reason):
    net = Net()
    net.finish(OBSTACLES[reason](net))
    assert "Softmax" in operators(checked_steps(tenon, net))
    model = net.save(tenon.scratch / "model.onnx")
    log = tenon("inspect", model, "--device=cuda", "-v", env=stand_in()).stderr
    (line,) = {line for line in log.splitlines() if "is not fused" in line}
    assert "'softmax" in line
    assert reason in line


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp16", "tf32"])
def test_an_engine_takes_any_length(tenon, device, precision):
    from tenon import Error, build

    net = Net()
    path = net.finish(causal(net, LOWEST)).save(tenon.scratch / "model.onnx")
    engine = build(path, device=device, precision=precision)
    assert any("FusedAttention" in step["operators"] for step in engine.describe()["steps"])
    for batch, length in (1, 1), (2, 16), (3, 65), (1, 700), (40, 33):
        feeds = {
            "x0": (net.random.random((batch, length)) < 0.8).astype(np.int64),
            "x1": net.normal(batch, length, WIDTH),
        }
        assert_close(engine.run(feeds), reference(path, feeds), 3e-3)

    net = Net()
    engine = build(net.finish(unnamed_axes(net)).save(path), device=device, precision=precision)
    with pytest.raises(Error, match=r"\[3,1,1,10\] does not fit attention .* are \[3,11,11\]"):
        engine.run(net.feeds | {"x0": net.feeds["x0"][:, 1:].copy()})
    assert_close(engine.run(net.feeds), reference(path, net.feeds), 3e-3)
