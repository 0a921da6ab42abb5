"""The forms in which Caffe networks come, and the refusal of wrong ones."""

import logging

import numpy as np
import pytest
import python_models
from caffe_nets import blob, caffemodel, field
from numpy.testing import assert_allclose

import tenon

DECLARED = 'input: "data"\ninput_shape { dim: 2 dim: 1 dim: 2 dim: 2 }\n'
CONV = """layer {
  name: "conv"
  type: "Convolution"
  bottom: "data"
  top: "conv"
  convolution_param { num_output: 1 kernel_size: 1 }
}
"""
RELU = 'layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }\n'
BODY = CONV + RELU
PLAIN = DECLARED + BODY
BLOBS = np.full((1, 1, 1, 1), 2.0), np.ones(1)
WEIGHTS = caffemodel({"conv": BLOBS})
X = np.arange(-4, 4, dtype=np.float32).reshape(2, 1, 2, 2)
Y = np.maximum(2 * X + 1, 0)


def layer(kind, bottoms="", tops="data", more=""):
    ends = [f'bottom: "{x}"' for x in bottoms.split()] + [f'top: "{x}"' for x in tops.split()]
    return f'layer {{ name: "{kind.lower()}" type: "{kind}" {" ".join(ends)} {more} }}\n'


def build(text, weights=WEIGHTS, **options):
    return tenon.build(text.encode(), weights=weights, device="cpu", threads=1, **options)


def assert_is_plain(engine):
    assert [port.name for port in engine.inputs + engine.outputs] == ["data", "conv"]
    assert_allclose(engine.run({"data": X})["conv"], Y)


def refusal(text, weights=WEIGHTS, **options):
    with pytest.raises(tenon.Error) as caught:
        build(text, weights, **options)
    return str(caught.value)


def unwanted(rules):
    return layer("TanH", "conv", "conv", rules)


