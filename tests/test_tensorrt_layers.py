"""The layer-building calls of the tensorrt stand-in, against NumPy and ONNX Runtime."""

import math

import numpy as np
import pytest
from nets import Net, reference
from tensorrt_helpers import Workshop

import tenon
from tenon.compat import tensorrt as trt

Act, Binary, Matrix = trt.ActivationType, trt.ElementWiseOperation, trt.MatrixOperation
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


X, KERNEL, BIAS = normal(3, 4, 5, 6), normal(4, 2, 3, 3), normal(4)


def onnx(op_type, *constants, **attributes):
    net = Net()
    net.outputs = [getattr(net, op_type)(net.input(values=X), *constants, **attributes)]
    return reference(net.model(), net.feeds)[net.outputs[0]]


def with_settings(layer, **settings):
    for name, value in settings.items():
        setattr(layer, name, value)
    return layer


# Each family yields layers with what they must give. `b` is 1 where shapes include the batch.


def windows(n, x, b):
    conv = n.add_convolution_nd(x, 4, (3, 3), trt.Weights(KERNEL), BIAS)
    assert conv.get_output(0).shape is not None
    with_settings(conv, num_groups=2, stride_nd=(2, 1), padding_nd=(1, 2), dilation_nd=(1, 2))
    pads = [1, 2, 1, 2]
    yield conv, onnx("Conv", KERNEL, BIAS, group=2, strides=[2, 1], pads=pads, dilations=[1, 2])
    conv = n.add_convolution(input=x, num_output_maps=4, kernel_shape=(3, 3), kernel=KERNEL)
    with_settings(conv, num_groups=2, stride=(2, 2), padding_mode=trt.PaddingMode.SAME_LOWER)
    yield conv, onnx("Conv", KERNEL, group=2, strides=[2, 2], auto_pad="SAME_LOWER")
    deconv = n.add_deconvolution_nd(x, 4, trt.DimsHW(3, 3), KERNEL, BIAS)
    with_settings(deconv, num_groups=2, stride_nd=(2, 2), pre_padding=(1, 0))
    yield deconv, onnx("ConvTranspose", KERNEL, BIAS, group=2, strides=[2, 2], pads=[1, 0, 0, 0])
    pool = n.add_pooling_nd(x, trt.PoolingType.MAX, (2, 3))
    with_settings(pool, stride_nd=(2, 2), padding_mode=trt.PaddingMode.CAFFE_ROUND_UP)
    yield pool, onnx("MaxPool", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
    for excludes in (True, False):
        pool = n.add_pooling(x, trt.PoolingType.AVERAGE, (3, 3))
        with_settings(pool, padding=(1, 1), average_count_excludes_padding=excludes)
        window = {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": not excludes}
        yield pool, onnx("AveragePool", **window)
    yield n.add_lrn(x, 3, 0.5, 0.75, 2), onnx("LRN", size=3, alpha=0.5, beta=0.75, bias=2.0)


def activations(n, x, b):
    alpha, beta = 0.25, 0.75
    cubic = math.sqrt(2 / math.pi) * (X + 0.044715 * X**3)
    results = {
        Act.RELU: np.maximum(X, 0),
        Act.SIGMOID: 1 / (1 + np.exp(-X)),
        Act.TANH: np.tanh(X),
        Act.LEAKY_RELU: np.where(X > 0, X, alpha * X),
        Act.ELU: np.where(X > 0, X, alpha * np.expm1(X)),
        Act.SELU: beta * np.where(X > 0, X, alpha * np.expm1(X)),
        Act.SOFTSIGN: X / (1 + abs(X)),
        Act.SOFTPLUS: alpha * np.log1p(np.exp(beta * X)),
        Act.CLIP: X.clip(alpha, beta),
        Act.HARD_SIGMOID: (alpha * X + beta).clip(0, 1),
        Act.SCALED_TANH: alpha * np.tanh(beta * X),
        Act.THRESHOLDED_RELU: np.where(X > alpha, X, 0),
        Act.GELU_ERF: X / 2 * (1 + np.vectorize(math.erf, [np.float32])(X / math.sqrt(2))),
        Act.GELU_TANH: X / 2 * (1 + np.tanh(cubic)),
    }
    for kind in Act:
        yield with_settings(n.add_activation(x, kind), alpha=alpha, beta=beta), results[kind]
    slopes = n.add_constant((1, 4, 1, 1)[1 - b :], BIAS).get_output(0)
    yield n.add_parametric_relu(x, slopes), np.where(X > 0, X, X * BIAS[:, None, None])


def arithmetic(n, x, b):
    row = abs(normal(6)) + 0.5
    y = n.add_constant((1, 1, 1, 6)[1 - b :], row).get_output(0)
    renamed = {"SUM": "add", "PROD": "multiply", "MAX": "maximum", "MIN": "minimum"}
    renamed |= {"SUB": "subtract", "DIV": "divide", "FLOOR_DIV": "floor_divide"}
    for name in (*renamed, "EQUAL", "GREATER", "LESS"):
        function = getattr(np, renamed.get(name, name.lower()))
        yield n.add_elementwise(x, y, Binary[name]), function(X, row)
    yield n.add_elementwise(y, x, Binary.POW), row**X
    above = n.add_elementwise(x, y, Binary.GREATER).get_output(0)
    yield n.add_select(above, y, x), np.minimum(X, row)
    yield n.add_unary(above, trt.UnaryOperation.NOT), X <= row
    yield n.add_elementwise(above, above, Binary.XOR), np.zeros(X.shape, bool)
    for name, function in {"EXP": np.exp, "RECIP": np.reciprocal, "ROUND": np.rint}.items():
        yield n.add_unary(x, trt.UnaryOperation[name]), function(X)
    whole = n.add_cast(x, trt.int32).get_output(0)
    two = n.add_constant([1] * (3 + b), np.int32([2])).get_output(0)
    yield n.add_elementwise(whole, two, Binary.FLOOR_DIV), X.astype(np.int32) // 2
    column = BIAS[:, None, None]
    yield n.add_scale(x, trt.ScaleMode.CHANNEL, BIAS, -BIAS, BIAS**0), column - X * column
    yield n.add_scale(x, trt.ScaleMode.UNIFORM, power=np.float32([2])), X**2
    yield n.add_scale(x, trt.ScaleMode.ELEMENTWISE, scale=X[0]), X * X[0]
    yield n.add_scale_nd(x, trt.ScaleMode.CHANNEL, row, channel_axis=2 + b), X + row


def reductions(n, x, b):
    yield n.add_softmax(x), onnx("Softmax", axis=1)
    yield with_settings(n.add_softmax(x), axes=2 << b), onnx("Softmax", axis=2)
    for index, op in enumerate(trt.ReduceOperation):
        function, keeps = (np.sum, np.prod, np.max, np.min, np.mean)[index], bool(index % 2)
        yield n.add_reduce(x, op, 0b101 << b, keeps), function(X, (1, 3), keepdims=keeps)
    least = n.add_topk(x, trt.TopKOperation.MIN, 2, 4 << b)
    yield least, np.sort(X)[..., :2]
    yield n.add_identity(least.get_output(1)), np.argsort(X)[..., :2].astype(np.int32)
    dense = normal(4, 120) / 8
    yield (
        n.add_fully_connected(x, 4, dense, BIAS),
        (X.reshape(3, -1) @ dense.T + BIAS)[..., None, None],
    )
    yield n.add_matrix_multiply(x, Matrix.TRANSPOSE, x, Matrix.NONE), X.swapaxes(2, 3) @ X
    vector = n.add_constant((1, 1, 6)[1 - b :], dense[0, :6]).get_output(0)
    yield n.add_matrix_multiply(x, Matrix.NONE, vector, Matrix.VECTOR), X @ dense[0, :6]


def movements(n, x, b):
    def full(*sizes):
        """Without the batch's entry, where that is implicit."""
        return sizes[1 - b :]

    def order(*axes):
        return [0] * b + [axis + b for axis in axes]

    yield n.add_concatenation([x, x]), np.concatenate([X, X], 1)
    yield with_settings(n.add_concatenation([x, x]), axis=2 + b), np.concatenate([X, X], 3)
    shuffle = with_settings(n.add_shuffle(x), first_transpose=order(2, 0, 1))
    with_settings(shuffle, reshape_dims=full(0, 0, -1), second_transpose=order(1, 0))
    yield shuffle, X.transpose(0, 3, 1, 2).reshape(3, 6, 20).swapaxes(1, 2)
    yield (
        n.add_slice(x, full(0, 1, 4, 0), full(3, 2, 3, 3), full(1, 1, -2, 2)),
        X[:, 1:3, ::-2, ::2],
    )
    yield (
        n.add_padding_nd(x, (1, 0), (-2, 2)),
        np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)])[:, :, :4],
    )
    indices = n.add_constant([2], np.int32([4, 1])).get_output(0)
    yield n.add_gather(x, indices, 1 + b), X[:, :, [4, 1]]
    yield with_settings(n.add_resize(x), scales=full(1, 1, 2, 3)), X.repeat(2, 2).repeat(3, 3)
    linear = with_settings(n.add_resize(x), resize_mode=trt.ResizeMode.LINEAR, align_corners=True)
    corners = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    yield (
        with_settings(linear, shape=full(3, 4, 7, 9)),
        onnx("Resize", "", "", [3, 4, 7, 9], **corners),
    )
    half = n.add_identity(x)
    half.set_output_type(0, trt.float16)
    yield half, X.astype(np.float16)


