"""The shapes of well-known networks, made small. OpenCV gives their results."""

from .layers import OBLONG

CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def relu(net, x):
    return net.ReLU(x, in_place=True)


@case
def alexnet(net):
    x = relu(net, net.conv(net.input(2, 3, 39, 39), 3, 8, 7, stride=2))
    x = net.Pooling(net.LRN(x, local_size=5, alpha=0.1, beta=0.75), kernel_size=3, stride=2)
    x = net.Pooling(relu(net, net.conv(x, 8, 16, 5, group=2, pad=2)), kernel_size=3, stride=2)
    x = net.Dropout(relu(net, net.dense(x, 256, 32)), in_place=True, dropout_ratio=0.5)
    return net.Softmax(net.dense(x, 32, 10))


@case
def googlenet(net):
    x = net.Pooling(relu(net, net.conv(net.input(1, 3, 20, 20), 3, 8, 3)), **OBLONG)
    pooled = net.Pooling(x, kernel_size=3, stride=1, pad=1)
    branches = [
        relu(net, net.conv(x, 8, 8, 1)),
        relu(net, net.conv(relu(net, net.conv(x, 8, 4, 1)), 4, 8, 3, pad=1)),
        relu(net, net.conv(pooled, 8, 8, 1)),
    ]
    return net.dense(net.Pooling(net.Concat(*branches), pool="AVE", global_pooling=True), 24, 5)


def residual_block(net, x, channels, outputs, stride):
    y = net.norm(net.conv(x, channels, outputs, 3, bias=False, pad=1, stride=stride), outputs)
    y = net.norm(net.conv(relu(net, y), outputs, outputs, 3, bias=False, pad=1), outputs)
    if stride > 1:
        x = net.norm(net.conv(x, channels, outputs, 1, bias=False, stride=stride), outputs)
    return relu(net, net.Eltwise(x, y))


@case
def resnet(net):
    x = relu(net, net.norm(net.conv(net.input(2, 3, 64, 64), 3, 64, 7, stride=2, pad=3), 64))
    x = residual_block(net, net.Pooling(x, kernel_size=3, stride=2), 64, 64, 1)
    x = residual_block(net, x, 64, 128, 2)
    return net.dense(net.Pooling(x, pool="AVE", global_pooling=True), 128, 10)


@case
def senet(net):
    x = relu(net, net.norm(net.conv(net.input(2, 3, 12, 12), 3, 16, 3), 16))
    y = net.conv(relu(net, net.norm(net.Pooling(x, kernel_size=1), 16)), 16, 16, 3, pad=1)
    gate = relu(net, net.conv(net.Pooling(y, pool="AVE", global_pooling=True), 16, 4, 1))
    gate = net.Sigmoid(net.conv(gate, 4, 16, 1), in_place=True)
    return net.conv(net.Eltwise(net.Scale(y, net.Flatten(gate), axis=0), x), 16, 4, 1)


@case
def fcn(net):
    def doubled(x):
        weights = net.normal(4, 4, 4, 4, scale=0.25)
        return net.Deconvolution(x, weights, num_output=4, kernel_size=4, stride=2, bias_term=False)

    picture = net.input(1, 3, 17, 22)
    fine = net.Pooling(relu(net, net.conv(picture, 3, 8, 3, pad=10)), kernel_size=2, stride=2)
    coarse = net.Pooling(relu(net, net.conv(fine, 8, 8, 3, pad=1)), kernel_size=2, stride=2)
    scores = doubled(net.conv(coarse, 8, 4, 5))
    scores = net.Eltwise(scores, net.Crop(net.conv(fine, 8, 4, 1), scores, offset=2))
    return net.Crop(doubled(scores), picture, offset=5)


def ssd(net, code_type="CENTER_SIZE", **param):
    picture = net.input(1, 3, 48, 40)
    x, heads = picture, []
    for channels, size in (3, 10), (8, 24):
        x = relu(net, net.conv(x, channels, 8, 3, stride=3, pad=1))
        sizes = {"min_size": size, "max_size": 2 * size, "aspect_ratio": 2, "flip": True}
        priors = net.PriorBox(x, picture, **sizes, clip=False, variance=[0.1, 0.1, 0.2, 0.2])
        maps = [net.Permute(net.conv(x, 8, n, 3, pad=1), order=[0, 2, 3, 1]) for n in (16, 12)]
        heads.append([*map(net.Flatten, maps), priors])
    offsets, scores, priors = (
        net.Concat(*parts, axis=axis) for *parts, axis in zip(*heads, (1, 1, 2), strict=True)
    )
    scores = net.Flatten(net.Softmax(net.Reshape(scores, shape={"dim": [0, -1, 3]}), axis=2))
    return net.DetectionOutput(
        offsets,
        scores,
        priors,
        num_classes=3,
        share_location=True,
        background_label_id=0,
        nms_param={"nms_threshold": 0.45, "top_k": 60},
        code_type=code_type,
        confidence_threshold=0.3,
        **{"keep_top_k": 25} | param,
    )
