"""Third-party Caffe networks, through the command."""

import numpy as np
import onnx
import pytest
from caffe_nets import opencv
from compare import assert_close
from conftest import missing
from nets import reference
from test_models import NO_NVRTC, check, stored

MODELS = ["lenet_caffe", "mtcnn_det1", "mtcnn_det2", "mtcnn_det3"]


def files(folder):
    return folder / "model.prototxt", "--weights", folder / "model.caffemodel"


@pytest.mark.parametrize("name", MODELS)
def test_float32(tenon, shared_models, device, name):
    check(tenon, shared_models / name, device, "fp32", 1e-4, files(shared_models / name))


@pytest.mark.gpu
@pytest.mark.parametrize("name", MODELS)
def test_float16(tenon, shared_models, device, name):
    check(tenon, shared_models / name, device, "fp16", 1e-2, files(shared_models / name))


def test_lenet_reads_all_200_digits(tenon, shared_models, device):
    data = shared_models.parent / "data"
    digits = np.load(data / "mnist_test_images.npy")[:, None] / np.float32(256)
    engine = tenon.build(*files(shared_models / "lenet_caffe"), "--device", device)
    scores = tenon.run(engine, {"data": digits}, ["prob"], "--device", device)["prob"]
    np.testing.assert_array_equal(scores.argmax(1), np.load(data / "mnist_test_labels.npy"))


@pytest.mark.parametrize("name", ["astronaut", "chelsea"])
def test_mtcnn_on_a_whole_photograph(tenon, shared_models, device, name):
    try:
        import cv2
    except ImportError:
        missing("OpenCV is not installed")
    pixels = cv2.imread(str(shared_models.parent / "data" / f"{name}.png"))[..., ::-1]
    feeds = {"data": np.ascontiguousarray((pixels.T[None] - np.float32(127.5)) / 128)}
    prototxt, flag, weights = files(shared_models / "mtcnn_det1")
    engine = tenon.build(prototxt, flag, weights, "--device", device, "--precision=fp32")
    want = opencv(prototxt.read_bytes(), weights.read_bytes(), feeds, ["conv4-2", "prob1"])
    assert_close(tenon.run(engine, feeds, want, "--device", device, env=NO_NVRTC), want, 1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_its_export_runs_in_onnx_runtime(tenon, shared_models, name):
    feeds, want = stored(shared_models / name)
    path = tenon.scratch / "exported.onnx"
    tenon("export", *files(shared_models / name), "-o", path)
    onnx.checker.check_model(path, full_check=True)
    assert_close(reference(path, feeds), want, 1e-5)


def test_the_weights_of_another_network_are_refused(tenon, shared_models):
    other = shared_models / "mtcnn_det2" / "model.caffemodel"
    message = tenon.refusal(
        "inspect", shared_models / "mtcnn_det1" / "model.prototxt", "--weights", other
    )
    for fact in ("node 'conv1'", str(other), "[28,3,3,3]", "[10,3,3,3]"):
        assert fact in message