FAMILIES = [windows, activations, arithmetic, reductions, movements]


def check(shop, cases, *inputs):
    cases = list(cases)
    for layer, _ in cases:
        shop.network.mark_output(layer.get_output(0))
    shapes = [layer.get_output(0).shape for layer, _ in cases]
    for (layer, want), shape, got in zip(cases, shapes, shop.run(*inputs), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), layer
        assert shape == want.shape[shop.network.has_implicit_batch_dimension :] or -1 in shape, (
            layer
        )
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, err_msg=layer.name)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("b", [1, 0], ids=["explicit", "implicit"])
def test_layers_compute_what_tensorrt_documents(device, family, b):
    shop = Workshop(flags=b)
    x = shop.network.add_input("x", trt.float32, X.shape[1 - b :])
    if not b:
        shop.builder.max_batch_size = 4
    check(shop, family(shop.network, x, b), X)


@pytest.mark.parametrize("family", [reductions, movements])
def test_layers_follow_a_parsed_model_of_an_older_opset(family):
    net = Net(opset=11)
    net.outputs = [net.Neg(net.input(values=X))]
    shop = Workshop(model=net.model().SerializeToString())
    x = shop.network.get_output(0)
    shop.network.unmark_output(x)
    check(shop, family(shop.network, x, 1), -X)


