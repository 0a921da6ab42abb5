"""The command line: its words, its files and what it prints."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from nets import Net

DIGITS = ROOT / "examples" / "digits"
MODEL = DIGITS / "digits.onnx"


@pytest.fixture
def negate(tenon):
    net = Net()
    return net.finish(net.Neg(net.input(2, 3, dynamic={0: "n"}), name="y")).save(
        tenon.scratch / "negate.onnx"
    )


@pytest.mark.parametrize("command", ["build", "run", "inspect", "bench", "doctor"])
def test_help(tenon, command):
    assert command in tenon("--help").stdout
    text = tenon(command, "--help").stdout
    assert f"usage: tenon {command}" in text and "--device" in text


@pytest.mark.parametrize(
    ("words", "fact"),
    [
        (["frobnicate"], "no command"),
        (["build", MODEL], "-o ENGINE"),
        (["run"], "usage"),
        (["run", MODEL, MODEL], "too many"),
        (["run", MODEL, "--json"], "no option --json"),
        (["run", MODEL, "--precision=fp8"], "tf32, fp32 or fp16"),
        (["run", MODEL, "--shape=image=-1x8"], "8x3x224x224"),
        (["run", MODEL, "--shape=99999999999999999999"], "8x3x224x224"),
        (["run", MODEL, "--workspace=lots"], "512MiB"),
        (["run", MODEL, "--threads=0"], "positive"),
        (["run", MODEL, "--device=gpu"], "cuda:N"),
    ],
)
def test_wrong_usage_exits_with_2(tenon, words, fact):
    assert fact in tenon.refusal(*words, status=2)


def test_build_options_cannot_change_an_engine(tenon):
    assert "already an engine" in tenon.refusal(
        "inspect", tenon.build(MODEL), "--precision=fp16", status=2
    )


def test_the_model_is_never_overwritten(tenon, negate):
    before = negate.read_bytes()
    assert "would replace" in tenon.refusal("build", negate, "-o", negate)
    assert negate.read_bytes() == before


def test_a_gpu_that_is_not_there_is_an_error(tenon, device):
    assert any(
        fact in tenon.refusal("inspect", MODEL, "--device=cuda:99")
        for fact in ("driver", "no cuda:99")
    )


def test_auto_says_which_device_it_chose_unless_quiet(tenon, negate):
    assert tenon("inspect", negate).stderr.startswith("tenon: using ")
    assert tenon("inspect", negate, "-q").stderr == ""


def test_results_are_printed_when_no_file_is_named(tenon, negate):
    flags = tenon.input_flags({"x0": np.array([[1, 2.5, -3]], np.float32)})
    assert tenon("run", negate, *flags).stdout.split() == [
        "y:",
        "float32",
        "[1,3]",
        "-1",
        "-2.5",
        "3",
    ]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "form", [np.asfortranarray, lambda x: x.astype(">f4")], ids=["fortran", "big-endian"]
)
def test_npy_forms(tenon, negate, version, form):
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    with (path := tenon.scratch / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, form(x), version)
    tenon("run", negate, "--input", path, "--output", tenon.scratch / "y.npy")
    np.testing.assert_array_equal(np.load(tenon.scratch / "y.npy"), -x, strict=True)


@pytest.mark.parametrize(
    ("array", "damage", "fact"),
    [
        (np.zeros((2, 3)), lambda file: file, "is float32, but the buffer holds float64"),
        (np.zeros((3, 2), np.float32), lambda file: file, "[n,3], not [3,2]"),
        (np.zeros((2, 3), np.float32), lambda file: file[:-1], "needs 24 bytes, but 23"),
        (np.zeros((2, 3), np.float32), lambda file: file[:40], "header is cut short"),
        (
            np.zeros((2, 3), np.float32),
            lambda file: file.replace(b"(2,", b"(?,"),
            "header is damaged",
        ),
        (np.zeros((2, 3), np.complex64), lambda file: file, "'<c8'"),
        (np.zeros(1), lambda file: b"1,2,3\n", "not a .npy file"),
    ],
)
def test_wrong_inputs(tenon, negate, array, damage, fact):
    np.save(path := tenon.scratch / "x.npy", array)
    path.write_bytes(damage(path.read_bytes()))
    assert fact in tenon.refusal("run", negate, "--input", path)


def test_names_stay_text(tenon, device):
    names = 'in=put/é: "0"\\', "*/ out=put\x1b[31m\n%s"
    net = Net()
    net.finish(net.Relu(net.input(2, name=names[0], dynamic={0: 'a"b'}), name=names[1]))
    engine = tenon.build(
        net.save(tenon.scratch / "m.onnx"),
        "--device",
        device,
        f"--shape={names[0]}=2",
        '--metadata=k"=v=1',
    )
    described = tenon.inspect(engine, "--device", device)
    assert (described["inputs"][0]["name"], described["outputs"][0]["name"]) == names
    assert described["metadata"] == {'k"': "v=1"}
    assert "\x1b" not in tenon("inspect", engine, "--device=cpu").stdout
    got = tenon.run(engine, net.feeds, net.outputs, "--device", device)
    np.testing.assert_array_equal(got[names[1]], np.maximum(net.feeds[names[0]], 0))
    assert json.loads(tenon("bench", engine, "--json", "--runs=1").stdout)["timings"][0][
        "shapes"
    ] == {names[0]: [2]}


def test_names_that_are_not_utf8_still_give_json(tenon, negate):
    negate.write_bytes(negate.read_bytes().replace(b"x0", b"x\xff"))
    assert tenon.inspect(negate)["inputs"][0]["name"] == "x\ufffd"


def test_inspect_shows_tensors_steps_tactics_and_memory(tenon):
    text = tenon("inspect", MODEL, "--device=cpu", "--shape=4x1x8x8").stdout
    for fact in (
        "image: float32 [batch,1,8,8]",
        "scores: float32 [batch,10]",
        "Conv+Relu",
        "[4,16,8,8]",
        "gemm-",
        "KiB",
    ):
        assert fact in text


def test_bench_times_each_shape(tenon, device):
    flags = "--device", device, "--json", "--runs=5", "--shape=1x1x8x8", "--shape=3x1x8x8"
    timings = json.loads(tenon("bench", MODEL, *flags).stdout)["timings"]
    assert [(t["shapes"]["image"][0], t["runs"]) for t in timings] == [(1, 5), (3, 5)]
    assert all(0 < t["least_ms"] <= t["median_ms"] <= t["p99_ms"] for t in timings)
    for timing, batch in zip(timings, (1, 3), strict=True):
        rate = 1e3 * batch / timing["queued_ms"]
        assert timing["samples_per_second"] == pytest.approx(rate, rel=1e-2)
        assert (timing["input_copy_ms"] > 0) == (timing["output_copy_ms"] > 0) == (device == "cuda")


def test_bench_asks_for_a_shape_that_it_cannot_guess(tenon):
    net = Net()
    model = net.finish(net.Relu(net.input(1, 2, dynamic={1: "w"}))).save(tenon.scratch / "m.onnx")
    assert "--shape" in tenon.refusal("bench", model)


def test_doctor_says_what_is_missing(tenon, device):
    report = json.loads(tenon("doctor", "--json", "--device", device).stdout)
    assert report["cpu"]["threads"] >= 1 and bool(report["gpus"]) != bool(
        report["driver"]["problem"]
    )
    assert "set TENON_NVRTC" in tenon("doctor", env={"TENON_NVRTC": "/nonexistent"}).stdout


def shown_on_a_terminal(tenon, *words):
    if tenon.is_windows:
        pytest.skip("Wine draws a console of its own")
    ours, theirs = pty.openpty()
    command = [*tenon.wrapper, tenon.folder / "tenon", *words, "--device=cpu"]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    assert tenon(*words, "--device=cpu").stderr == ""
    return shown


def test_a_build_has_a_progress_bar_that_is_erased(tenon, nvrtc):
    shown = shown_on_a_terminal(tenon, "build", MODEL, "-o", tenon.scratch / "e", "--target=sm_87")
    assert shown.startswith(b"compiling [....") and shown.endswith(b"\r\x1b[K")


def test_so_have_pictures(tenon, studio):
    studio.fill(3)
    shown = shown_on_a_terminal(tenon, "run", MODEL, studio.folder)
    assert shown.startswith(b"pictures  [....") and shown.endswith(b"] 2/3\r\x1b[K")
