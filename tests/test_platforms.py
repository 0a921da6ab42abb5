"""What differs between operating systems: paths, files and libraries."""

import shutil

import numpy as np
import onnx
import pytest
from compare import assert_close
from conftest import ROOT
from nets import Net, reference


@pytest.fixture
def folder(tenon):
    (tenon.scratch / "模型 é").mkdir()
    return tenon.scratch / "模型 é"


def spelt(tenon, path):
    return "Z:" + str(path).replace("/", "\\") if tenon.is_windows else str(path)


def test_any_letters_in_paths_and_external_weights(tenon, folder):
    net = Net()
    net.finish(net.MatMul(net.input(2, 1500), net.normal(1500, 3000)))  # For several readers.
    onnx.save(net.model(), folder / "m.onnx", save_as_external_data=True, location="вес.bin")
    for _ in ("makes it", "replaces it"):
        tenon("build", spelt(tenon, folder / "m.onnx"), "-o", spelt(tenon, folder / "引擎"))
    got = tenon.run(spelt(tenon, folder / "引擎"), net.feeds, net.outputs)
    assert_close(got, reference(net.model(), net.feeds), 1e-4)
    assert sorted(path.name for path in folder.iterdir()) == ["m.onnx", "вес.bin", "引擎"]


def test_weights_outside_the_models_folder_are_refused(tenon, folder):
    net = Net()
    model = net.finish(net.Add(net.input(400), net.normal(400))).model()
    onnx.save(model, tenon.scratch / "m.onnx", save_as_external_data=True, location="w.bin")
    model.graph.initializer[0].external_data[0].value = (
        "..\\w.bin" if tenon.is_windows else "../w.bin"
    )
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in tenon.refusal("inspect", spelt(tenon, folder / "m.onnx"))


def test_a_folder_is_no_file(tenon, folder):
    assert any(word in tenon.refusal("inspect", folder) for word in ("folder", "directory"))


def test_a_plugin_is_loaded(tenon, folder):
    net = Net()
    model = net.finish(net.Relay(net.input(3), domain="test")).save(folder / "m.onnx")
    library = shutil.copy(next(tenon.folder.glob("sample_plugins.*")), folder)
    got = tenon.run(model, net.feeds, net.outputs, "--plugin", spelt(tenon, library))
    np.testing.assert_array_equal(*got.values(), *net.feeds.values())
    assert "cannot load plugins" in tenon.refusal("inspect", model, "--plugin", model)


def test_the_caches_folder_is_made(tenon, stand_in, folder):
    env = stand_in() | {"TENON_CACHE_DIR": spelt(tenon, folder / "a" / "b")}
    tenon.build(ROOT / "examples/digits/digits.onnx", "--device=cuda", env=env)
    assert list((folder / "a" / "b").glob("*.kernel"))


def test_reals_in_a_prototxt(tenon, folder):
    (model := folder / "net.prototxt").write_bytes(
        b'input: "x"\r\ninput_shape { dim: 1 dim: 2 }\r\nlayer { name: "y" type: "ReLU" '
        b'bottom: "x" top: "y" relu_param { negative_slope: 2.5e-1 } }\r\n'
    )
    assert tenon.run(model, {"x": np.float32([[-8, 3]])}, ["y"])["y"].tolist() == [[-2, 3]]