def test_shapes_can_be_tensors():
    shop = Workshop()
    n = shop.network
    x = n.add_input("x", trt.float32, (-1, 4, -1, 6))
    shop.profile("x", (1, 4, 1, 6), X.shape, X.shape)

    def sizes(op, *operand):
        constant = n.add_constant([4], np.int32(operand)).get_output(0)
        return n.add_elementwise(n.add_shape(x).get_output(0), constant, op).get_output(0)

    inner, twice, flat = (
        n.add_slice(x, [0, 0, 1, 0], [0] * 4, [1] * 4),
        n.add_resize(x),
        n.add_shuffle(x),
    )
    inner.set_input(2, sizes(Binary.SUB, 0, 0, 2, 0))
    twice.set_input(1, sizes(Binary.PROD, 1, 1, 2, 1))
    flat.set_input(1, sizes(Binary.SUM, 0, 2, 0, -2))
    check(shop, [(inner, X[:, :, 1:-1]), (twice, X.repeat(2, 2)), (flat, X.reshape(3, 6, 5, 4))], X)


def test_efficient_nms_is_in_the_registry():
    shop, registry = Workshop(), trt.get_plugin_registry()
    assert registry.get_plugin_creator("YoloLayer_TRT", "1") is None
    fields = {"max_output_boxes": np.int32([3]), "score_threshold": np.float32([0.3])}
    collection = trt.PluginFieldCollection(trt.PluginField(*field) for field in fields.items())
    plugin = registry.get_plugin_creator("EfficientNMS_TRT", "1").create_plugin("nms", collection)
    boxes = np.float32([[[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6], [7, 7, 8, 8]]])
    scores = np.float32([[[0.5], [0.75], [0.375], [0.25]]])
    inputs = [shop.network.add_input(str(a.shape), trt.float32, a.shape) for a in (boxes, scores)]
    layer = shop.network.add_plugin_v2(inputs, plugin)
    for index in (0, 2):
        shop.network.mark_output(layer.get_output(index))
    assert [x.tolist() for x in shop.run(boxes, scores)] == [[[2]], [[0.75, 0.375, 0]]]


