"""The blocks of code in the docs, and a folder with the files that they speak of."""

import re

import numpy as np
from caffe_nets import CaffeNet
from conftest import ROOT
from nets import Net
from PIL import Image


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def furnish(folder):
    for name in ("examples", "include", "build"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "digits.onnx").symlink_to(ROOT / "examples" / "digits" / "digits.onnx")

    net = Net()
    x = net.input(1, 3, 224, 224, name="x", dynamic={0: "n"})
    y = net.MatMul(net.Flatten(net.GlobalAveragePool(x)), net.normal(3, 10), name="y")
    net.finish(y).save(folder / "model.onnx")
    np.save(folder / "batch.npy", net.feeds["x"])
    (folder / "labels.txt").write_text("\n".join("abcdefghij"))

    net = Net()
    mask = net.Sigmoid(net.conv(net.input(1, 3, 8, 8), 3, 1, (1, 1)), name="mask")
    net.finish(mask).save(folder / "segmenter.onnx")
    net = Net()
    left, right = (net.input(1, 2, name=name, dynamic={0: "n"}) for name in ("left", "right"))
    boxes, scores = net.Add(left, right, name="boxes"), net.Neg(left, name="scores")
    for name in ("pair", "detector"):
        net.finish(net.Mul(boxes, scores) if name == "pair" else "boxes").save(
            folder / f"{name}.onnx"
        )

    caffe = CaffeNet()
    caffe.PReLU(caffe.conv(caffe.input(1, 3, 4, 4), 3, 2, 1), caffe.normal(2))
    for stems in (("deploy", "net", "picture"), ("det1", "det1", "image")):
        (folder / f"{stems[0]}.prototxt").write_bytes(caffe.files()[0])
        (folder / f"{stems[1]}.caffemodel").write_bytes(caffe.files()[1])
        np.save(folder / f"{stems[2]}.npy", caffe.feeds["x0"])

    for name in ("photos", "masks"):
        (folder / name).mkdir()
    for name in ("cat.jpg", "photos/a.jpg", "photos/b.jpg"):
        Image.new("RGB", (40, 30), "orange").save(folder / name)
