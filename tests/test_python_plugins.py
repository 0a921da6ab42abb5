"""Plugins from Python: shape rules and NumPy functions."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from nets import Net
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper
from python_plugins import X, mine, run, run_script

import tenon


def reloaded(engine):
    return pickle.loads(pickle.dumps(engine))


def test_every_kind_of_attribute_and_weight_survives_saving(register, device):
    attributes = {"i": -(2**40), "f": 0.25, "s": "é", "ints": [1], "floats": [0.5, 2.0]}
    attributes |= {"strings": ["a", ""], "a.b c": 1}
    seen = []

    def cpu(x, absent, weight, *, table, **others):
        seen.append((absent, others))
        return x * weight + table

    register(shapes=lambda x, absent, weight, table: table, cpu=cpu)
    model = mine("", X, table=numpy_helper.from_array(2 * X), **attributes)
    engine = tenon.build(model, device=device, precision="fp16")
    for each in (engine, reloaded(engine)):
        assert_array_equal(each.run({"x": X})["y"], X * X + 2 * X)
    assert seen == 3 * [(None, attributes)]


def test_shapes_serve_dynamic_axes(register, device):
    def shapes(x, repeats):
        rows, columns = x.shape
        assert columns == 3 and repeats.shape == ()
        return [(rows, columns * int(repeats.value)), tenon.PluginTensor((2 * rows + 1,), np.int64)]

    def cpu(x, repeats):
        return np.tile(x, repeats), np.arange(2 * len(x) + 1) - 1

    register(shapes=shapes, cpu=cpu)
    engine = tenon.build(mine(np.int64(2), dynamic={0: "n"}, outputs=2), device=device)
    assert [(info.shape, info.dtype) for info in engine.outputs] == [
        (("n", 6), np.float32),
        ((None,), np.int64),
    ]
    for x in (X, X[:1], X[:0], X):
        got = engine.run({"x": x})
        assert_array_equal(got["y_0"], np.tile(x, 2))
        assert_array_equal(got["y_1"], np.arange(2 * len(x) + 1) - 1)


def test_an_unknown_size_cannot_be_compared(register):
    register(shapes=lambda x: (min(x.shape[0], 5), 3), cpu=lambda x: x[:5])
    with pytest.raises(tenon.PluginError, match=r"node 'y' \(Mine\).*not known until a run"):
        tenon.build(mine(dynamic={0: "n"}), device="cpu")


def test_a_plugin_that_takes_no_made_up_shape_is_built_with_a_warning(register, caplog):
    def shapes(x):
        assert x.shape[1] == 3
        return x

    register(shapes=shapes, cpu=np.negative)
    engine = tenon.build(mine(dynamic={1: "n"}), device="cpu")
    assert "node 'y' (Mine) was not tried" in caplog.text
    with pytest.raises(tenon.PluginError, match="shape rule failed: AssertionError"):
        engine.run({"x": X[:, :2]})
    assert_array_equal(engine.run({"x": X})["y"], -X)


def test_a_built_in_that_is_taken_over_is_neither_folded_nor_fused(register, device):
    net = Net()
    x = net.MatMul(net.input(values=X, name="x"), np.eye(3, dtype=np.float32))
    model = net.finish(net.Add(net.Relu(x), net.Relu(X), name="y")).model()
    before = tenon.build(model, device=device)
    with register("Relu", domain="", cpu=lambda x: x + 10):
        engine = reloaded(tenon.build(model, device=device))
        assert_array_equal(reloaded(before).run({"x": X})["y"], 2 * np.maximum(X, 0))
    assert_array_equal(engine.run({"x": X})["y"], 2 * X + 20)
    with pytest.raises(tenon.UnsupportedError, match=r"Relu \(domain ai.onnx, version 1, 2 nodes"):
        reloaded(engine)


def test_a_plugin_takes_the_place_of_a_models_function(register):
    model = mine()
    body = [helper.make_node("Neg", ["a"], ["b"])]
    model.functions.append(
        helper.make_function("test", "Mine", ["a"], ["b"], body, model.opset_import)
    )
    assert_array_equal(run(model), -X)
    register(cpu=np.abs)
    assert_array_equal(run(model), abs(X))


def test_a_plugin_in_a_branch(register, device):
    register(cpu=np.abs)
    net = Net()
    x, wanted = net.input(values=X, name="x"), net.input(values=True, dtype=bool, name="wanted")
    branches = [lambda: net.Mine(x, domain="test"), lambda: net.Neg(x)]
    then, otherwise = map(net.subgraph, branches)
    net.finish(net.If(wanted, then_branch=then, else_branch=otherwise, name="y"))
    engine = reloaded(tenon.build(net.model(), device=device))
    assert_array_equal(engine.run({"x": X, "wanted": np.array(True)})["y"], abs(X))
    assert_array_equal(engine.run({"x": X, "wanted": np.array(False)})["y"], -X)


def test_a_build_takes_the_newest_version_that_the_model_allows(register):
    model = mine()
    model.opset_import.append(helper.make_opsetid("test", 3))
    register(version=4, cpu=lambda x: x + 4)
    with pytest.raises(tenon.UnsupportedError, match=r"version 3, 1 node.*domain test, version 4"):
        run(model)
    register(version=2, cpu=lambda x: x + 2)
    register(version=1, cpu=lambda x: x + 1)
    with register(version=2, cpu=lambda x: x - 2):
        assert_array_equal(run(model), X - 2)
    assert_array_equal(run(model), X + 2)


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"cpu": lambda x: x.T}, "gave float32 [3, 2] for output 0, but its shape rule says"),
        ({"cpu": lambda x: x.astype("f8")}, "gave float64 [2, 3] for output 0"),
        ({"cpu": lambda x: None}, "gave NoneType for output 0"),
        ({"cpu": lambda x: (x, x)}, "gave 2 outputs, but the node has 1"),
        ({"cpu": lambda x: x.fill(0)}, "read-only"),
        ({"cpu": abs, "shapes": lambda x: None}, "must give a shape"),
        ({"cpu": abs, "shapes": lambda x: (2, 1.5)}, "a size must be an int"),
        ({"cpu": abs, "shapes": lambda x: (None, 3)}, "impossible shape"),
        ({"cpu": abs, "shapes": lambda x: tenon.PluginTensor((), complex)}, "no valid type"),
    ],
)
def test_a_wrong_answer_is_refused_at_build(register, options, fact):
    register(**options)
    with pytest.raises(tenon.PluginError, match=r"node 'y' \(Mine\)") as refusal:
        tenon.build(mine(), device="cpu")
    assert fact in str(refusal.value)


def test_a_subgraph_is_no_attribute_for_a_plugin(register):
    register(cpu=abs)
    with pytest.raises(tenon.UnsupportedError, match="attribute 'body': a plugin takes only"):
        tenon.build(mine(body=onnx.GraphProto(name="empty")), device="cpu")


def test_results_that_look_like_poison_are_taken(register):
    register(cpu=lambda x: np.full_like(x, -1))
    x = X.astype(np.int32)
    assert_array_equal(run(mine(x=x), x=x), np.full_like(x, -1))


def test_an_exception_reaches_the_caller_and_the_context_stays_usable(register, device):
    pending, kept = [], []

    def cpu(x):
        kept.append(x)
        if pending:
            raise pending.pop()
        return x + 1

    register(cpu=cpu)
    context = tenon.build(mine(), device=device).context()
    pending.append(cause := ZeroDivisionError("by %s"))
    with pytest.raises(tenon.PluginError, match=r"node 'y' .*ZeroDivisionError: by %s") as refusal:
        context.run({"x": X})
    assert refusal.value.__cause__ is cause
    pending.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        context.run({"x": X})
    assert_array_equal(context.run({"x": 2 * X})["y"], 2 * X + 1)
    context.close()
    assert_array_equal(kept[1], X)


def test_threads_share_a_plugin_which_may_itself_use_tenon(register, device):
    net = Net()
    net.finish(net.Neg(net.input(values=X, name="x"), name="y"))
    inner = tenon.build(net.model(), device="cpu")
    register(cpu=lambda x: inner.run({"x": x})["y"])
    engine = tenon.build(mine(), device=device)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: engine.run({"x": X + i})["y"], range(40)))
    assert_array_equal(results, [-(X + i) for i in range(40)])


def test_an_engine_keeps_its_plugin_and_then_lets_it_go(register):
    def cpu(x):
        return -x

    watched, plugin = weakref.ref(cpu), register(cpu=cpu)
    engine = tenon.build(mine(), device="cpu")
    with pytest.raises(tenon.ArgumentTypeError, match="each process"):
        pickle.dumps(plugin)
    plugin.close()
    del cpu
    gc.collect()
    assert_array_equal(engine.run({"x": X})["y"], -X)
    engine.close()
    assert watched() is None


def test_exit_is_silent_with_all_still_alive(python_environment, pytestconfig, tmp_path, device):
    onnx.save(mine(), tmp_path / "m.onnx")
    library = pytestconfig.getoption("build").resolve() / "sample_plugins.so"
    script = f"""
