"""Classifies photographs with a trained ResNet-18, which it fetches by name.

    pip install timm onnx
    python examples/photograph.py cat.jpg photos/

The engine keeps the preprocessing and the labels, so from then on
`tenon run resnet18.engine cat.jpg` is all that it takes.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

MODEL, ENGINE = "timm/resnet18.a1_in1k", Path("resnet18.engine")


def tenon(*words: object) -> int:
    return subprocess.call([sys.executable, "-m", "tenon", *map(str, words)])


def build(folder: Path) -> int:
    import timm
    import torch

    model = timm.create_model(f"hf_hub:{MODEL}", pretrained=True).eval()
    wanted = timm.data.resolve_model_data_config(model)
    torch.onnx.export(
        model,
        (torch.zeros(1, *wanted["input_size"]),),
        folder / "model.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamo=False,
    )
    (folder / "labels.txt").write_text("\n".join(timm.data.ImageNetInfo().label_descriptions()))
    return tenon(
        *("build", folder / "model.onnx", "-o", ENGINE, "--precision=fp16", "--free-batch"),
        f"--labels={folder / 'labels.txt'}",
        f"--resize=crop:{wanted['crop_pct']}",
        *(f"--{key}={','.join(map(str, wanted[key]))}" for key in ("mean", "std")),
    )


def main() -> int | str | None:
    if len(sys.argv) < 2:
        return __doc__
    with TemporaryDirectory() as folder:
        status = 0 if ENGINE.exists() else build(Path(folder))
    return status or tenon("run", ENGINE, "--top=3", *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