def test_a_window_on_an_input_without_a_batch_makes_the_batch_implicit():
    shop = Workshop(flags=0)
    n = shop.network
    x = n.add_activation(n.add_input("x", trt.float32, X.shape[1:]), Act.TANH).get_output(0)
    assert x.shape == (4, 5, 6) and not n.has_implicit_batch_dimension
    pool = n.add_pooling_nd(x, trt.PoolingType.MAX, (5, 6))
    assert pool.get_output(0).shape == (4, 1, 1) and n.has_implicit_batch_dimension
    check(shop, [(pool, np.tanh(X[:1]).max((2, 3), keepdims=True))], X[:1])


def test_a_change_reaches_the_end_of_a_network_deeper_than_the_stack():
    n = Workshop().network
    first = last = n.add_shuffle(n.add_input("x", trt.float32, (2, 3)))
    for _ in range(1500):
        last = n.add_activation(last.get_output(0), Act.RELU)
    assert last.get_output(0).shape == (2, 3)
    first.reshape_dims = [6]
    assert last.get_output(0).shape == [6]


def test_a_mistake_in_a_layer_is_logged_with_its_name_and_can_be_mended():
    shop = Workshop()
    n = shop.network
    x = n.add_input("x", trt.float32, X.shape)
    conv = with_settings(n.add_convolution_nd(x, 5, (3, 3), KERNEL), name="stem")
    n.mark_output(conv.get_output(0))
    assert shop.build() is None
    shop.log.expect("layer 'stem'", "72 weights", "[5, -1, 3, 3]")
    conv.num_output_maps = 4
    with pytest.raises(ValueError):
        len(conv.get_output(0).shape)
    shop.log.expect("layer 'stem'", "4 channels")
    assert not n.add_slice(x, [0, 0, 0, 4], [1, 1, 1, 3], [1] * 4).get_output(0).shape
    shop.log.expect("do not lie in the shape (3, 4, 5, 6)")
    conv.num_groups = 2
    assert shop.build()
    conv.set_input(0, conv.get_output(0))
    assert shop.build() is None
    shop.log.expect("'stem' depends on its own output")


def test_what_would_change_results_is_never_ignored():
    n = Workshop().network
    x = n.add_input("x", trt.float32, X.shape)
    layer = n.add_slice(x, [0] * 4, [1] * 4, [1] * 4)
    with pytest.raises(AttributeError, match="mode"):
        layer.mode = 1
    for name, value in {"dtype": trt.int8, "allowed_formats": 8, "location": 1}.items():
        with pytest.raises(tenon.UnsupportedError):
            setattr(x, name, value)
    with pytest.raises(tenon.UnsupportedError):
        layer.set_input(4, x)
    with pytest.raises(TypeError):
        n.add_activation(layer, Act.RELU)
    with pytest.raises(TypeError):
        Workshop().network.mark_output(x)
