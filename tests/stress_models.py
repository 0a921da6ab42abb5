"""The models of the stress tests. Their numbers are small and whole, so results are exact."""

import numpy as np
import onnx
from caffe_nets import CaffeNet
from cases.flow import CONDITION, COUNTER, reals
from nets import Cases
from onnx import TensorProto, helper

MODELS = Cases()


def twin_inputs(net):
    x = net.input(3, 4, name="x", dtype=np.float32, dynamic={0: "rows"}, values=np.eye(3, 4))
    return x, net.input(name="picks", dtype=np.int64, dynamic={0: "count"}, values=[2, -1])


@MODELS.case
def plain(net):
    x, picks = twin_inputs(net)
    return net.Add(net.Mul(x, 2.0), 1.0, name="y"), net.Gather(x, picks, name="picked")


@MODELS.case
def staged(net):
    x, picks = twin_inputs(net)
    body = net.subgraph(
        lambda i, going, total: (going, net.Add(total, x)), COUNTER, CONDITION, reals(2)
    )
    doubled = net.Loop(1, "", x, body=body)
    kept = net.Compress(picks, net.GreaterOrEqual(picks, 0))
    # No build knows this product's shape, so its weights are packed by the first run.
    kept = net.MatMul(
        net.Cast(net.Unsqueeze(kept, [1]), to=TensorProto.FLOAT), np.eye(1, 4, dtype="f")
    )
    kept = net.Cast(net.Min(net.Gather(kept, 0, axis=1), 1e6), to=TensorProto.INT64)
    return net.Add(doubled, 1.0, name="y"), net.Gather(x, kept, name="picked")


@MODELS.case
def layers(net):
    """A convolution, expansions, shapes that are computed, and a function of the model's own."""
    values = net.random.integers(-3, 4, (2, 2, 4, 4))
    x = net.input(values=values, dynamic={0: "batch"})
    x = net.Conv(x, net.random.integers(-2, 3, (4, 2, 3, 3)).astype(np.float32))
    x = net.BatchNormalization(x, *np.ones((4, 4), np.float32), epsilon=0.0)
    x = net.Reshape(x, net.Concat(net.Shape(x, end=1), [-1], axis=0))
    x = net.Gemm(net.Twice(x, domain="local"), np.eye(16, 4, dtype=np.float32))
    return net.Split(x, axis=1, outputs=2)[1], net.Cast(net.Shape(x), to=TensorProto.FLOAT)


@MODELS.case
def sequences(net):
    x = net.input(values=np.arange(6).reshape(3, 2), dynamic={0: "rows"})
    rows = net.SequenceInsert(net.SplitToSequence(x), net.Neg(x))
    return [net.ConcatFromSequence(rows, axis=0)]


@MODELS.case
def plugins(net):
    x = net.Relay(net.input(values=np.eye(3, 2), dynamic={0: "rows"}), domain="test", unused=[1])
    return net.Halves(x, domain="test", outputs=2)


def write(net, path):
    model = net.model()
    if any(node.domain == "local" for node in model.graph.node):
        body = [helper.make_node("Add", ["a", "a"], ["b"])]
        twice = helper.make_function("local", "Twice", ["a"], ["b"], body, model.opset_import)
        model.functions.append(twice)
        model.opset_import.append(helper.make_opsetid("local", 1))
    onnx.save(model, path, format="protobuf")
    write_feeds(net, path)


def write_caffe(path):
    net = CaffeNet()
    x = net.norm(net.conv(net.input(1, 2, 4, 4), 2, 4, 3), 4)
    x = net.Concat(*net.Slice(x, tops=2, slice_point=1), net.Scale(x, filler={"value": 2}))
    net.ArgMax(x, top_k=2)
    net.lines.append('state { stage: "deploy" }')
    prototxt, weights = net.files()
    path.write_bytes(prototxt)
    path.with_name(f"{path.name}.caffemodel").write_bytes(weights)
    write_feeds(net, path)


def write_feeds(net, path):
    """Beside the model, in the form that stress/allocations.c reads."""
    with path.with_name(f"{path.name}.feeds").open("wb") as feeds:
        for array in net.feeds.values():
            feeds.write(np.array([array.ndim, *array.shape], np.int64).tobytes() + array.tobytes())
