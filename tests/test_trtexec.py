"""`tenon trtexec`: its flags, and the lines that scripts parse."""

import json
import re

import numpy as np
import pytest
from conftest import ROOT
from nets import Net, reference

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
BRIEFLY = ("--warmUp=0", "--duration=0")
HALVES = "--inputIOFormats=fp16:chw --outputIOFormats=fp16:chw"
STAMP = r"\[\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d\] \[I\] "


@pytest.fixture
def trtexec(tenon, device):
    def call(*words, **options):
        return tenon("trtexec", f"--device={device}", *BRIEFLY, *words, **options)

    return call


def read_json(path):
    return json.loads(path.read_text())


def test_the_summary_is_as_scripts_parse_it(trtexec, tmp_path):
    times = tmp_path / "times.json"
    flags = ("--shapes=image:4x1x8x8", "--iterations=20", "--infStreams=2", "--useCudaGraph")
    lines = trtexec(f"--onnx={DIGITS}", *flags, f"--exportTimes={times}").stdout.splitlines()
    assert lines[0].startswith("&&&& RUNNING TensorRT.trtexec [TensorRT v8601] # tenon trtexec ")
    assert lines[-1] == lines[0].replace("RUNNING", "PASSED") and " ".join(flags) in lines[0]
    assert all(re.match(STAMP, line) for line in lines[1:-1])

    spread = ", ".join(
        f"{name} = X ms"
        for name in ["min", "max", "mean", "median", *(f"percentile({p}%)" for p in (90, 95, 99))]
    )
    titles = ("Latency", "Enqueue Time", "H2D Latency", "GPU Compute Time", "D2H Latency")
    assert [re.sub(r" [\d.e+-]+ ", " X ", line[26:]) for line in lines[-10:-1]] == [
        "=== Performance summary ===",
        "Throughput: X qps",
        *(f"{title}: {spread}" for title in titles),
        "Total Host Walltime: X s",
        "Total GPU Compute Time: X s",
    ]

    runs = read_json(times)
    compute = np.sort([run["computeMs"] for run in runs])
    fields = [float(field) for field in lines[-5].split()[7::4]]
    want = [compute[0], compute[-1], compute.mean(), np.median(compute), *compute[[35, 37, 39]]]
    assert len(runs) == 40 and compute[0] > 0
    np.testing.assert_allclose(fields, want, rtol=1e-4)
    assert float(lines[-5].split()[15]) == fields[2]
    for run in runs:
        parts = run["h2dMs"] + run["computeMs"] + run["d2hMs"]
        assert run["latencyMs"] == pytest.approx(parts, rel=1e-4)
        assert run["startH2dMs"] <= run["startComputeMs"] <= run["startD2hMs"]


def test_a_saved_engine_gives_the_models_outputs_and_profile(trtexec, tenon, device, tmp_path):
    engine, pixels, out, steps, layers = (tmp_path / name for name in "eposl")
    profile = [
        f"--{kind}Shapes=image:{n}x1x8x8" for kind, n in (("min", 1), ("opt", 2), ("max", 16))
    ]
    flags = ("--noTF32", "--memPoolSize=workspace:1.5G", "--explicitBatch", "--skipInference")
    built = trtexec(f"--onnx={DIGITS}", f"--saveEngine={engine}", *profile, *flags).stdout
    assert "Engine built in" in built and "Throughput" not in built
    described = tenon.inspect(engine, "--device", device)
    assert (described["precision"], described["workspace"]) == ("fp32", 3 << 29)
    assert described["inputs"][0]["max_shape"] == [16, 1, 8, 8]

    images = np.load(DIGITS.with_name("samples.npy"))[:3]
    images.tofile(pixels)
    flags = (f"--exportOutput={out}", f"--exportProfile={steps}", f"--exportLayerInfo={layers}")
    flags += ("--dumpOutput", "--dumpProfile", "--separateProfileRun", "--noDataTransfers")
    load = (f"--loadEngine={engine}", f"--loadInputs='image':{pixels}")
    printed = trtexec(*load, "--shapes=image:3x1x8x8", *flags).stdout
    (scores,) = read_json(out)
    want = reference(DIGITS, {"image": images})["scores"].ravel()
    assert (scores["name"], scores["dimensions"]) == ("scores", "3x10")
    np.testing.assert_allclose(scores["values"], want, atol=1e-5)
    dumped = re.search(rf"scores: \(3x10\)\n{STAMP}(.*)", printed)[1]
    assert [float(value) for value in dumped.split()] == scores["values"]
    assert "H2D Latency: min = 0 ms, max = 0 ms" in printed

    count, *rows = read_json(steps)
    names = [step["name"] for step in described["steps"]]
    assert count == {"count": 10} and [row["name"] for row in rows] == names
    assert sum(row["percentage"] for row in rows) == pytest.approx(100, rel=1e-4)
    assert all(re.search(rf"\d   {re.escape(name)}\n", printed) for name in [*names, "Total"])
    assert read_json(layers) == {"Layers": names, "Bindings": ["image", "scores"]}

    refusal = trtexec(*load, status=1).stderr
    assert "input 'image' needs 512 bytes" in refusal and "has 768" in refusal
    assert "1 to 16" in trtexec(load[0], "--shapes=image:17x1x8x8", status=1).stderr


