"""Random graphs against ONNX Runtime, for the ways in which fusions and layouts combine."""

from collections import Counter

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from nets import reference
from onnxruntime.capi import onnxruntime_pybind11_state as oracle
from random_graphs import Grower, recipes

import tenon

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
)
ELEMENTWISE = {"Relu", "Tanh", "Sigmoid", "Add", "Sub", "Mul", "Greater", "Where", "Cast"}


def grow(recipe, **options):
    net = Grower(recipe, **options).net
    note(onnx.printer.to_text(onnx.helper.make_graph(net.nodes, "nodes", net.declared, [])))
    return net


def assert_near(got, want, tolerance):
    """Not relative to a small output, which may be the difference of larger tensors."""
    assert got.keys() == want.keys()
    for name, expected in want.items():
        bound = tolerance * (1 + np.abs(expected).max(initial=0))
        np.testing.assert_allclose(got[name], expected, 0, bound, err_msg=name, strict=True)


def grown(net):
    """The inputs, with every dynamic axis of more than one element made longer."""
    feeds = {}
    for declared in net.declared:
        x, dims = net.feeds[declared.name], declared.type.tensor_type.shape.dim
        more = [
            (0, 2 * (bool(dim.dim_param) and n > 1)) for dim, n in zip(dims, x.shape, strict=True)
        ]
        feeds[declared.name] = np.pad(x, more, "wrap") if more else x
    return feeds


def optimizations(net, engine):
    """What the engine's description shows to have been done to the graph."""
    steps = [step["operators"] for step in engine.describe()["steps"]]
    gone = Counter(node.op_type for node in net.nodes) - Counter(op for ops in steps for op in ops)
    fused = {ops[0] for ops in steps if len(ops) > 1}
    found = {
        "programs joined": fused & ELEMENTWISE,
        "attached to a convolution": "Conv" in fused,
        "attached to a product": "MatMul" in fused,
        "scale folded": gone["Mul"] and not gone["Shape"],
        "view of a reshape": gone["Reshape"] or gone["Flatten"],
        "view of a transpose": gone["Transpose"],
        "shape chain dissolved": gone["Shape"],
        "rows shared": any("pitch" in step["format"] for step in engine.describe()["steps"]),
        "view of a slice": gone["Slice"],
    }
    return {name: int(bool(seen)) for name, seen in found.items()}


@pytest.mark.parametrize(("least", "examples"), [(1, 400), (16, 300)])
def test_on_the_cpu(least, examples):
    seen = Counter()

    @settings(SEEDED, max_examples=examples)
    @given(recipes(least))
    def check(recipe):
        net = grow(recipe)
        engine = tenon.build(net.model(), device="cpu", threads=2)
        assert_near(engine.run(net.feeds), reference(net.model(), net.feeds), 2e-5)
        seen.update(optimizations(net, engine))
        feeds = grown(net)
        try:
            want = reference(net.model(), feeds)
        except (oracle.Fail, oracle.InvalidArgument, oracle.RuntimeException):
            return  # Weights and constants tie many dynamic axes to one size.
        assert_near(engine.run(feeds), want, 2e-5)
        seen["another size"] += any(x.shape != net.feeds[name].shape for name, x in feeds.items())

    check()
    assert min(seen.values()) >= 3, seen


def test_a_freed_batch_is_right_or_refused():
    seen = Counter(freed=0, refused=0)

    @settings(SEEDED, max_examples=500)
    @given(recipes(most=8))
    def check(recipe):
        net = grow(recipe, is_static=True)
        try:
            engine = tenon.build(net.model(), device="cpu", threads=1, free_batch=True)
        except tenon.UnsupportedError as refusal:
            assert "the batch must stay" in str(refusal)
            seen["refused"] += 1
            return
        seen["freed"] += 1
        fixed = len(net.feeds["x0"])
        batched = [info.name for info in engine.inputs if info.shape[:1] == ("batch",)]
        others = net.feeds | {name: -net.feeds[name] for name in batched}
        # The first sample is left out, so that every other changes its place in the batch.
        both = {name: np.concatenate([net.feeds[name], others[name]] * 2)[1:] for name in batched}
        got = engine.run(net.feeds | both)
        parts = [reference(net.model(), feeds) for feeds in (net.feeds, others)]
        want = {}
        for name, first in parts[0].items():
            (axis,) = np.flatnonzero(np.not_equal(got[name].shape, first.shape))
            whole = np.concatenate([first, parts[1][name]] * 2, axis)
            want[name] = np.split(whole, [first.shape[axis] // fixed], axis)[1]
        assert_near(got, want, 2e-5)

    check()
    assert min(seen.values()) >= 20, seen


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 2e-5), ("fp16", 2e-2)])
def test_on_the_gpu(device, precision, tolerance):
    # No shrinking, as each try would compile kernels.
    @settings(SEEDED, max_examples=5, phases=[Phase.generate])
    @given(recipes(least=20).filter(lambda recipe: len({move for move, _ in recipe[1]}) > 8))
    def check(recipe):
        net = grow(recipe)
        engine = tenon.build(net.model(), device=device, precision=precision)
        assert_near(engine.run(net.feeds), reference(net.model(), net.feeds), tolerance)

    check()
