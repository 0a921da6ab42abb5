"""Writes the fuzzers' first inputs, into a folder for each.

python tests/fuzz/seeds.py FOLDER
"""

import contextlib
import hashlib
import io
import itertools
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from caffe_cases import BY_DEFINITION, BY_OPENCV, net_of
from cases import FAMILIES
from onnx import numpy_helper
from test_caffe_import import FORMS, WEIGHT_FORMS, WEIGHTS
from test_engine_file import TUNING, pack, unpack

import tenon

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
LONGEST = 8192
# What no other source of seeds has.
OWN_MODELS = [
    """
<ir_version: 9, opset_import: ["" : 17]>
g (float[2,3] x) => (int32[2,4] y) { y = Multinomial<sample_size = 4, seed = 1.0>(x) }
""",
    """
<ir_version: 9, opset_import: ["" : 17, "TRT" : 1]>
g (float[2,5,4] boxes, float[2,5,3] scores) => (int32[] n, float[] b, float[] s, int32[] c) {
  n, b, s, c = TRT.EfficientNMS_TRT<max_output_boxes = 3, score_threshold = 0.1,
    iou_threshold = 0.5, background_class = -1, box_coding = 0, score_activation = 0>(boxes, scores)
}
""",
    """
<ir_version: 9, opset_import: ["" : 17, "own" : 1]>
g (float[n,3] x) => (float[n,3] y) { t = own.Twice<slope = 0.5>(x)  y = own.Leak(t, x) }
<domain: "own", opset_import: ["" : 17]>
Leak <a: float = 0.1> (x, low) => (y) { t = LeakyRelu<alpha: float = @a>(x)  y = Max(t, low) }
<domain: "own", opset_import: ["" : 17, "own" : 1]>
Twice <slope> (x) => (y) { t = own.Leak<a: float = @slope>(x, x)  y = own.Leak(t, x) }
""",
]


def examples():
    """Models with their inputs."""
    for model in map(onnx.parser.parse_model, OWN_MODELS):
        yield model, [np.ones((2, 5, 3), np.float32)] * len(model.graph.input)
    for cases in FAMILIES.values():
        for name in cases:
            net = cases.net(name)
            yield net.model(), list(net.feeds.values())
    for folder in sorted(NODE_TESTS.iterdir()):
        model = onnx.load(folder / "model.onnx")
        are_tensors = all(value.type.HasField("tensor_type") for value in model.graph.input)
        if are_tensors and not re.search("_expanded|FLOAT8|INT[24]|FLOAT4", folder.name):
            paths = [
                folder / f"test_data_set_0/input_{index}.pb"
                for index in range(len(model.graph.input))
            ]
            yield model, [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def forms(model, inputs):
    """The model, then with constants for all inputs but the first, and then with dynamic axes."""
    yield model.SerializeToString()
    graph = model.graph
    for value, array in list(zip(graph.input, inputs, strict=True))[1:]:
        if array.nbytes <= 512:
            graph.initializer.append(numpy_helper.from_array(array, value.name))
            graph.input.remove(value)
    yield model.SerializeToString()
    for value in graph.input:
        for dim in value.type.tensor_type.shape.dim:
            dim.dim_param = dim.dim_param or f"n{dim.dim_value}"
    yield model.SerializeToString()


def engines(models, scratch):
    """Some also have bounds on their shapes, and a tuning cache."""
    for index, model in enumerate(models):
        with contextlib.suppress(tenon.Error):
            engine = tenon.build(model, device="cpu", threads=1)
            if is_full := index % 8 == 0:
                shapes = {
                    port.name: [size if isinstance(size, int) else 2 for size in port.shape]
                    for port in engine.inputs
                }
                bounds = {"shapes": shapes, "min_shapes": shapes, "max_shapes": shapes}
                engine = tenon.build(model, device="cpu", threads=1, **bounds)
            engine.save(scratch)
            yield pack([*unpack(scratch.read_bytes()), *[TUNING] * is_full])


def arrays():
    types = "<f2 <f4 >f8 i1 >i2 <i4 <i8 u1 <u2 >u4 <u8 b1 V2".split()
    for dtype, shape, order in itertools.product(types, [(), (0,), (2, 3)], "CF"):
        for version in (1, 0), (2, 0), (3, 0):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.zeros(shape, dtype, order), version)
            yield file.getvalue()


def networks():
    yield from (b"\0".join(net_of(name)[0].files()) for name in BY_OPENCV | BY_DEFINITION)
    yield from (text.encode() + b"\0" + WEIGHTS for text in FORMS.values())
    yield from (FORMS["plain"].encode() + b"\0" + weights for weights in WEIGHT_FORMS.values())


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if len(file) <= LONGEST:
            (folder / hashlib.sha1(file).hexdigest()).write_bytes(file)


def main(folder):
    models = dict.fromkeys(form for example in examples() for form in forms(*example))
    write(folder / "onnx", models)
    write(folder / "engine", engines(models, folder / "latest.engine"))
    write(folder / "npy", arrays())
    write(folder / "prototxt", networks())
    write(folder / "caffemodel", networks())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
