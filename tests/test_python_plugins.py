"""Plugins from Python: NumPy functions and CUDA source."""

import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from nets import Net
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import tenon

X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def register():
    """As tenon.register_plugin, for "Mine" of the domain "test", and only for one test."""
    plugins = []

    def call(name="Mine", **options):
        plugins.append(tenon.register_plugin(name, **{"domain": "test"} | options))
        return plugins[-1]

    yield call
    for plugin in plugins:
        plugin.close()


def mine(*weights, x=X, dynamic=None, outputs=None, **attributes):
    net = Net()
    x = net.input(values=x, dtype=x.dtype, name="x", dynamic=dynamic)
    y = net.Mine(x, *weights, domain="test", name="y", outputs=outputs, **attributes)
    return net.finish(y).model()


def run(model, device="cpu", x=X, **options):
    return tenon.build(model, device=device, **options).run({"x": x})["y"]


def run_script(script, folder, env):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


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


# ---- CUDA source ----

SCALE = """
template <typename T>
__device__ void compute(int64_t i, tn_tensor<const T> x, tn_tensor<const float> absent,
                        tn_tensor<const T> weight, tn_tensor<T> y) {
  const int64_t shifts[] = ATTRIBUTE_shifts;
  const char text[] = ATTRIBUTE_odd____name;
  y[i] = (float)x[i] * (float)weight[i] * ATTRIBUTE_scale + shifts[i % x.dims[1]] + sizeof text
         + (absent.data != nullptr);
}
"""
TEXT = '"\n#error \\'


def scaled(dtype):
    x = X.astype(dtype)
    attributes = {"scale": 0.5, "shifts": [-1, 0, 1], "odd\n#/ name": TEXT}
    return mine("", 2 * x, x=x, **attributes), x


def test_only_cuda_is_refused_on_the_cpu(register):
    register(cuda_source=SCALE)
    with pytest.raises(tenon.UnsupportedError, match=r"node 'y' \(Mine\).*only CUDA code"):
        tenon.build(scaled(np.float32)[0], device="cpu")


def test_only_cuda_serves_a_dynamic_batch_on_a_gpu(python_environment, stand_in, tmp_path):
    """The stand-in's kernels do nothing, so the build gets as far as to notice that."""
    onnx.save(mine(dynamic={0: "n"}), tmp_path / "m.onnx")
    script = """
import tenon
tenon.register_plugin("Mine", domain="test", cuda_source="")
tenon.build("m.onnx", device="cuda")
"""
    _, _, errors = run_script(script, tmp_path, python_environment | stand_in())
    assert "leaves 3 of the 3 elements of output 0 (float32 [1,3]) unwritten" in errors


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int16])
def test_source_gets_its_types_and_attributes(register, device, nvrtc, dtype):
    def cpu(x, absent, weight, *, scale, shifts, **odd):
        return (x.astype("f") * weight.astype("f") * scale + shifts + len(TEXT) + 1).astype(x.dtype)

    register(cpu=cpu, cuda_source=SCALE)
    model, x = scaled(dtype)
    got = run(model, device, x, target="sm_90")
    assert_array_equal(got.astype("f"), X * X + [-1, 0, 1] + len(TEXT) + 1)


@pytest.mark.parametrize(
    ("source", "fact"),
    [
        ("\n\nnonsense", r"cuda_source\(3\)"),
        (
            "__device__ void compute(int64_t, tn_tensor<const double>, tn_tensor<double>) {}",
            "float",
        ),
    ],
)
def test_source_that_does_not_fit_is_refused(register, nvrtc, source, fact):
    register(cpu=abs, cuda_source=source)
    with pytest.raises(tenon.PluginError, match=rf"(?s)node 'y' \(Mine\).*CUDA source.*{fact}"):
        tenon.build(mine(), device="cpu", target="sm_90")


@pytest.mark.gpu
def test_a_block_of_threads_can_share_a_row(register, device):
    source = """
    __device__ void compute(int64_t i, tn_tensor<const float> x, tn_tensor<float> y) {
      __shared__ float parts[256];
      int64_t row = i / 256, lane = i % 256;
      parts[lane] = 0;
      for (int64_t j = lane; j < x.dims[1]; j += 256) parts[lane] += x[row * x.dims[1] + j];
      __syncthreads();
      if (!lane) for (int j = 1; j < 256; j++) parts[0] += parts[j];
      if (!lane) y[row] = parts[0];
      __syncthreads();
    }"""
    register(
        shapes=lambda x: x.shape[:1], cuda_source=source, cuda_threads=lambda x: 256 * x.shape[0]
    )
    x = np.arange(5000, dtype=np.float32).reshape(5, 1000)
    assert_array_equal(run(mine(dynamic={0: "n", 1: "m"}), device, x), x.sum(1))


@pytest.mark.gpu
def test_a_slow_kernel_between_convolutions_is_queued_captured_and_awaited(register, device):
    torch = pytest.importorskip("torch")
    source = """
    __device__ void compute(int64_t i, tn_tensor<const float> x, tn_tensor<float> y) {
      float value = x[i];
      for (long long end = clock64() + 200000; clock64() < end;) {}
      y[i] = fmaxf(value, 0);
    }"""
    net = Net()
    x = net.input(1, 16, 8, 8, name="x")
    for _ in range(3):
        x = net.Relu(net.conv(x, 16, 16, (3, 3), pads=[1] * 4))
    model = net.finish(net.Neg(x, name="y")).model()
    plain = tenon.build(model, device="cpu")
    register("Relu", domain="", cuda_source=source)
    context = tenon.build(model, device=device, precision="fp16").context()
    x, y = torch.zeros(2, 1, 16, 8, 8, device="cuda")
    context.run({"x": x}, out={"y": y})
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        context.enqueue({"x": x}, out={"y": y}, stream=torch.cuda.current_stream())
    for turn in range(6):
        x.copy_(torch.randn(x.shape))
        if turn % 2:
            graph.replay()
        else:
            context.enqueue({"x": x}, out={"y": y}, stream=torch.cuda.current_stream())
        assert_allclose(y.cpu().numpy(), plain.run({"x": x.cpu().numpy()})["y"], atol=0.02)
