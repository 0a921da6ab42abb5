"""The models that `make test-models` runs, their inputs, and the folder that keeps their files."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(os.environ.get("TENON_ZOO", Path(__file__).resolve().parents[2] / "build" / "zoo"))
EXPORTERS = ("torchscript", "dynamo")


def require(*packages):
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed; see tests/models/requirements.txt")


def pictures(batch, height, width):
    """In [0, 1], with patches of several sizes, so that no two places look alike to a detector."""
    random, total = np.random.default_rng(0), 0
    for size in (1, 4, 16, 64):
        patches = random.random((batch, 3, height // size + 1, width // size + 1))
        total = total + patches.repeat(size, 2).repeat(size, 3)[..., :height, :width]
    return {"image": (total / 4).astype(np.float32)}


def tokens(batch, length):
    """The last sentence is shorter than the others."""
    mask = np.ones((batch, length), np.int64)
    mask[-1, length - length // 4 :] = 0
    ids = np.random.default_rng(0).integers(200, 1000, (batch, length))
    return {"input_ids": ids, "attention_mask": mask}


def typed_tokens(batch, length):
    return tokens(batch, length) | {"token_type_ids": np.zeros((batch, length), np.int64)}


def spectrograms(batch):
    return {"features": np.random.default_rng(0).uniform(-1, 1, (batch, 80, 3000)).astype("f")}


def phonemes(length):
    """The scales are of the noise, of the durations, and of the durations' noise."""
    return {
        "input": np.random.default_rng(0).integers(14, 60, (1, length)),
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),
    }


@dataclass(frozen=True)
class Model:
    feeds: Callable[..., dict[str, np.ndarray]]
    sizes: tuple[tuple[int, ...], ...]  # Arguments of `feeds`. The first are the exporter's.
    hub: str = ""  # The repository of its trained weights.
    published: str = ""  # The ONNX file in there, for a model that is not exported here.
    exporters: tuple[str, ...] = EXPORTERS
    needs: str = "transformers"  # The package that defines it.
    tolerance: float = 1e-4  # In float32.


MODELS = {
    "resnet18": Model(
        pictures,
        ((2, 224, 224), (1, 160, 288)),
        "timm/resnet18.a1_in1k",
        exporters=("torchscript",),
        needs="timm",
    ),
    "resnet50": Model(pictures, ((2, 224, 224), (1, 160, 288)), "microsoft/resnet-50"),
    "vit": Model(pictures, ((2, 224, 224), (1, 224, 224)), "google/vit-base-patch16-224"),
    "detr": Model(pictures, ((2, 256, 320), (1, 352, 224)), "facebook/detr-resnet-50"),
    "bert": Model(typed_tokens, ((2, 48), (3, 13)), "google-bert/bert-base-uncased"),
    "gpt2": Model(tokens, ((2, 32), (1, 9)), "openai-community/gpt2"),
    "whisper": Model(spectrograms, ((2,), (1,)), "openai/whisper-tiny"),
    "minilm": Model(
        typed_tokens,
        ((2, 48), (3, 13)),
        "Xenova/all-MiniLM-L6-v2",
        published="onnx/model.onnx",
        exporters=("published",),
    ),
    "piper": Model(
        phonemes,
        ((31,), (12,)),
        "rhasspy/piper-voices",
        published="en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        exporters=("published",),
        tolerance=1e-3,  # ONNX Runtime with and without its optimisations differs by 1e-4.
    ),
    # The dynamo exporter stops at the branches on data in torchvision's detectors.
    "ssdlite": Model(
        pictures, ((1, 300, 400), (1, 352, 256)), needs="torchvision", exporters=("torchscript",)
    ),
    "maskrcnn": Model(
        pictures, ((1, 200, 280), (1, 300, 240)), needs="torchvision", exporters=("torchscript",)
    ),
    "yolov8n": Model(pictures, ((2, 320, 320), (1, 256, 416)), needs="ultralytics"),
}


def path_of(name, exporter, is_trained, batch=None):
    words = [name, exporter, "trained" if is_trained else "random"]
    return FOLDER / ("-".join(words + [f"batch{batch}"] * bool(batch)) + ".onnx")
