"""`tenon bench --profile`, and the ranges that a profiler gets."""

import itertools
import json

import numpy as np
import pytest
from conftest import ROOT
from nets import Net

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
NAME = 'co"nv\\ é\n</b>'


def profile(tenon, net, *flags):
    model, trace = net.save(tenon.scratch / "m.onnx"), tenon.scratch / "trace.json"
    printed = tenon("bench", model, "--runs=2", "--json", "--profile", trace, *flags).stdout
    (timing,) = json.loads(printed)["timings"]
    return timing["profile"]["steps"], json.loads(trace.read_text("utf-8"))["traceEvents"]


def test_steps_have_their_names_and_their_work(tenon, device):
    net = Net()
    x = net.Conv(net.input(2, 8, 10, 10), net.normal(16, 4, 3, 3), group=2, name=NAME)
    rows = net.Gather(net.normal(1000, 32), net.input(5, dtype=np.int64), name="rows")
    net.finish([x, net.MatMul(rows, net.normal(32, 24), name="dense")])
    steps, events = profile(tenon, net, "--device", device, "--precision=fp32")
    work = {step["name"]: (step["operations"], step["bytes"]) for step in steps}
    assert work[NAME] == (2 * 2 * 16 * 64 * 36, 4 * (1600 + 576 + 2048))
    assert work["rows"] == (0, 4 * 2 * 5 * 32 + 8 * 5)
    assert work["dense"] == (2 * 5 * 32 * 24, 4 * (160 + 768 + 120))

    slices = [event for event in events if event["ph"] == "X"]
    copies = ["inputs to the device", "outputs to the host"] if device == "cuda" else []
    assert [s["name"] for s in slices] == copies[:1] + [s["name"] for s in steps] + copies[1:]
    for one, other in itertools.pairwise(slices):
        assert one["ts"] + one["dur"] == pytest.approx(other["ts"], abs=1e-6)


@pytest.mark.gpu
def test_merged_steps_count_the_work_of_their_layers(tenon, device):
    net = Net()
    x = net.Relu(net.conv(net.input(1, 3, 32, 32), 3, 16, (3, 3), pads=[1] * 4))
    x = net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.conv(net.Relu(net.conv(x, 16, 96, (1, 1))), 96, 96, (3, 3), 96, pads=[1] * 4)
    steps, _ = profile(tenon, net.finish(x), "--device", device, "--precision=fp16")
    terms = 1024 * 16 * 27 + 256 * 96 * (16 + 9)
    assert "Stem" in steps[0]["operators"] and sum(s["operations"] for s in steps) == 2 * terms


def test_loops_and_steps_on_the_host(tenon, device):
    net = Net()
    x, weights = net.input(4, 8), net.normal(8, 8)
    kinds = (np.int64, 0), (np.bool_, 0), (np.float32, 2)
    body = net.subgraph(lambda i, go, y: (go, net.MatMul(y, weights, name="again")), *kinds)
    count = net.Mul(net.input(dtype=np.int64), 7)
    net.finish(net.NonZero(net.Loop(count, True, x, body=body), name="where"))
    steps, _ = profile(tenon, net, "--device", device)
    by_name = {step["name"]: step for step in steps}
    assert (by_name["again"]["runs"], by_name["again"]["operations"]) == (7, 2 * 4 * 8 * 8)
    assert by_name["where"]["on_host"] and by_name["where"]["runs"] == 1


def test_the_table_and_a_trace_for_each_shape(tenon, device):
    trace, shapes = tenon.scratch / "trace.json", ["--shape=1x1x8x8", "--shape=4x1x8x8"]
    text = tenon(
        "bench", DIGITS, "--runs=2", "--profile", trace, "--device", device, *shapes
    ).stdout
    assert text.count("samples a second") == text.count("TFLOP/s") == 2
    assert text.count("ms to the GPU") == 2 * (device == "cuda")
    rows = [line.split() for line in text.splitlines() if line[:5].strip().isdigit()]
    assert [row[1] for row in rows].count("/0/0.4/Conv") == 2
    assert sum(float(row[4].rstrip("%")) for row in rows) == pytest.approx(200, abs=1)
    events = json.loads(trace.read_text())["traceEvents"]
    titles = [event["args"]["name"] for event in events if event["name"] == "process_name"]
    assert titles == ["image [1,1,8,8]", "image [4,1,8,8]"]


def test_a_refused_benchmark_leaves_the_earlier_trace(tenon):
    (trace := tenon.scratch / "trace.json").write_text("earlier")
    engine = tenon.build(DIGITS)
    assert "[batch,1,8,8]" in tenon.refusal("bench", engine, "--profile", trace, "--shape=1x2x8x8")
    assert "would replace" in tenon.refusal("bench", engine, "--profile", engine)
    assert trace.read_text() == "earlier" and not list(tenon.scratch.glob("*.tmp"))


def test_a_profiler_gets_ranges(tenon, device):
    if any("compute-sanitizer" in word for word in tenon.wrapper):
        pytest.skip("the sanitizer adds ranges of its own")
    (listener,) = tenon.folder.glob("nvtx_listener.*")
    words = "run", tenon.build(DIGITS, "--device", device), "--device", device, "-q"
    words += ("--input", DIGITS.with_name("samples.npy"))
    lines = tenon(*words, env={"NVTX_INJECTION64_PATH": str(listener)}).stderr.splitlines()
    steps = tenon.inspect(words[1], "--device", device)["steps"]
    inner = [line for step in steps for line in (f"push {step['name']}", "pop")]
    assert lines == ["push tenon load", "pop", "push tenon run", *inner, "pop"]
    assert not tenon(*words, env={"NVTX_INJECTION64_PATH": "/nonexistent"}).stderr
