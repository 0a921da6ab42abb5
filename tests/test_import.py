"""Reading ONNX files: the forms in which exporters write them, and each way of being wrong."""

import gzip

import numpy as np
import onnx
import pytest
from compare import assert_close
from nets import Cases, Net, reference
from onnx import TensorProto, helper


def small():
    net = Net()
    x = net.input(1, 3, 6, 6, name="image")
    return net.finish(net.Sigmoid(net.Relu(net.conv(x, 3, 4, (3, 3), name="stem"), name="inner")))


def write(tenon, model):
    (path := tenon.scratch / "model.onnx").write_bytes(model.SerializeToString())
    return path


def assert_runs_like(tenon, file, net):
    assert_close(
        tenon.run(file, net.feeds, net.outputs, "--device=cpu"),
        reference(net.model(), net.feeds),
        1e-5,
    )


def assert_refused(tenon, file, *facts, flags=()):
    message = tenon.refusal("inspect", file, "--device=cpu", *flags)
    for fact in (str(file), *facts):
        assert fact in message


def test_nodes_out_of_order_and_weights_listed_as_inputs(tenon):
    net = small()
    net.nodes.reverse()
    model = net.model()
    model.graph.input.extend(
        helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in net.weights
    )
    assert_runs_like(tenon, write(tenon, model), small())


@pytest.mark.parametrize(
    "kind", ["FLOAT", "DOUBLE", "FLOAT16", "INT8", "UINT16", "INT32", "INT64", "UINT64", "BOOL"]
)
def test_weights_in_typed_fields(tenon, kind):
    number = getattr(TensorProto, kind)
    values = np.array([0, 1, 100, -3 if "U" not in kind[0] else 3]).astype(
        helper.tensor_dtype_to_np_dtype(number)
    )
    net = Net()
    net.weights.append(helper.make_tensor("typed", number, [4], values, raw=False))
    net.finish(net.Identity("typed", name="y"))
    np.testing.assert_array_equal(
        tenon.run(write(tenon, net.model()), {}, ["y"])["y"], values, strict=True
    )


def test_any_tensor_can_be_an_output_and_cuts_off_what_is_not_supported(tenon):
    net, cut = small(), small().finish(["inner", "stem"])
    net.finish(net.Mystery(net.outputs[0], net.input(2)))
    engine = tenon.build(write(tenon, net.model()), "--outputs=inner,stem")
    assert [port["name"] for port in tenon.inspect(engine)["inputs"]] == ["image"]
    assert_runs_like(tenon, engine, cut)
    assert_refused(
        tenon,
        tenon.scratch / "model.onnx",
        "'iner'",
        "nearest is 'inner'",
        flags=["--outputs=iner"],
    )


def test_all_missing_operators_are_named_at_once(tenon):
    net = Net()
    x = net.Mystery(net.Mystery(net.input(2), name="first"))
    net.finish(net.Relu(x, domain="com.example", name="theirs"))
    facts = (
        "Mystery (domain ai.onnx, version 17, 2 nodes, such as 'first')",
        "Relu (domain com.example",
    )
    assert_refused(tenon, write(tenon, net.model()), *facts)


WRONG, FACTS = Cases(), {}


def wrong(name, build, *facts, opset=17):
    WRONG.add(name, build, opset)
    FACTS[name] = facts


def image(net):
    return net.input(1, 4, 8, 8, name="image")


wrong("old opset", lambda n: n.Relu(image(n)), "opset 6", "7 to", opset=6)
wrong("new opset", lambda n: n.Relu(image(n)), "opset 99", opset=99)
wrong("undefined", lambda n: n.Relu("ghost", name="r"), "node 'r' (Relu)", "'ghost'")
wrong("undefined output", lambda n: "ghost", "'ghost'")
wrong("cycle", lambda n: n.Neg(n.Relu("b", name="a"), name="b"), "depends on its own output")
wrong(
    "defined twice", lambda n: n.Neg(n.Relu(image(n), name="a"), name="a"), "'a' is already defined"
)
wrong("no outputs", lambda n: [], "no outputs")
wrong("missing input", lambda n: n.Add(image(n)), "input 1 is missing")
wrong("extra input", lambda n: n.Relu(image(n), 1.0), "at most 1")
wrong("unknown attribute", lambda n: n.Relu(image(n), slope=2), "'slope' is not supported")
wrong("attribute kind", lambda n: n.LeakyRelu(image(n), alpha=2), "'alpha' must be a float")
wrong(
    "channels",
    lambda n: n.conv(image(n), 3, 2, (3, 3), name="c"),
    "node 'c' (Conv)",
    "'image' [1,4,8,8] has 4 channels",
    "needs 3",
)
wrong("groups", lambda n: n.Conv(image(n), n.normal(4, 4, 1, 1), group=0), "0 groups")
wrong("stride", lambda n: n.conv(image(n), 4, 2, (1, 1), strides=(0, 1)), "strides holds 0")
wrong("window", lambda n: n.MaxPool(image(n), kernel_shape=(9, 1)), "axis 2", "window of 9")
wrong("broadcast", lambda n: n.Add(image(n), n.normal(3)), "[1,4,8,8]", "[3]")
wrong("types", lambda n: n.Add(image(n), 1), "float32", "int64")
wrong("depth", lambda n: n.MatMul(image(n), n.normal(7, 2)), "rows of 8", "columns of 7")
wrong("reshape", lambda n: n.Reshape(image(n), [3, -1]), "cannot take the shape [3,-1]")
wrong("huge", lambda n: n.Resize(image(n), "", "", [2**20] * 4), "limit")
wrong("rank", lambda n: n.Unsqueeze(image(n), list(range(13))), "limit on rank")
wrong("axis", lambda n: n.Softmax(image(n), axis=4), "axis 4", "rank 4")
wrong(
    "constant index", lambda n: n.Gather(n.normal(3), 3, name="g"), "node 'g'", "index 3", "size 3"
)
wrong("zero divisor", lambda n: n.Div(4, 0), "divided by zero")
wrong("strings", lambda n: n.Cast(image(n), to=TensorProto.STRING), "string")
wrong(
    "resize mode",
    lambda n: n.Resize(image(n), "", "", [1, 4, 2, 2], mode="area"),
    "mode 'area'",
    opset=18,
)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_model_is_refused_with_its_facts(tenon, name):
    assert_refused(tenon, write(tenon, WRONG.net(name).model()), *FACTS[name])