import numpy as np, tenon
tenon.load_plugin({str(library)!r})
tenon.register_plugin("Mine", domain="test", cpu=lambda x: x + shift)
shift = 1
engine = tenon.build("m.onnx", device={device!r})
context = engine.context()
print(context.run({{"x": np.zeros((2, 3), "f")}})["y"].sum())
"""
    assert run_script(script, tmp_path, python_environment) == (0, "6.0\n", "")


def test_bad_arguments(register):
    for options, fact in [
        ({}, "needs a CPU function"),
        ({"cpu": 3}, "cpu must be callable"),
        ({"cpu": abs, "version": 0}, "must be positive"),
        ({"cuda_source": b""}, "cuda_source must be a str"),
    ]:
        with pytest.raises(tenon.ArgumentError, match=fact):
            register(**options)
    with pytest.raises(tenon.FileError, match=r"absent\.so"):
        tenon.load_plugin("absent.so")


def test_shapes_pass_a_plugin_in_both_directions(register, device):
    register(shapes=lambda x: (2 * x.shape[0], 3), cpu=lambda x: np.tile(x, (2, 1)))
    net = Net()
    x = net.input(values=X, name="x", dynamic={0: "n"})
    twice = net.Mine(x, domain="test")
    pair = net.Reshape(twice, net.Concat([2], net.Shape(x), axis=0))
    net.finish(net.Reshape(net.Neg(pair), net.Shape(twice), name="y"))
    assert_array_equal(run(net.model(), device, X[:1]), -X[[0, 0]])


def test_an_unknown_caffe_layer_gets_its_parameters(register, device):
    network = b"""
    input: "x" input_shape { dim: 2 dim: 3 }
    layer { name: "mine" type: "Mine" bottom: "x" top: "y" mine_param { shift: 0.5 times: 2 } }
    """
    with pytest.raises(tenon.UnsupportedError, match=r"Mine \(domain caffe.*'mine'"):
        run(network)
    register(
        domain="caffe",
        version=7,
        cpu=lambda x, **given: x * given["mine_param.times"] + given["mine_param.shift"],
    )
    engine = reloaded(tenon.build(network, device=device))
    assert_array_equal(engine.run({"x": X})["y"], 2 * X + 0.5)
