"""Compiles the programs in cxx/ against include/tenon/compat, and runs them."""

import functools
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from caffe_nets import CaffeNet
from conftest import ROOT
from nets import Net, reference

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
HEADERS = ROOT / "include" / "tenon" / "compat"
DIGITS = ROOT / "examples" / "digits"
BATCH = 16


def compile_with(*command, source=None):
    done = subprocess.run(
        [*command, f"-I{HEADERS}"], input=source, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def program(pytestconfig, tmp_path_factory):
    """Compiles one, once: with CUDA's own runtime for a GPU, and otherwise with a stand-in."""
    build = pytestconfig.getoption("build").resolve()
    if pytestconfig.getoption("gpu"):
        compiler = [shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", f"-Xlinker=-rpath={build}"]
    else:
        compiler = ["c++", "-std=c++11", *WARNINGS, f"-I{ROOT}/tests/cxx/cudart"]
        compiler += [f"-Wl,-rpath,{build}", "-pthread"]
        if "TENON_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text():
            compiler += ["-fsanitize=address"]

    @functools.cache
    def compiled(name, *others):
        path = tmp_path_factory.mktemp("cxx") / name
        sources = [ROOT / "tests" / "cxx" / f"{stem}.cc" for stem in (name, *others)]
        compile_with(*compiler, *sources, "-o", path, f"-L{build}", "-ltenon", "-ldl")
        return path

    return compiled


@pytest.fixture
def machine(device, tmp_path):
    """The variables under which a program finds the device: the CPU, for lack of a driver."""
    if device != "cpu":
        return {}
    (tmp_path / "libcuda.so.1").touch()
    return {"LD_LIBRARY_PATH": str(tmp_path)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current one, with line.onnx."""
    monkeypatch.chdir(tmp_path)
    net = Net()
    twice = net.Mul(net.input(1, 2, dynamic={0: "n"}, name="x"), 2.0, name="twice")
    net.finish(net.Add(twice, 1.0, name="y")).save("line.onnx")
    return tmp_path


def test_programs_of_each_generation_and_their_mistakes(tenon, program, device, machine, folder):
    net = Net()
    net.finish(net.NonZero(net.input(1, 4, name="x"), name="where")).save("nonzero.onnx")
    net = CaffeNet()
    net.ReLU(net.input(10, 2))
    for name, contents in zip(("relu.prototxt", "relu.caffemodel"), net.files(), strict=True):
        (folder / name).write_bytes(contents)
    flags = "--deploy=relu.prototxt --model=relu.caffemodel --output=relu1 --saveEngine=relu.engine"
    flags += " --maxBatch=3 --batch=2 --warmUp=0 --duration=0"
    assert "dimensions 2x2 is" in tenon("trtexec", *flags.split(), env=machine).stdout
    cases = re.findall(r"CASE\((\w+)\)[,}]", (ROOT / "tests/cxx/programs.cc").read_text())
    if device != "cpu":
        cases.remove("survivesEachFailedAllocation")  # It builds a hundred engines.
    done = tenon.call(program("programs", "allocator"), *cases, env=machine)
    assert done.stdout.startswith("&&&& PASSED programs") and "outlivesItsLoggers" in cases
    assert "tenon: there is no tensor 'z'" in done.stderr


def test_profiles_cross_between_cxx_and_python(tenon, program, machine, folder):
    from tenon.compat import tensorrt as trt

    profiles = [[(1, 2), (2, 2), (3, 2)], [(4, 2), (5, 2), (8, 2)]]
    logger, plan = trt.Logger(), folder / "profiles.engine"
    tenon.call(program("programs", "allocator"), "writesProfiles", env=machine)
    engine = trt.Runtime(logger).deserialize_cuda_engine(plan.read_bytes())
    assert [engine.get_tensor_profile_shape("x", n) for n in range(2)] == profiles

    builder = trt.Builder(logger)
    network, config = builder.create_network(1), builder.create_builder_config()
    assert trt.OnnxParser(network, logger).parse_from_file("line.onnx")
    for shapes in profiles:
        profile = builder.create_optimization_profile()
        profile.set_shape("x", *shapes)
        config.add_optimization_profile(profile)
    plan.write_bytes(builder.build_serialized_network(network, config))
    tenon.call(program("programs", "allocator"), "runsByBinding", env=machine)


class FixedBatch:
    """An engine whose exporter fixed the batch, and the program that ignores that."""

    def __init__(self, tenon, path, device, env):
        self.call = functools.partial(tenon.call, path, env=env)
        self.model = onnx.load(DIGITS / "digits.onnx")
        for value in (*self.model.graph.input, *self.model.graph.output):
            value.type.tensor_type.shape.dim[0].dim_value = BATCH
        onnx.save(self.model, tenon.scratch / "fixed.onnx")
        words = ("--device", device, "--precision", "fp32")
        self.engine = tenon.build(tenon.scratch / "fixed.onnx", *words, env=env)
        self.images = np.resize(np.load(DIGITS / "samples.npy"), (2 * BATCH, 1, 8, 8))
        self.pixels = tenon.scratch / "pixels"
        self.images.tofile(self.pixels)

    def run(self, images, gpu=0):
        return self.call(self.engine, self.pixels, images, gpu)


@pytest.mark.parametrize("driver", ["its own", "the stand-in"])
def test_a_fixed_batch_with_buffers_for_another(tenon, program, device, machine, stand_in, driver):
    if driver == "the stand-in" and device != "cpu":
        pytest.skip("the GPU's own driver does this")
    is_real = driver == "its own"
    env = machine if is_real else stand_in()
    case = FixedBatch(tenon, program("fixed_batch"), device if is_real else "cuda", env)

    # Only a driver can tell the size of a bare pointer's memory.
    if device != "cpu" or not is_real:
        for images in (11, 12):
            (error,) = case.run(images).stderr.splitlines()
            assert " [E] [TRT] " in error and "input 'image' needs 4096 bytes" in error
            assert f"fits a batch of {images}, and the engine's batch is fixed at 16" in error
            assert "--free-batch" in error
        (warning,) = case.run(2 * BATCH).stderr.splitlines()
        assert " [W] " in warning and "all after the first 16 would be ignored" in warning

    done = case.run(BATCH)
    assert not done.stderr
    for fact in ("Tenon 0.", "loaded in", "'image'", "[16,10]", "weights", "activations"):
        assert fact in done.stdout
    if is_real:
        scores = np.array(re.findall(r"^score (.*)", done.stdout, re.M), np.float32)
        want = reference(case.model, {"image": case.images[:BATCH]})["scores"]
        np.testing.assert_allclose(scores.reshape(BATCH, 10), want, atol=1e-5)


def test_the_gpu_is_the_one_that_the_program_chose(tenon, program, stand_in):
    done = FixedBatch(tenon, program("fixed_batch"), "cuda", stand_in(gpus=2)).run(BATCH, gpu=1)
    assert "cuda:1" in done.stdout and not done.stderr


def test_what_cannot_be_loaded_says_why(tenon, program, stand_in, tmp_path):
    def refusal(engine, **settings):
        words = (engine, "/dev/null", 1, 0)
        return tenon.call(program("fixed_batch"), *words, status=1, env=stand_in(**settings)).stderr

    (plan := tmp_path / "nvidia.plan").write_bytes(b"ftrt" + bytes(60))
    message = refusal(plan)
    assert "a TensorRT plan" in message and "build an engine from the original model" in message
    assert f"[E] no engine in {plan}\n" in message
    # The CPU must not step in, as the program's pointers are the GPU's.
    assert "Tenon needs 12.0" in refusal(ROOT / "tests/data/format-1.engine", version=11080)


def test_the_headers_need_no_cuda_and_no_exceptions():
    source = "".join(f"#include <{path.name}>\n" for path in sorted(HEADERS.glob("*.h")))
    source += "static_assert(sizeof(nvinfer1::Dims().d[0]) == 8 && NV_TENSORRT_VERSION > 100000);"
    flags = ["-std=c++20", "-fno-exceptions", "-fno-rtti", "-DNV_TENSORRT_MAJOR=10", *WARNINGS]
    compile_with("c++", *flags, "-fsyntax-only", "-xc++", "-", source=source)