def test_a_weight_with_too_few_bytes(tenon):
    net = small()
    net.weights[0].dims[0] = 2**40
    assert_refused(tenon, write(tenon, net.model()), "weight 'w0'", "but 432 are stored")


def test_a_model_that_is_cut_short(tenon):
    whole = small().model().SerializeToString()
    for length in (3, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        (path := tenon.scratch / "cut.onnx").write_bytes(whole[:length])
        assert_refused(tenon, path, "cut short")


@pytest.mark.parametrize(
    ("content", "fact"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "HTML"),
        (b"\xef\xbb\xbf\r\n\r\n <html>", "HTML"),
        (b"\x80\x04\x95....", "pickle"),
        (b"PK\x03\x04....", "torch.onnx.export"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\x1c\0\0\0TFL3", "TFLite"),
        (b"ftrt\0\0\0\0", "TensorRT plan"),
        (b'\x08\0\0\0{"a": 1}ptrt', "TensorRT plan"),
        (b"just some text", "not an ONNX model"),
    ],
)
def test_other_files_are_known_by_content(tenon, content, fact):
    (path := tenon.scratch / "model.onnx").write_bytes(content)
    assert_refused(tenon, path, fact)


def test_a_folder_and_a_missing_file(tenon):
    assert_refused(tenon, tenon.scratch, "folder")
    assert_refused(tenon, tenon.scratch / "absent.onnx", "No such file")


@pytest.fixture
def external(tenon):
    (folder := tenon.scratch / "model").mkdir()
    onnx.save(
        small().model(),
        folder / "m.onnx",
        save_as_external_data=True,
        location="m.data",
        size_threshold=0,
    )
    return folder / "m.onnx"


def test_external_weights_end_up_in_the_engine(tenon, external):
    engine = tenon.build(external)
    external.with_suffix(".data").unlink()
    assert_runs_like(tenon, engine, small())
    assert_refused(tenon, external, "weight 'w0'", str(external.with_suffix(".data")))


def test_external_weights_that_are_short(tenon, external):
    external.with_suffix(".data").write_bytes(bytes(100))
    assert_refused(tenon, external, "432 bytes", "has 100")


@pytest.mark.parametrize("location", ["../m.data", "link.data", "{scratch}/m.data"])
def test_external_weights_must_stay_in_the_folder(tenon, external, location):
    external.with_suffix(".data").rename(tenon.scratch / "m.data")
    external.with_name("link.data").symlink_to(tenon.scratch / "m.data")
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(scratch=tenon.scratch)
    external.write_bytes(model.SerializeToString())
    assert_refused(tenon, external, "outside the model's folder")


def test_a_hubs_cache_links_both_files_into_one_folder(tenon, external):
    (snapshot := tenon.scratch / "snapshot").mkdir()
    for file in external.parent.iterdir():
        (snapshot / file.name).symlink_to(file)
    assert_runs_like(tenon, snapshot / "m.onnx", small())


def test_placeholders_do_not_tie_dynamic_axes_together(tenon):
    net = Net()
    a, b = net.input(2, 3, dynamic={0: "?", 1: "?"}), net.input(4, 5, dynamic={0: "n", 1: "n"})
    net.finish([net.Relu(a), net.Relu(b), net.Relu(net.input(6, dynamic={0: "?"}))])
    assert_runs_like(tenon, tenon.build(write(tenon, net.model())), net)
