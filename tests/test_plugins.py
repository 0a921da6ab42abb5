"""Plugins from shared libraries, through the command: the example, and deliberately broken ones."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from nets import Net
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def samples(tenon, device):
    return ("--plugin", tenon.folder / "sample_plugins.so", "--device", device)


@pytest.fixture
def prelu(tenon):
    return ("--plugin", tenon.folder / "prelu_plugin.so")


def prelu_net():
    net = Net()
    x = net.input(values=np.arange(-6, 6).reshape(1, 3, 2, 2), name="x", dynamic={0: "batch"})
    slopes = np.float32([0.5, 0.25, 2])
    return net.finish(net.Neg(net.PReLU(net.Mul(x, 2.0), slopes, domain="caffe"), name="y"))


def prelu_net_result(x):
    return -np.where(x > 0, 2 * x, 2 * x * np.float32([0.5, 0.25, 2]).reshape(3, 1, 1))


def test_the_example_is_short():
    assert len((ROOT / "examples" / "prelu_plugin.c").read_text().splitlines()) < 80


@pytest.fixture
def mtcnn(shared_models):
    return shared_models / "mtcnn_det1"


FRESH_AND_LOADED = """
import sys, numpy as np, tenon
device, model, weights, library, image, result, path = sys.argv[1:]
plugin, feeds = tenon.load_plugin(library), {"data": np.load(image)}
options = {"weights": weights, "outputs": ["PReLU1"], "workspace": 2**20, "device": device}
with tenon.build(model, **options) as fresh:
    np.save(result, fresh.run(feeds)["PReLU1"])
    fresh.save(path)
