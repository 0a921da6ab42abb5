"""A trained classifier sees in real photographs what ONNX Runtime sees."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compare import assert_close
from nets import reference

import tenon

FOLDER = Path(os.environ.get("TENON_PHOTOGRAPHS", Path(__file__).parents[3] / "shared" / "data"))
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# ImageNet's classes for what two of the shared photographs show.
KNOWN = {"chelsea": range(281, 286), "coffee": (967, 968)}


def load_photograph(path):
    """As ImageNet's classifiers expect it."""
    from PIL import Image, ImageOps

    with Image.open(path) as image:
        pixels = np.asarray(ImageOps.fit(image.convert("RGB"), (224, 224))) / 255
    return ((pixels - MEAN) / DEVIATION).transpose(2, 0, 1).astype(np.float32)


def test_resnet18_finds_the_same_top_class(model_file, device, record_property):
    paths = sorted(FOLDER.glob("*.png"))
    if not paths:
        pytest.skip(f"there are no photographs in {FOLDER}; TENON_PHOTOGRAPHS names another folder")
    model = model_file("resnet18", "torchscript", must_be_trained=True)
    images = np.stack([load_photograph(path) for path in paths])
    want = reference(model, {"image": images})
    classes = want["logits"].argmax(1)
    for path, found in zip(paths, classes, strict=True):
        assert found in KNOWN.get(path.stem, range(1000)), "the weights are not the trained ones"

    shapes = {"image": [images.shape, images[:1].shape]}
    with tenon.build(model, device=device, precision="fp16", shapes=shapes) as engine:
        together = engine.run({"image": images})["logits"]
        singly = np.concatenate([engine.run({"image": image[None]})["logits"] for image in images])
    for logits in (together, singly):
        np.testing.assert_array_equal(logits.argmax(1), classes)
        assert_close({"logits": logits}, want, 1e-2)
    seen = (f"{path.stem} {found}" for path, found in zip(paths, classes, strict=True))
    record_property("measured", f"{model.stem:36} top classes: {', '.join(seen)}")


def test_the_example_names_what_it_sees(python_environment, pytestconfig, tmp_path):
    pytest.importorskip("timm")
    if pytestconfig.getoption("gpu") or not (FOLDER / "chelsea.png").exists():
        pytest.skip("it needs a download, and the shared photographs")
    command = [sys.executable, Path(__file__).parents[2] / "examples" / "photograph.py"]
    command += [FOLDER.resolve() / name for name in ("chelsea.png", "coffee.png")]
    printed = subprocess.check_output(command, env=python_environment, cwd=tmp_path, text=True)
    lines = printed.splitlines()
    assert "cat" in lines[1] and lines[5].split()[1] in ("espresso", "cup")
