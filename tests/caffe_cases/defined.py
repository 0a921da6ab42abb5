"""Layers that OpenCV lacks, or computes otherwise than Caffe. Each case returns its outputs, with
values that are worked out from the layer's definition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def given(net, *shape, values=None):
    """An input's name, and its elements."""
    name = net.input(*shape, values=values)
    return name, net.feeds[name].astype(np.float64)


def on_picture(name, kind, definition, *blobs, **param):
    def build(net):
        x, values = given(net, values=3 * net.normal(2, 4, 5, 6))
        arrays = [net.normal(*shape) for shape in blobs]
        return {getattr(net, kind)(x, *arrays, **param): definition(values, *arrays)}

    CASES[name] = build


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def windows(x, size, stride=1):
    return sliding_window_view(x, size, axis=(2, 3))[:, :, ::stride, ::stride]


def stretched(x, height, width):
    """Bilinearly, with the corners in place."""
    for axis, size in (2, height), (3, width):
        known = np.arange(x.shape[axis])
        wanted = np.linspace(0, known[-1], size)
        x = np.apply_along_axis(lambda row, w=wanted, k=known: np.interp(w, k, row), axis, x)
    return x


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def lrn(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x * (2 + sliding_window_view(squares, 3, axis=1).mean(-1)) ** -0.75


on_picture("clip", "Clip", lambda x: x.clip(-1, 2), min=-1, max=2)
on_picture("relu6", "ReLU6", lambda x: x.clip(0, 6))
on_picture("elu_alpha", "ELU", lambda x: np.where(x > 0, x, 0.3 * np.expm1(x)), alpha=0.3)
on_picture("swish", "Swish", lambda x: x * sigmoid(2 * x), beta=2)
on_picture("threshold", "Threshold", lambda x: x > 0.5, threshold=0.5)
on_picture("log", "Log", lambda x: np.log10(20 + x / 2), base=10, scale=0.5, shift=20)
on_picture("late_dropout", "Dropout", lambda x: 0.75 * x, dropout_ratio=0.25, scale_train=False)
on_picture("bias", "Bias", lambda x, b: x + b[..., None], [4, 5], num_axes=2)
on_picture("scale_by_a_scalar", "Scale", np.multiply, [], num_axes=0)
on_picture("scale_the_rest", "Scale", np.multiply, [5, 6], axis=-2, num_axes=-1)
on_picture(
    "own_statistics", "BatchNorm", lambda x: standardized(x, (0, 2, 3)), use_global_stats=False
)
on_picture("lrn_with_k", "LRN", lrn, local_size=3, k=2)
on_picture("tile", "Tile", lambda x: np.tile(x, (1, 1, 3, 1)), axis=2, tiles=3)
on_picture("permute_some", "Permute", lambda x: x.transpose(2, 0, 1, 3), order=2)
on_picture("append_an_axis", "Reshape", lambda x: x[..., None], shape={"dim": 1}, axis=-1)
on_picture("shuffle_channel", "ShuffleChannel", lambda x: x[:, [0, 2, 1, 3]], group=2)
on_picture("upsample", "Upsample", lambda x: x.repeat(3, 2).repeat(3, 3), scale=3)
on_picture("interp", "Interp", lambda x: stretched(x, 7, 4), height=7, width=4)
on_picture("interp_zoom", "Interp", lambda x: stretched(x, 13, 16), zoom_factor=3)
on_picture(
    "interp_crop_and_shrink",
    "Interp",
    lambda x: stretched(x[..., 1:, 1:], 2, 3),
    shrink_factor=2,
    pad_beg=-1,
)
on_picture(
    "transposed_inner_product",
    "InnerProduct",
    lambda x, w: x.reshape(2, -1) @ w,
    [120, 3],
    num_output=3,
    transpose=True,
    bias_term=False,
)
for depthwise in "ConvolutionDepthwise", "DepthwiseConvolution":
    on_picture(
        depthwise,
        depthwise,
        lambda x, w: np.einsum("nchwij,cij->nchw", windows(x, (3, 3)), w[:, 0]),
        [4, 1, 3, 3],
        num_output=4,
        kernel_size=3,
        bias_term=False,
    )
on_picture(
    "im2col",
    "Im2col",
    lambda x: windows(x, (2, 3)).transpose(0, 1, 4, 5, 2, 3).reshape(2, 24, 4, 4),
    kernel_h=2,
    kernel_w=3,
)
on_picture(
    "pool_rounding_down",
    "Pooling",
    lambda x: windows(x, (2, 2), 2).max((4, 5)),
    kernel_size=2,
    stride=2,
    round_mode="FLOOR",
)
on_picture("sum_of_all", "Reduction", np.sum)
on_picture("asum", "Reduction", lambda x: abs(x).sum((2, 3)), operation="ASUM", axis=2)
on_picture("sumsq", "Reduction", lambda x: (x**2).sum(3), operation="SUMSQ", axis=-1)
on_picture("mean", "Reduction", lambda x: -2 * x.mean((1, 2, 3)), operation=4, axis=1, coeff=-2)
on_picture("argmax", "ArgMax", lambda x: x.argmax(1, keepdims=True), axis=1)
on_picture("maxima", "ArgMax", lambda x: -np.sort(-x)[..., :2], axis=3, top_k=2, out_max_val=True)


@case
def argmax_prefers_the_later_of_equals(net):
    x = net.input(values=[[[[1, 7], [7, 3]]]])
    pairs = net.ArgMax(x, top_k=3, out_max_val=True)
    return {net.ArgMax(x): [[[[2]]]], pairs: [[[[2], [1], [3]], [[7], [7], [3]]]]}


@case
def batch_norm_that_saw_nothing(net):
    x, values = given(net, 2, 3)
    return {net.BatchNorm(x, [1, 2, 3], [4, 5, 6], [0], eps=4): values / 2}


@case
def normalize_without_a_blob(net):
    x, values = given(net, 2, 5)
    return {net.Normalize(x): values / np.linalg.norm(values, axis=1, keepdims=True)}


@case
def stochastic_pool(net):
    x = net.input(values=[[[[1, 3, 0, 0], [0, 4, 0, 0]]]])
    return {net.Pooling(x, pool="STOCHASTIC", kernel_size=2, stride=2): [[[[26 / 8, 0]]]]}


@case
def unpool(net):
    plane = np.array([[1, 5, 2], [3, 4, 0], [9, 6, 8]])
    x = net.input(values=[[plane, plane.T]])
    most, mask = net.Pooling(x, tops=2, kernel_size=2, stride=2)
    kept = plane * np.isin(plane, [5, 2, 9, 8])
    return {
        mask: [[[[1, 2], [6, 8]], [[3, 2], [6, 8]]]],
        net.Upsample(most, mask, scale=2, pad_out_h=True, pad_out_w=True): [[kept, kept.T]],
        net.Upsample(most, mask, upsample_h=3, upsample_w=3): [[kept, kept.T]],
    }


@case
def spp(net):
    def level(bins, fill, reduce):
        spare = -np.array(values.shape[2:]) % bins
        pads = [(0, 0), (0, 0), *((n - n // 2, n // 2) for n in spare)]
        padded = np.pad(values, pads, constant_values=fill)
        cells = padded.reshape(2, 3, bins, padded.shape[2] // bins, bins, -1)
        return reduce(cells, (3, 5)).reshape(2, -1)

    x, values = given(net, 2, 3, 11, 14)
    return {
        net.SPP(x, pyramid_height=3): np.hstack([level(n, -np.inf, np.max) for n in (1, 2, 4)]),
        net.SPP(x, pyramid_height=2, pool="AVE"): np.hstack([level(n, 0, np.mean) for n in (1, 2)]),
        net.SPP(x, pyramid_height=1): values.max((2, 3), keepdims=True),
    }


@case
def interp_to_a_bottom(net):
    x, values = given(net, 1, 2, 3, 4)
    return {net.Interp(x, net.input(1, 1, 5, 9)): stretched(values, 5, 9)}


@case
def axpy(net):
    names, (a, x, y) = zip(
        given(net, 2, 3, 1, 1), given(net, 2, 3, 4, 5), given(net, 2, 3, 4, 5), strict=True
    )
    return {net.Axpy(*names): a * x + y}


@case
def embed(net):
    table, bias, words = net.normal(5, 3), net.normal(3), np.array([[4, 0], [2, 2]])
    x = net.input(values=words)
    return {net.Embed(x, table, bias, num_output=3, input_dim=5): table[words] + bias}


@case
def choices_of_samples(net):
    x, values = given(net, 3, 2, 2)
    return {
        net.BatchReindex(x, net.input(values=[2, 0, 0, 1])): values[[2, 0, 0, 1]],
        net.Filter(x, net.input(values=[[1], [0], [2]])): values[[0, 2]],
    }


@case
def constants(net):
    (x, values), learned = given(net, 2, 3), net.normal(2, 3)
    shape = {"dim": [2, 3]}
    filled = net.DummyData(shape=shape, data_filler={"type": b"constant", "value": 4})
    return {net.Eltwise(x, filled, net.Parameter(learned, shape=shape)): values + 4 + learned}


@case
def one_convolution_of_two_bottoms(net):
    (a, first), (b, second) = given(net, 1, 1, 2, 2), given(net, 1, 1, 2, 2)
    tops = net.Convolution(a, b, [[[[2]]]], [1], tops=2, num_output=1, kernel_size=1)
    return dict(zip(tops, (2 * first + 1, 2 * second + 1), strict=True))


MARKERS = [[1, 0], [1, 1], [0, 1], [1, 1]]


@case
def lstm(net):
    (x, steps), (marks, goes_on) = given(net, 4, 2, 3), given(net, values=MARKERS)
    (fixed, extra), (h0, h), (c0, c) = given(net, 2, 6), given(net, 1, 2, 5), given(net, 1, 2, 5)
    blobs = w, b, w_extra, w_h = [net.normal(20, *more) for more in ([3], [], [6], [5])]
    hidden = []
    for step, on in zip(steps, goes_on[..., None], strict=True):
        i, f, o, g = np.split(step @ w.T + b + extra @ w_extra.T + on * h @ w_h.T, 4, axis=-1)
        c = on * sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        hidden.append(h := sigmoid(o) * np.tanh(c))
    tops = net.LSTM(x, marks, fixed, h0, c0, *blobs, tops=3, num_output=5, expose_hidden=True)
    return dict(zip(tops, (np.concatenate(hidden), h, c), strict=True))


@case
def rnn(net):
    (x, steps), (marks, goes_on) = given(net, 4, 2, 3), given(net, values=MARKERS)
    blobs = w, b, w_h, w_out, b_out = [net.normal(5, *more) for more in ([3], [], [5], [5], [])]
    h, outputs = np.zeros((2, 5)), []
    for step, on in zip(steps, goes_on[..., None], strict=True):
        h = np.tanh(step @ w.T + b + on * h @ w_h.T)
        outputs.append(np.tanh(h @ w_out.T + b_out))
    return {net.RNN(x, marks, *blobs, num_output=5): outputs}


def three_priors(net, scores, **param):
    """The first two overlap. Offsets move each box's right edge by 0.1."""
    boxes = [0, 0, 0.4, 0.4, 0, 0, 0.4, 0.5, 0.5, 0.5, 0.9, 0.9]
    offsets = net.input(values=[[0, 0, 1, 0] * 3] * len(scores))
    priors = net.input(values=[[boxes, [0.1] * 12]])
    return net.DetectionOutput(offsets, net.input(values=scores), priors, num_classes=2, **param)


@case
def detections_by_image_and_label(net):
    scores = [[0.6, 0.1, 0.7, 0.2, 0.3, 0.9], [0.1, 0.8, 0.1, 0.7, 0.1, 0.1]]
    top = three_priors(net, scores, background_label_id=-1, confidence_threshold=0.15, keep_top_k=2)
    rows = [[0, 0, 0.7, 0, 0, 0.5, 0.5], [0, 1, 0.9, 0.5, 0.5, 1, 0.9], [1, 1, 0.8, 0, 0, 0.5, 0.4]]
    return {top: [[rows]]}


@case
def top_k_comes_before_suppression(net):
    scores = [[0, 0.9, 0, 0.8, 0, 0.7]]
    top = three_priors(net, scores, nms_param={"top_k": 2}, code_type="CORNER_SIZE")
    return {top: [[[[0, 1, 0.9, 0, 0, 0.44, 0.4]]]]}


@case
def no_detections(net):
    top = three_priors(net, [[0.1] * 6] * 2, confidence_threshold=0.5, keep_top_k=5)
    return {top: [[[[0] + [-1] * 6, [1] + [-1] * 6]]]}
