"""Single layers that OpenCV computes as Caffe does. Each case returns the name of its output."""

import numpy as np

CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def on_picture(name, kind, *blobs, **param):
    """The blobs are given by their shapes."""
    CASES[name] = lambda net: getattr(net, kind)(
        net.input(2, 4, 9, 8), *(net.normal(*shape) for shape in blobs), **param
    )


for plain in "AbsVal", "BNLL", "Dropout", "ReLU", "Sigmoid", "Softmax", "TanH", "Flatten":
    on_picture(plain.lower(), plain)
on_picture("leaky_relu", "ReLU", negative_slope=0.2)
on_picture("prelu", "PReLU", [4])
on_picture("shared_prelu", "PReLU", [1], channel_shared=True)
on_picture("elu", "ELU")
on_picture("power", "Power", power=2, scale=0.5, shift=-1)
on_picture("exp", "Exp", base=2, scale=0.5, shift=1)
on_picture("softmax_of_rows", "Softmax", axis=-1)

on_picture("conv", "Convolution", [6, 4, 3, 3], [6], num_output=6, kernel_size=3, pad=1, stride=2)
on_picture(
    "conv_in_groups_with_holes",
    "Convolution",
    [6, 2, 3, 3],
    num_output=6,
    kernel_size=3,
    group=2,
    dilation=2,
    bias_term=False,
)
OBLONG = {"kernel_h": 3, "kernel_w": 2, "stride_h": 1, "stride_w": 2, "pad_h": 1, "pad_w": 0}
on_picture("conv_by_h_and_w", "Convolution", [5, 4, 3, 2], [5], num_output=5, **OBLONG)
on_picture("conv_by_lists", "Convolution", [5, 4, 1, 3], [5], num_output=5, kernel_size=[1, 3])
DOUBLING = {"kernel_size": 4, "stride": 2, "pad": 1}
on_picture("deconv", "Deconvolution", [4, 6, 4, 4], [6], num_output=6, **DOUBLING)
on_picture(
    "deconv_in_groups", "Deconvolution", [4, 3, 4, 4], [6], num_output=6, group=2, **DOUBLING
)
on_picture("inner_product", "InnerProduct", [5, 288], [5], num_output=5)
on_picture("inner_product_of_planes", "InnerProduct", [5, 72], [5], num_output=5, axis=2)

for method in "MAX", "AVE":
    on_picture(f"{method}_rounds_up", "Pooling", pool=method, kernel_size=3, stride=2)
    on_picture(f"{method}_padded", "Pooling", pool=method, kernel_size=3, stride=2, pad=1)
    on_picture(f"{method}_drops_a_window", "Pooling", pool=method, kernel_size=2, stride=2, pad=1)
    on_picture(f"{method}_global", "Pooling", pool=method, global_pooling=True)
on_picture("pool_by_h_and_w", "Pooling", **OBLONG)
on_picture("pool_without_ceil_mode", "Pooling", kernel_size=3, stride=2, ceil_mode=False)

on_picture("lrn", "LRN", local_size=3, alpha=0.5, beta=0.6)
on_picture("lrn_within_channel", "LRN", local_size=3, alpha=0.5, norm_region="WITHIN_CHANNEL")
on_picture("mvn", "MVN")
on_picture("mvn_across_channels", "MVN", across_channels=True, normalize_variance=False)
on_picture("scale", "Scale", [4], [4], bias_term=True)
on_picture("normalize", "Normalize", [4], across_spatial=False, channel_shared=False)
on_picture("normalize_across_spatial", "Normalize", [1], eps=0.5)

on_picture("permute", "Permute", order=[0, 2, 3, 1])
on_picture("flatten_the_middle", "Flatten", axis=1, end_axis=2)
on_picture("reshape", "Reshape", shape={"dim": [0, -1, 2]})
on_picture("reshape_one_axis", "Reshape", shape={"dim": [2, 2]}, axis=1, num_axes=1)


@case
def conv_of_volumes(net):
    weights = net.normal(3, 2, 3, 3, 3), net.normal(3)
    return net.Convolution(
        net.input(1, 2, 5, 6, 7),
        *weights,
        num_output=3,
        kernel_size=[3, 3, 3],
        pad=[1, 1, 1],
        stride=[1, 1, 1],
        dilation=[1, 1, 1],
    )


@case
def batch_norm_with_a_scale_factor(net):
    statistics = net.normal(3, scale=50), 50 * net.normal(3) ** 2, [99.0]
    return net.BatchNorm(net.input(2, 3, 4, 5), *statistics, eps=0.01)


@case
def scale_by_a_bottom(net):
    return net.Scale(net.input(2, 3, 4, 5), net.input(2, 3), axis=0)


@case
def eltwise(net):
    a, b, c = (net.input(2, 3, 4, 5) for _ in range(3))
    product = net.Eltwise(a, b, operation="PROD")
    return net.Eltwise(product, net.Eltwise(a, b, c, operation="MAX"), c, coeff=[1, -0.5, 2])


@case
def slice_and_concat(net):
    a, b, c = net.Slice(net.input(2, 6, 4, 4), tops=3, slice_point=[1, 4])
    left, right = net.Slice(net.Concat(c, a, b), tops=2, axis=3)
    return net.Concat(right, left, axis=2)


@case
def split(net):
    a, b = net.Split(net.input(2, 3, 4, 4), tops=2)
    return net.Eltwise(net.TanH(a), b)


@case
def crop(net):
    return net.Crop(net.input(2, 3, 9, 8), net.input(2, 1, 5, 4), offset=[1, 3])


@case
def crop_channels_too(net):
    return net.Crop(net.input(2, 5, 9, 8), net.input(2, 2, 5, 4), axis=1, offset=2)


@case
def roi_pooling(net):
    rois = net.input(values=[[0, 1, 2, 14, 9], [1, 0, 0, 17, 15], [1, 6, 6, 7, 7]])
    picture = net.input(values=np.abs(net.normal(2, 3, 8, 9)))
    return net.ROIPooling(picture, rois, pooled_h=2, pooled_w=3, spatial_scale=0.5)


@case
def prior_box(net):
    sizes = {"min_size": [4, 9], "max_size": [9, 20], "aspect_ratio": [2, 0.5, 3], "flip": True}
    maps = net.input(1, 1, 3, 5), net.input(1, 3, 30, 40)
    return net.PriorBox(*maps, **sizes, clip=True, variance=[0.1, 0.1, 0.2, 0.2])


@case
def prior_box_with_steps(net):
    maps = net.input(1, 1, 3, 5), net.input(1, 3, 30, 40)
    param = {"min_size": 8, "aspect_ratio": 2, "flip": False, "clip": False, "variance": 0.3}
    return net.PriorBox(*maps, **param, step_h=9, step_w=7, offset=0.25)