SHAPE = "shape { dim: [2, 1, 2, 2] }"
FORMS = {
    "plain": PLAIN,
    "CRLF and a BOM": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR alone": "# A comment\r" + PLAIN.replace("\n", "\r"),
    "tabs and single quotes": PLAIN.replace(" ", "\t").replace('"', "'"),
    "comments": "# é { '\n" + PLAIN.replace("\n", ' # } "\n') + "# The end",
    "one line": PLAIN.replace("\n", " ").replace(": ", ":"),
    "colons, commas and angles": PLAIN.replace(" {", ": <").replace("}", ">;").replace('"\n', '",'),
    "escapes and joined strings": PLAIN.replace('name: "conv"', r"""name: "\x63\157" 'nv'"""),
    "numbers in other forms": PLAIN.replace("size: 1", "size: 0x1 bias_term: True")
    + layer("Power", "conv", "conv", "power_param { scale: 10e-1f shift: -.0 }"),
    "lists": "input: ['data'] input_dim: [2, 1, 2, 2] layer: [{ name: 'idle' type: 'Silence' "
    "bottom: 'data' top: [] }]" + BODY,
    "old layers": PLAIN.replace("layer", "layers")
    .replace('"Convolution"', "CONVOLUTION blobs_lr: 1")
    .replace('"ReLU"', "RELU"),
    "input_dim": 'input: "data" input_dim: 2 input_dim: 1 input_dim: 2 input_dim: 2' + "\n" + BODY,
    "open sizes": "input: 'data' input_dim: [-1, 1, 0, 0]" + BODY,
    "Input": layer("Input", tops="spare data", more=f"input_param {{ {SHAPE} }}") + BODY,
    "DummyData": layer("DummyData", more=f"dummy_data_param {{ {SHAPE} }}") + BODY,
    "MemoryData": layer(
        "MemoryData",
        tops="data label",
        more="memory_data_param { batch_size: 2 channels: 1 height: 2 width: 2 }",
    )
    + BODY,
    "a data layer in Python": layer("Python", more=r"python_param { param_str: '{\'a\': 1}' }")
    + BODY,
    "train_val": layer("Data", tops="data label", more="include { phase: TRAIN }")
    + layer("Data", tops="data label", more="include { phase: TEST } data_param { batch_size: 5 }")
    + BODY
    + layer("Accuracy", "conv label", "accuracy")
    + layer("SoftmaxWithLoss", "conv label", "loss"),
    "a silenced result": PLAIN + layer("Silence", "conv", ""),
    "rules": "state { level: 2 stage: 'deploy' }"
    + DECLARED
    + CONV
    + layer("ReLU", "conv", "conv", "include { phase: TRAIN } include { stage: 'deploy' }")
    + unwanted("exclude { phase: TEST }")
    + unwanted("include { phase: TEST not_stage: 'deploy' }")
    + unwanted("include { stage: 'deploy' stage: 'other' }")
    + unwanted("include { min_level: 3 } include { max_level: 1 }"),
    "written blobs": PLAIN.replace(
        'name: "conv"', "blobs { num: 1 channels: 1 height: 1 width: 1 data: 2 } blobs { data: 1 }"
    ),
    "shared blobs": DECLARED
    + CONV.replace('top: "conv"', "top: 'unused' param { name: 'w' } param { name: 'b' }")
    + layer("Silence", "unused", "")
    + BODY.replace('name: "conv"', "name: 'twin' param { name: 'w' } param { name: 'b' }"),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_form_of_prototxt(name):
    assert_is_plain(build(FORMS[name]))


def stored(name_number, blob_number, encode):
    return field(name_number, b"conv") + b"".join(field(blob_number, encode(x)) for x in BLOBS)


def old_blob(array):
    return b"".join(field(axis, 1) for axis in range(1, 5)) + field(5, np.float32(array).tobytes())


WEIGHT_FORMS = {
    "old layers": field(2, stored(4, 6, old_blob)),
    "the oldest layers": field(2, field(1, stored(1, 50, old_blob))),
    "doubles": field(100, stored(1, 7, lambda array: field(8, array.tobytes()))),
    "unpacked": field(100, stored(1, 7, lambda array: b"\x2d" + np.float32(array).tobytes())),
    "gradients too": field(100, stored(1, 7, lambda array: blob(array) + field(6, bytes(4)))),
    "layers that training had": caffemodel({"data": [], "conv": BLOBS, "extra": BLOBS}),
}


@pytest.mark.parametrize("name", WEIGHT_FORMS)
def test_a_form_of_caffemodel(name):
    assert_is_plain(build(PLAIN, WEIGHT_FORMS[name]))


def test_any_blob_or_layer_is_an_output():
    text = PLAIN + layer("Mystery", "conv", "late")
    want = {"conv": Y, "relu": Y, "conv:0": 2 * X + 1, "data": X}
    got = build(text, outputs=[*want, "relu"]).run({"data": X})
    assert list(got) == list(want)
    for name, values in want.items():
        assert_allclose(got[name], values)
    assert "no blob or layer 'rleu' to make an output; the nearest is 'relu'" in refusal(
        text, outputs=["rleu"]
    )


def test_an_input_that_is_changed_in_place_keeps_its_name():
    engine = build(DECLARED + layer("AbsVal", "data", "data"), None)
    assert_allclose(engine.run({"data": X})["data:out"], abs(X))


def test_names_stay_as_they_are():
    name = "étage 1/a:b=c#"
    text = PLAIN.replace('"conv"', f'"{name}"')
    assert_allclose(build(text, caffemodel({name: BLOBS})).run({"data": X})[name], Y)


def test_the_declared_shape_is_tuned_for_unless_another_is_given():
    def tuned(text=PLAIN, **options):
        return [plan["input_shapes"] for plan in build(text, **options).describe()["plans"]]

    assert build(PLAIN).inputs[0].shape == ("batch", 1, "height", "width")
    assert tuned() == [[[2, 1, 2, 2]]]
    assert tuned(shapes={"data": (3, 1, 8, 9)}) == [[[3, 1, 8, 9]]]
    assert tuned(max_shapes={"data": (1, 1, 9, 9)}) == [[[1, 1, 2, 2]]]
    assert tuned(layer("Input") + BODY, shapes={"data": (1, 1, 5, 5)}) == [[[1, 1, 5, 5]]]
    assert tuned(FORMS["train_val"].replace("size: 5 }", "size: 5 crop_size: 7 }")) == [
        [[5, 1, 7, 7]]
    ]


def test_a_shape_with_its_channels_last_is_not_blamed_on_the_weights():
    assert "The channels are last" in refusal(PLAIN, shapes={"data": (2, 5, 5, 1)})


def test_a_filler_keeps_the_declared_sizes():
    text = DECLARED + layer("Bias", "data", "y", "bias_param { num_axes: -1 filler { value: 3 } }")
    assert_allclose(build(text, None, free_batch=True).run({"data": X})["y"], X + 3)


def test_equal_bounds_fix_a_size():
    bounds = {"min_shapes": {"data": (1, 1, 6, 7)}, "max_shapes": {"data": (8, 1, 6, 7)}}
    assert build(PLAIN, **bounds).outputs[0].shape == ("batch", 1, 6, 7)


def test_a_crop_that_does_not_fit_at_a_run_is_refused():
    text = DECLARED + DECLARED.replace("data", "like") + layer("Crop", "data like", "cut")
    with pytest.raises(tenon.Error, match="node 'crop'"):
        build(text, None).run({"data": X, "like": np.zeros((2, 1, 3, 2), np.float32)})


def test_a_filler_that_makes_a_working_layer_is_used_with_a_warning(caplog):
    param = "num_output: 1 kernel_size: 4 stride: 2 weight_filler { type: 'bilinear' }"
    text = DECLARED + layer("Deconvolution", "data", "up", f"convolution_param {{ {param} }}")
    with caplog.at_level(logging.WARNING, "tenon"):
        got = build(text, None).run({"data": np.ones((1, 1, 1, 1), np.float32)})["up"]
    assert_allclose(got[0, 0], np.outer(*[[0.25, 0.75, 0.75, 0.25]] * 2))
    assert caplog.messages == [
        "layer 'deconvolution' has no stored weights, so its bilinear filler is used"
    ]


def test_a_message_that_the_layer_does_not_use_gets_a_warning(caplog):
    with caplog.at_level(logging.WARNING, "tenon"):
        assert_is_plain(build(PLAIN.replace('"ReLU"', '"ReLU" relu_parm {}')))
    assert caplog.messages == ["line 10, column 35: a ReLU layer does not use 'relu_parm'"]


def changed(old, new):
    return PLAIN.replace(old, new, 1)


def after(kind, param, bottoms="conv", tops="out"):
    return PLAIN + layer(kind, bottoms, tops, f"{kind.lower()}_param {{ {param} }}")


MISTAKES = [
    (changed('"conv"', '"conv'), "line 4, column 9: this quote is not closed"),
    (changed('"conv"', '"é\\d"'), "line 4, column 11: this escape is not known"),
    (changed('"conv"', "“conv”"), "line 4, column 9: expected a value, but found the byte 0xe2"),
    (changed("type:", "type"), "line 5, column 8: expected ':' or '{', but found '\"'"),
    (changed("top", "}}").replace("\n", "\r\n"), "line 7, column 4: expected a field's name"),
    (PLAIN[:-2], "line 10, column 1: 'layer' has no closing '}'"),
    (changed("1 }\n}", "1 }") + "}", "line 9, column 1: a layer lies inside another"),
    ("a { " * 100_000, "the limit on nested messages is 64"),
    (changed("size: 1", "size: 1.5"), "line 8, column 37: 'kernel_size' must be an integer from 1"),
    (changed("size: 1", "size: 1 num_output: 2"), "'num_output' was already given, at line 8"),
    (changed("kernel_size", "kernal_size"), "line 8, column 37: 'kernal_size' is not a field"),
    (changed("kernel_size: 1", ""), "node 'conv' (Convolution): line 3, column 1: kernel_size is"),
    (changed("size: 1", "size: [1, 1, 1]"), "the limit on values of 'kernel_size' is 2"),
    (changed("layer", "leyer"), "line 3, column 1: a network has no field 'leyer'"),
    (changed('type: "Convolution"', ""), "line 3, column 1: layer 'conv' has no type"),
    (changed('bottom: "data"', 'bottom: "dta"'), "'dta' of layer 'conv'; the nearest is 'data'"),
    (PLAIN + CONV, "line 15, column 3: there is already a blob 'conv'"),
    ("input: 'data' input_dim: [1, 2, 3]" + BODY, "four 'input_dim', but there are 1, 0 and 3"),
    ("input: 'data'" + BODY, "input 'data': it declares no shape, so one must be given (--shape)"),
    ("input: 'data' input_dim: [1, 1, 2147483647, 2147483647]" + BODY, "limit of 2^56 elements"),
    (
        after("Pooling", "pool: AVG kernel_size: 2"),
        "'pool' must be one of MAX, AVE, STOCHASTIC, not AVG",
    ),
    (after("Softmax", "axis: 4"), "line 11, column 1: axis 4 does not exist"),
    (after("Eltwise", ""), "it has 1 bottom, but takes at least 2"),
    (after("Eltwise", "coeff: 1", "conv data"), "one value for each bottom"),
    (after("Slice", "axis: 2", tops="a b c"), "[2,1,2,2] does not divide into 3 equal parts"),
    (after("Crop", "offset: 1", "conv data"), "does not hold that of [2,1,2,2] at the offset 1"),
    (after("Scale", "num_axes: 0 filler { value: 0 }"), "no weights for a layer of this name"),
    ('net: "train.prototxt" base_lr: 0.01', "it is a Caffe solver"),
    ("version https://git-lfs.github.com/spec/v1", "it is a Git LFS pointer, not a prototxt"),
    (
        PLAIN
        + layer("Proposal", "conv", "a")
        + layer("Proposal", "a", "b")
        + layer("Rpn", "b", "c"),
        "Proposal (domain caffe, version 1, 2 nodes, such as 'proposal'), Rpn (domain caffe",
    ),
]


@pytest.mark.parametrize(("text", "fact"), MISTAKES, ids=[fact for _, fact in MISTAKES])
def test_a_wrong_prototxt(text, fact):
    assert fact in refusal(text)


WRONG_WEIGHTS = {
    "(the nearest that has some is 'conv1')": caffemodel({"conv1": BLOBS}),
    "[1,3,1,1], but the layer needs [1,1,1,1] for a bottom [2,1,2,2]": caffemodel(
        {"conv": [np.ones((1, 3, 1, 1)), BLOBS[1]]}
    ),
    "needs more blobs than the 1 that it has": caffemodel({"conv": BLOBS[:1]}),
    "it has 4 blobs": caffemodel({"conv": BLOBS * 2}),
    "its shape is [1000000,1000000], but it holds 0 numbers": field(
        100, stored(1, 7, lambda _: field(7, field(1, 10**6) * 2))
    ),
    "cut short or damaged": WEIGHTS[:-3],
    "it is empty": b"",
    "it is text, not a caffemodel": PLAIN.encode(),
    "it is an HDF5 file": b"\x89HDF\r\n\x1a\n",
    "it is a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1",
}


@pytest.mark.parametrize("fact", WRONG_WEIGHTS)
def test_a_wrong_caffemodel_is_named(fact, tmp_path):
    (path := tmp_path / "wrong.caffemodel").write_bytes(WRONG_WEIGHTS[fact])
    message = refusal(PLAIN, path)
    assert fact in message and f"'{path}'" in message


def test_files_in_the_wrong_places():
    for model, weights, fact in [
        (WEIGHTS, None, "it is a caffemodel; give the network's prototxt"),
        (WEIGHTS, PLAIN.encode(), "it is a caffemodel"),
        (PLAIN.encode(), None, "the network's .caffemodel must be given too"),
        (PLAIN.encode("utf-16"), WEIGHTS, "save it as UTF-8"),
        (python_models.affine(), WEIGHTS, "it is an ONNX model, which has its own weights"),
    ]:
        with pytest.raises(tenon.Error, match=fact):
            tenon.build(model, weights=weights, device="cpu")
