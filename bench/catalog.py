"""What the benchmarks measure. It imports no PyTorch, which takes seconds in each process."""

from dataclasses import dataclass, replace
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "build" / "bench"
FIGURES = FOLDER / "gpu.json"  # Of the latest GPU benchmark, by "MODEL:BATCH".


@dataclass(frozen=True)
class Workload:
    inputs: dict[str, tuple[int, ...]]  # The shape of one sample.
    targets: dict[int, float]  # For each batch size, the speed-up over torch.compile to reach.
    # Runs of output channels whose errors are taken apart, as a small one would be drowned.
    parts: tuple[int, ...] = ()
    # How its file is exported.
    is_dynamo: bool = False
    opset: int = 17
    dynamic_axes: tuple[str, ...] = ("batch",)

    def shapes(self, batches: list[int]) -> dict[str, list[tuple[int, ...]]]:
        return {name: [(n, *sample) for n in batches] for name, sample in self.inputs.items()}


def images(height: int, width: int) -> dict[str, tuple[int, ...]]:
    return {"x": (3, height, width)}


def text(length: int) -> dict[str, tuple[int, ...]]:
    return {"ids": (length,), "mask": (length,)}


CONVOLUTIONAL = {
    "resnet50": Workload(images(224, 224), {1: 2.5, 8: 2.1, 128: 1.85}),
    "efficientnet_b0": Workload(images(224, 224), {1: 2.0, 128: 1.8}),
    "arcface50": Workload(images(112, 112), {10: 1.7}),
    "deeplabv3": Workload(images(360, 640), {1: 1.6}),
}
TRANSFORMERS = {
    "vit_b16": Workload(images(224, 224), {1: 2.0, 64: 1.3}),
    "bert_base": Workload(text(128), {1: 2.3, 64: 1.3}),
}
GROUPS = {
    "Convolutional networks": CONVOLUTIONAL,
    "Other convolutional networks": {
        "yolov8n": Workload(images(640, 640), {1: 1.5, 16: 1.5}, parts=(4, 80)),
        "mobilenet_v3": Workload(images(224, 224), {1: 1.5, 16: 1.5}),
        "unet": Workload(images(256, 256), {1: 1.5, 16: 1.5}),
        "convnext_tiny": Workload(images(224, 224), {1: 1.5, 16: 1.5}),
    },
    "Transformers": TRANSFORMERS,
    "Other transformers": {
        "minilm": Workload(text(128), {1: 1.25, 16: 1.25}),
        "gpt2": Workload(text(256), {1: 1.25, 16: 1.25}),
        "whisper_tiny": Workload({"x": (80, 3000)}, {1: 1.25, 16: 1.25}),
        "detr": Workload(images(480, 640), {1: 1.25, 16: 1.25}),
        "swin_t": Workload(images(224, 224), {1: 1.25, 16: 1.25}),
    },
}
USUAL = {name: workload for group in GROUPS.values() for name, workload in group.items()}
# What follows a dot in a name tells apart the files of one model.
EXPORTS = {
    f"{name}.{exporter}{opset}": replace(workload, is_dynamo=exporter == "dynamo", opset=opset)
    for name, workload in TRANSFORMERS.items()
    for exporter in ("torchscript", "dynamo")
    for opset in (14, 20)
}
GROUPS["Other exports"] = EXPORTS
ANY_LENGTH = "bert_base.any_length"
WORKLOADS = USUAL | EXPORTS
WORKLOADS[ANY_LENGTH] = replace(TRANSFORMERS["bert_base"], dynamic_axes=("batch", "length"))


def model_path(name: str) -> Path:
    return FOLDER / f"{name}.onnx"
