"""Other projects' programs, unmodified, on the tensorrt stand-in."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from nets import Net
from zoo import require

import tenon

HERE = Path(__file__).parent
# No telemetry, no downloads, and nothing installed.
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "POLYGRAPHY_AUTOINSTALL_DEPS": "0"}


@pytest.fixture
def run(device, python_environment, tmp_path):
    def run(*words):
        environment = python_environment | OFFLINE | {"YOLO_CONFIG_DIR": str(tmp_path)}
        # In a file, so that a program which is stopped leaves it behind.
        with (tmp_path / "output.log").open("w+") as log:
            status = subprocess.call(
                [sys.executable, "-u", "-m", "tenon.compat", *words],
                env=environment | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}),
                cwd=tmp_path,
                stdout=log,
                stderr=log,
            )
            log.seek(0)
            print(output := log.read())
        assert status == 0
        return output

    return run


@pytest.mark.parametrize(
    ("settings", "bound"),
    [
        pytest.param({"dynamic": False, "batch": 1}, 5e-3, id="fixed"),
        pytest.param({"dynamic": True, "batch": 2, "quantize": 16}, 2e-2, id="dynamic-fp16"),
    ],
)
def test_ultralytics_exports_an_engine_and_predicts(run, device, tmp_path, settings, bound):
    require("ultralytics")
    run(HERE / "ultralytics_round_trip.py", device, json.dumps(settings))
    got, want = np.load(tmp_path / "results.npz").values()
    assert got.shape == want.shape
    for part in (slice(4), slice(4, None)):
        error = np.linalg.norm(got[:, part] - want[:, part]) / np.linalg.norm(want[:, part])
        print(f"relative error of the boxes, and then of the scores: {error:.1e}")
        assert error < bound


@pytest.fixture
def polygraphy(run, tmp_path):
    require("polygraphy")
    # What its installer puts on the PATH.
    (tmp_path / "command.py").write_text(
        "from polygraphy.tools import main\nraise SystemExit(main())"
    )
    net = Net()
    x = net.Relu(net.conv(net.input(2, 3, 16, 16, name="x", dynamic={0: "batch"}), 3, 8, (3, 3)))
    scores = net.Softmax(net.Flatten(net.GlobalAveragePool(x)), name="scores")
    net.finish([scores, net.NonZero(net.Greater("x", 0.5), name="places")])
    net.save(tmp_path / "net.onnx")
    return lambda *words: run("command.py", *words)


PROFILE = [
    f"--trt-{which}-shapes=x:[{n},3,16,16]" for which, n in (("min", 1), ("opt", 2), ("max", 4))
]


def test_polygraphy_converts_and_inspects(polygraphy, tmp_path):
    polygraphy("convert", "net.onnx", "-o", "net.engine", "--fp16", *PROFILE)
    description = tenon.load(tmp_path / "net.engine", device="cpu").describe()
    assert description["precision"] == "fp16" and description["inputs"][0]["max_shape"][0] == 4
    assert "max=(4, 3, 16, 16)" in polygraphy("inspect", "model", "net.engine")


# Polygraphy takes its memory from libcudart itself, which needs a GPU.
@pytest.mark.gpu
@pytest.mark.parametrize("words", [[], [*PROFILE, "--input-shapes=x:[3,3,16,16]"]])
def test_polygraphy_finds_that_it_agrees_with_onnx_runtime(polygraphy, words):
    assert "PASSED" in polygraphy("run", "net.onnx", "--trt", "--onnxrt", *words)