engine = tenon.load(path, device=device)
context = engine.context()
assert context.run(feeds)["PReLU1"].tobytes() == np.load(result).tobytes()
engine.close(), context.close(), plugin.close()
"""


def test_a_loaded_engine_gives_the_bits_of_a_fresh_one(
    tenon, device, prelu, mtcnn, python_environment
):
    model, feeds = mtcnn / "model.prototxt", {"data": np.load(mtcnn / "input_0.npy")}
    options = (
        "--weights",
        mtcnn / "model.caffemodel",
        "--outputs",
        "PReLU1",
        "--workspace",
        "1MiB",
    )
    built_in = tenon.run(model, feeds, ["PReLU1"], *options, "--device", "cpu")["PReLU1"]
    fresh, path = tenon.scratch / "fresh.npy", tenon.scratch / "fresh.engine"
    files = (model, options[1], prelu[1], mtcnn / "input_0.npy", fresh, path)
    script = [sys.executable, "-c", FRESH_AND_LOADED, device, *files]
    done = subprocess.run(script, env=python_environment, capture_output=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    words = (*prelu, "--device", device)
    assert_array_equal(tenon.run(path, feeds, ["PReLU1"], *words)["PReLU1"], np.load(fresh))
    assert_allclose(np.load(fresh), built_in, atol=1e-2 if device == "cuda" else 0)
    steps = tenon.inspect(model, *options, *words)["steps"]
    assert [step["name"] for step in steps if "plugin" in step] == ["PReLU1"]
    tenon("check", path, *words)


def test_all_of_a_network_runs_on_plugins_from_an_untidy_file(tenon, device, prelu, mtcnn):
    text = (mtcnn / "model.prototxt").read_text().replace('"', "'").replace("  ", "\t")
    model = tenon.scratch / "untidy.prototxt"
    model.write_bytes(b"\xef\xbb\xbf# A comment\r\n" + text.replace("\n", "\r\n").encode())
    library = shutil.copy(prelu[1], tenon.scratch / "é a=b,c.so")
    words = ("--plugin", library, "--device", device)
    engine = tenon.build(model, "--weights", mtcnn / "model.caffemodel", "--precision=fp32", *words)
    got = tenon.run(engine, {"data": np.load(mtcnn / "input_0.npy")}, ["prob1"], *words)
    assert_allclose(got["prob1"], np.load(mtcnn / "output_1.npy"), atol=1e-5)
    assert "PReLU (domain caffe, version 1, 3 nodes, such as 'PReLU1')" in tenon.refusal(
        "inspect", engine
    )


def test_a_plugins_layer_with_weights_that_do_not_match(tenon, prelu, mtcnn):
    text = (mtcnn / "model.prototxt").read_text()
    model = tenon.scratch / "other.prototxt"
    words = ("inspect", model, "--weights", mtcnn / "model.caffemodel", *prelu, "--device", "cpu")
    model.write_text(text.replace('"PReLU1"', '"renamed"'))
    assert "'renamed'" in tenon.refusal(*words)
    model.write_text(
        text.replace('"PReLU1"', '"X"')
        .replace('"PReLU2"', '"PReLU1"', 1)
        .replace('"X"', '"PReLU2"')
    )
    message = tenon.refusal(*words)
    assert "'PReLU2'" in message and "16 slopes for 10 channels" in message


def test_export_names_a_plugins_node(tenon, prelu):
    model = prelu_net().save(tenon.scratch / "m.onnx")
    words = ("export", model, "-o", tenon.scratch / "out.onnx", *prelu, "--device", "cpu")
    assert "node 'prelu1' (PReLU)" in tenon.refusal(*words)


def test_the_kept_engine_with_a_plugin_runs(tenon, device, prelu):
    x = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 2, 2)
    engine = ROOT / "tests" / "data" / "format-1-plugin.engine"
    got = tenon.run(engine, {"x": x}, ["y"], *prelu, "--device", device)
    assert_array_equal(got["y"], prelu_net_result(x))


def test_an_engine_never_names_or_loads_its_library(tenon, prelu):
    engine = tenon.build(prelu_net().save(tenon.scratch / "m.onnx"), *prelu, "--device", "cpu")
    assert b"prelu_plugin" not in engine.read_bytes()
    message = tenon.refusal("inspect", engine)
    assert "PReLU (domain caffe, version 1, 1 node, such as 'prelu1')" in message
    assert "not registered" in message and "--plugin" in message


def test_cuda_source_is_compiled_into_the_engine(tenon, prelu, nvrtc, stand_in):
    net = prelu_net()
    model = net.save(tenon.scratch / "m.onnx")
    engine = tenon.build(model, *prelu, "--device", "cpu", "--target", "sm_90")
    without_nvrtc = stand_in() | {"TENON_NVRTC": "/nowhere"}
    words = (*prelu, "--device", "cuda")
    step = tenon.inspect(engine, *words, env=without_nvrtc)["steps"][1]
    assert step["plugin"]["method"] == "CUDA source" and not step["on_host"]
    assert tenon.run(engine, net.feeds, ["y"], *words, env=without_nvrtc)["y"].shape == (1, 3, 2, 2)


def test_what_is_not_a_library_of_plugins(tenon):
    model = prelu_net().save(tenon.scratch / "m.onnx")
    for path, fact in [
        (tenon.scratch / "absent.so", "No such file"),
        (model, "m.onnx"),
        (tenon.folder / "libtenon.so", "does not export tn_plugin_library"),
    ]:
        message = tenon.refusal("inspect", model, "--plugin", path)
        assert f"cannot load plugins from '{path}'" in message and fact in message


def test_a_bare_name_is_a_file_in_the_present_folder(tenon, prelu, monkeypatch):
    monkeypatch.chdir(tenon.scratch)
    shutil.copy(prelu[1], "mine.so")
    model = prelu_net().save("m.onnx")
    assert (
        "plugin version 1: CPU function"
        in tenon("inspect", model, "--plugin", "mine.so", "--device", "cpu").stdout
    )


def halves_net():
    net = Net()
    x = net.input(3, 5, name="x", dynamic={0: "rows", 1: "columns"})
    first, second = net.Halves(net.Neg(x), domain="test", outputs=2, name="halves")
    return net.finish([net.Relay(first, domain="test", name="a"), net.Abs(second, name="b")])


@pytest.mark.parametrize("shape", [(3, 5), (1, 1), (0, 4)])
def test_several_outputs_with_sizes_by_plain_arithmetic(tenon, samples, shape):
    engine = tenon.build(halves_net().save(tenon.scratch / "m.onnx"), *samples)
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    got = tenon.run(engine, {"x": x}, ["a", "b"], *samples)
    assert_array_equal(got["a"], -x.ravel()[: x.size // 2])
    assert_array_equal(got["b"], abs(x.ravel()[x.size // 2 :]))


def test_inspect_says_where_each_plugin_runs_on_a_gpu(tenon, stand_in):
    words = ("--plugin", tenon.folder / "sample_plugins.so", "--device", "cuda", "--shape", "3x5")
    model = halves_net().save(tenon.scratch / "m.onnx")
    lines = tenon("inspect", model, *words, env=stand_in()).stdout.splitlines()
    halves, relay = (next(line for line in lines if name in line) for name in ("Halves", "Relay"))
    assert "[7]" in halves and halves.endswith("CPU function, on the host")
    assert relay.endswith("CUDA launch function")


def flawed_net(dynamic=None, **attributes):
    net = Net()
    x = net.input(values=np.ones((2, 4)), name="x", dynamic=dynamic)
    attributes = {"first": 0, "extra": 0, "scribbles": 0} | attributes
    return net.finish(net.Flawed(x, domain="test", name="flawed", **attributes))


FLAWS = {
    "outside output 0 (float32 [2,4]), up to 4 bytes past its end": {"extra": 1},
    "up to 4000 bytes past its end": {"extra": 1000},
    "outside output 0 (float32 [2,4]), before its start": {"first": -1},
    "leaves 3 of the 8 elements of output 0 (float32 [2,4]) unwritten, from index 5": {"extra": -3},
    "writes to input 0 (float32 [2,4])": {"scribbles": 1},
    "outside output 0 (float32 [1,4]), up to 16 bytes": {"rows": 1},
    "leaves 4 of the 12 elements": {"rows": 3},
    "impossible shape [-2,4]": {"rows": -2},
    "impossible shape [4611686018427387904,4]": {"rows": 2**62},
    "rank 17, but the limit on rank is 16": {"rank": 17},
    "output 0 no valid type": {"type": 8},
    "shape rule failed: not these": {"refusal": "not these"},
    "attribute 'rows' must be one integer": {"rows": "two"},
    "4294967296 bytes of workspace, but the engine's limit is 1073741824": {"workspace": 2**32},
}


@pytest.mark.parametrize("fact", FLAWS)
def test_a_broken_plugin_is_refused_at_build(tenon, samples, fact):
    model = flawed_net(**FLAWS[fact]).save(tenon.scratch / "m.onnx")
    message = tenon.refusal("build", model, "-o", tenon.scratch / "m.engine", *samples)
    assert fact in message and "node 'flawed' (Flawed)" in message
    assert not (tenon.scratch / "m.engine").exists()


@pytest.mark.parametrize(
    ("attributes", "fact"),
    [
        ({"failure": "out of cheese"}, "the plugin failed: out of cheese"),
        ({"adds": 1}, "leaves 8 of the 8 elements"),
        ({"extra": 1, "dynamic": {0: "rows", 1: "columns"}}, "outside output 0 (float32 [2,32])"),
    ],
)
def test_a_broken_cpu_function_is_refused_at_build(tenon, attributes, fact):
    model = flawed_net(**attributes).save(tenon.scratch / "m.onnx")
    words = ("--plugin", tenon.folder / "sample_plugins.so", "--device", "cpu")
    message = tenon.refusal("inspect", model, *words)
    assert fact in message and "node 'flawed' (Flawed)" in message


def test_a_cache_that_cannot_be_made(tenon, samples):
    net = Net()
    net.finish(net.Relay(net.input(2), domain="test", name="relay", refuses_cache=1))
    message = tenon.refusal("inspect", net.save(tenon.scratch / "m.onnx"), *samples)
    assert "node 'relay' (Relay): the plugin failed: no cache today" in message


def test_a_rule_that_compares_unknown_sizes_is_caught_by_the_run(tenon, samples):
    engine = tenon.build(flawed_net({0: "n"}, most_rows=2).save(tenon.scratch / "m.onnx"), *samples)
    flags = tenon.input_flags({"x": np.ones((3, 4), np.float32)})
    message = tenon.refusal("run", engine, *flags, *samples)
    assert "output 0 float32 [2,4], but its earlier answer implies float32 [3,4]" in message


def test_check_guards_a_plugin_on_real_inputs(tenon, samples):
    net = flawed_net()
    engine = tenon.build(net.save(tenon.scratch / "m.onnx"), *samples)
    report = tenon("check", engine, *tenon.input_flags(net.feeds), *samples, "--json").stdout
    assert json.loads(report)["problem"] is None
    flags = tenon.input_flags({"x": 1000 * net.feeds["x"]})
    message = tenon.refusal("check", engine, *flags, *samples)
    assert "node 'flawed' (Flawed): the plugin writes to input 0" in message


@pytest.mark.gpu
def test_check_compares_cuda_with_the_cpu_function(tenon, samples):
    model = flawed_net(adds=1).save(tenon.scratch / "m.onnx")
    assert "CUDA source and its CPU function disagree" in tenon.refusal("check", model, *samples)


def test_a_plugin_is_not_assumed_to_keep_samples_apart(tenon, samples):
    model = flawed_net().save(tenon.scratch / "m.onnx")
    assert "may mix the samples" in tenon.refusal("inspect", model, "--free-batch", *samples)
