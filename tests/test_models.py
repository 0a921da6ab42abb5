"""Third-party models from several exporters, built in one process and run in another."""

import json

import numpy as np
import pytest
from compare import assert_close, error
from nets import reference

MODELS = ["mnist_cntk", "mnist_keras", "ppocr_cls", "selfie_segmentation", "yunet"]
NO_NVRTC = {"TENON_NVRTC": "/nonexistent/libnvrtc.so"}


def stored(folder):
    files = json.loads((folder / "io.json").read_text())
    return [
        {name: np.load(folder / file) for name, file in files[role].items()}
        for role in ("inputs", "outputs")
    ]


def check(tenon, folder, device, precision, tolerance, files=None):
    feeds, want = stored(folder)
    engine = tenon.build(
        *files or [folder / "model.onnx"], "--device", device, "--precision", precision
    )
    got = tenon.run(engine, feeds, want, "--device", device, env=NO_NVRTC)
    print(
        folder.name,
        precision,
        f"worst error {max(error(got[name], want[name]) for name in want):.1e}",
    )
    assert_close(got, want, tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_float32(tenon, shared_models, device, name):
    check(tenon, shared_models / name, device, "fp32", 1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["tf32", "fp16"])
@pytest.mark.parametrize("name", MODELS)
def test_tensor_cores(tenon, shared_models, device, precision, name):
    check(tenon, shared_models / name, device, precision, 1e-2)


def test_sizes_that_it_was_not_built_for_need_no_compiler(tenon, shared_models, device):
    model = shared_models / "yunet" / "model.onnx"
    picture = stored(model.parent)[0]["input"]
    engine = tenon.build(model, "--device", device, "--precision=fp16", "--shape=1x3x160x160")
    for batch, height, width in [(3, 96, 224), (1, 480, 640), (7, 320, 288), (5, 160, 160)]:
        tiled = np.tile(picture, (1, 1, 3, 4))
        feeds = {
            "input": np.concatenate(
                [np.roll(tiled, -8 * n, (2, 3))[..., :height, :width] for n in range(batch)]
            )
        }
        want = reference(model, feeds)
        got = tenon.run(engine, feeds, want, "--device", device, env=NO_NVRTC)
        assert_close(got, want, 1e-2 if device == "cuda" else 1e-4)


def test_a_size_that_the_graph_cannot_take_names_the_node(tenon, shared_models):
    flags = tenon.input_flags({"input": np.zeros((1, 3, 176, 160), np.float32)})
    message = tenon.refusal("run", tenon.build(shared_models / "yunet" / "model.onnx"), *flags)
    for fact in ("'input' [1,3,176,160]", "(Add)", "[1,64,11,10]", "[1,64,10,10]"):
        assert fact in message