def test_outputs_whose_size_depends_on_data(trtexec, tmp_path):
    net = Net()
    model = net.finish(net.NonZero(net.input(3, name="in:0"), name="at")).save(tmp_path / "m.onnx")
    np.float32([1, 0, 2]).tofile(values := tmp_path / "values")
    done = trtexec(
        f"--onnx={model}", f"--loadInputs=in:0:{values}", "--dumpOutput", "--dumpProfile"
    )
    assert re.search(rf"at: \(1x2\)\n{STAMP}0 2\n", done.stdout)
    assert re.search(r"\d   at\n.*   Total\n", done.stdout)


@pytest.mark.parametrize(
    ("flags", "precision", "dtype", "batch", "warning"),
    [
        ("", "tf32", "float32", 1, "so it gets 1x1x8x8"),
        ("--int8 --optShapes=image:5x1x8x8", "fp16", "float32", 5, "built in float16"),
        (f"--fp16 --shapes=image:2x1x8x8 {HALVES}", "fp16", "float16", 2, ""),
    ],
)
def test_what_is_built(tenon, tmp_path, flags, precision, dtype, batch, warning):
    engine = tmp_path / "engine"
    words = (f"--onnx={DIGITS}", f"--saveEngine={engine}", "--buildOnly", "--device=cpu")
    warned = tenon("trtexec", *words, *flags.split()).stderr
    assert warning in warned and bool(warning) == bool(warned)
    described = tenon.inspect(engine, "--device", "cpu")
    assert described["precision"] == precision
    ports = described["inputs"] + described["outputs"]
    assert [(p["name"], p["type"], p["shape"][0]) for p in ports] == [
        ("image", dtype, batch),
        ("scores", dtype, batch),
    ]


@pytest.mark.parametrize(
    ("flag", "status", "fact"),
    [
        ("--fp61", 2, "Unknown option: --fp61"),
        ("--fp16=1", 2, "takes no value"),
        ("--shapes", 2, "needs a value"),
        ("--shapes=1x1x8x8", 2, "NAME:VALUE"),
        ("--shapes=image:-1x1x8x8", 2, "not '-1x1x8x8'"),
        ("--shapes=imag:1x1x8x8", 1, "no input 'imag'"),
        ("--minShapes=image:1x1x8x8", 2, "--maxShapes"),
        ("--memPoolSize=workspace:1Q", 2, "not '1Q'"),
        ("--percentile=101", 2, "from 0 to 100"),
        ("--useDLACore=0", 2, "not supported"),
        ("--batch=8", 2, "give it in --shapes"),
        ("--sparsity=force", 2, "not supported"),
        ("--inputIOFormats=fp16:chw2", 2, "not supported"),
        ("--outputIOFormats=int8:chw", 2, "not supported"),
        ("--layerPrecisions=absent:fp32", 1, "'absent'"),
        ("--exportTimes=/dev/full", 1, "No space left"),
    ],
)
def test_refusals_end_with_failed(tenon, flag, status, fact):
    done = tenon("trtexec", f"--onnx={DIGITS}", "--device=cpu", *BRIEFLY, flag, status=status)
    assert done.stdout.splitlines()[-1].startswith("&&&& FAILED TensorRT.trtexec")
    assert done.stderr.count(" [E] ") == 1 and fact in done.stderr


def test_it_keeps_its_model_and_refuses_a_tensorrt_plan(tenon, tmp_path):
    (plan := tmp_path / "nvidia.plan").write_bytes(b"ptrt" + bytes(60))
    refusal = tenon("trtexec", f"--loadEngine={plan}", status=1).stderr
    assert "a TensorRT plan" in refusal and "build an engine from the original model" in refusal
    refusal = tenon("trtexec", f"--onnx={plan}", f"--saveEngine={plan}", status=1).stderr
    assert "would replace" in refusal


def test_a_link_named_trtexec_on_the_stand_in_driver(tenon, stand_in, tmp_path):
    (link := tmp_path / "trtexec").symlink_to(tenon.folder / "tenon")
    words = (f"--onnx={DIGITS}", "--device=1", "--verbose", "--dumpProfile", *BRIEFLY)
    printed = tenon.call(link, *words, env=stand_in(gpus=2)).stdout
    assert "[V] " in printed and "cuda:1" in printed and "Timing trace has 10 queries" in printed
