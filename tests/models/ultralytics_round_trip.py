"""Has Ultralytics export a YOLOv8n as a TensorRT engine and predict with it. Needs the runner.

Without a GPU, Ultralytics refuses both, so only its builder is called, and Tenon runs the result.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from architectures import calibrate, calibration_pictures, center
from ultralytics import YOLO
from ultralytics.utils.export.engine import onnx2engine

import tenon

SIZE = 160


def make_detector():
    torch.manual_seed(0)
    yolo = YOLO("yolov8n.yaml")
    with torch.no_grad():
        calibrate(yolo.model, lambda: yolo.model(calibration_pictures(SIZE)))
        center(yolo.model.model[-1].cv3, lambda: yolo.model(calibration_pictures(SIZE)))
    return yolo


def on_gpu(yolo, images, settings):
    exported = YOLO(yolo.export(format="engine", device=0, **settings), task="detect")
    results = exported.predict(images, conf=0.6, device=0)
    assert len(results) == len(images) and all(len(result.boxes) for result in results)
    backend = exported.predictor.model
    return backend(images.to("cuda", torch.float16 if backend.fp16 else None)).float().cpu().numpy()


def on_cpu(yolo, images, settings):
    quantize = settings.pop("quantize", None)
    shape = (settings["batch"], 3, SIZE, SIZE)
    model = yolo.export(format="onnx", **settings)
    file = onnx2engine(model, quantize=quantize, dynamic=settings["dynamic"], shape=shape)
    return tenon.load(Path(file)).run({"images": images.numpy()})["output0"]


def main(device, settings):
    yolo, settings = make_detector(), {"imgsz": SIZE, "simplify": False, **json.loads(settings)}
    images = calibration_pictures(SIZE)[:1].clamp(0, 1)
    if settings["dynamic"]:
        images = images[..., :128].contiguous()
    with torch.no_grad():
        want = yolo.model(images)[0].numpy()
    got = (on_cpu if device == "cpu" else on_gpu)(yolo, images, settings)
    np.savez("results.npz", got=got, want=want)


if __name__ == "__main__":
    main(*sys.argv[1:])
