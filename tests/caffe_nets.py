"""A terse way to write small Caffe networks with random weights and inputs."""

import numpy as np
from conftest import missing


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """In Protocol Buffers' wire format: an integer, or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def blob(array):
    shape = field(1, b"".join(map(varint, array.shape)))
    return field(7, shape) + field(5, array.astype("<f4").tobytes())


def caffemodel(blobs):
    """From layers' names to their arrays."""
    return b"".join(
        field(100, field(1, name.encode()) + b"".join(field(7, blob(array)) for array in arrays))
        for name, arrays in blobs.items()
    )


def text(fields):
    """A list is a repeated field, a dict is a message, and bytes are a string."""

    def one(name, value):
        if isinstance(value, dict):
            return f"{name} {{ {text(value)} }}"
        if isinstance(value, bytes):
            return f'{name}: "{value.decode()}"'
        return f"{name}: {str(value).lower() if isinstance(value, bool) else value}"

    return " ".join(
        one(name, value)
        for name, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
    )


# Those that are not the type in lower case.
PARAMS = {
    "BatchNorm": "batch_norm",
    "ConvolutionDepthwise": "convolution",
    "Deconvolution": "convolution",
    "DepthwiseConvolution": "convolution",
    "DetectionOutput": "detection_output",
    "DummyData": "dummy_data",
    "Im2col": "convolution",
    "InnerProduct": "inner_product",
    "LSTM": "recurrent",
    "Normalize": "norm",
    "PriorBox": "prior_box",
    "RNN": "recurrent",
    "ROIPooling": "roi_pooling",
    "ShuffleChannel": "shuffle_channel",
}


class CaffeNet:
    """`net.ReLU(x, negative_slope=0.1)` adds a layer. An array among the bottoms is a blob."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.lines, self.feeds, self.blobs, self.types = [], {}, {}, set()

    def normal(self, *shape, scale=1.0):
        return (scale * self.random.normal(size=shape)).astype(np.float32)

    def input(self, *shape, values=None):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = self.normal(*shape) if values is None else np.float32(values)
        dims = list(self.feeds[name].shape)
        self.lines.append(text({"input": name.encode(), "input_shape": {"dim": dims}}))
        return name

    def __getattr__(self, kind):
        if not kind[0].isupper():
            raise AttributeError(kind)

        def add(*operands, tops=None, in_place=False, **param):
            """With a number of `tops`, gives a list of names."""
            name = f"{kind.lower()}{len(self.lines)}"
            bottoms = [x for x in operands if isinstance(x, str)]
            results = [f"{name}_{index}" for index in range(tops)] if tops else [name]
            results = bottoms[:1] if in_place else results
            if arrays := [np.float32(x) for x in operands if not isinstance(x, str)]:
                self.blobs[name] = arrays
            layer = {"name": name.encode(), "type": kind.encode()}
            layer |= {"bottom": [*map(str.encode, bottoms)], "top": [*map(str.encode, results)]}
            layer |= {f"{PARAMS.get(kind, kind.lower())}_param": param} if param else {}
            self.lines.append(text({"layer": layer}))
            self.types.add(kind)
            return results if tops else results[0]

        return add

    def conv(self, x, channels, outputs, taps, group=1, bias=True, **param):
        """Scaled so that the outputs are about as large as the inputs."""
        shape = (outputs, channels // group, taps, taps)
        blobs = [self.normal(*shape, scale=np.prod(shape[1:]) ** -0.5), self.normal(outputs)]
        param |= {"num_output": outputs, "kernel_size": taps, "group": group, "bias_term": bias}
        return self.Convolution(x, *blobs[: 1 + bias], **param)

    def dense(self, x, depth, outputs, **param):
        weights = self.normal(outputs, depth, scale=depth**-0.5)
        return self.InnerProduct(x, weights, self.normal(outputs), num_output=outputs, **param)

    def norm(self, x, channels):
        """BatchNorm and Scale, in place."""
        statistics = self.normal(channels), 2 + self.normal(channels) ** 2, [3.0]
        x = self.BatchNorm(x, *statistics, in_place=True, use_global_stats=True)
        factors = 1 + self.normal(channels, scale=0.1)
        return self.Scale(x, factors, self.normal(channels), in_place=True, bias_term=True)

    def files(self):
        """The prototxt and the caffemodel."""
        return "\n".join(self.lines).encode(), field(1, b"test") + caffemodel(self.blobs)


def opencv(prototxt, weights, feeds, outputs):
    """What OpenCV gives for these layers."""
    try:
        import cv2

        read = cv2.dnn.readNetFromCaffe
    except (ImportError, AttributeError):
        missing("OpenCV 4 is not installed, and later releases do not read Caffe networks")
    net = read(np.frombuffer(prototxt, np.uint8), np.frombuffer(weights, np.uint8))
    net.enableWinograd(False)
    for name, array in feeds.items():
        net.setInput(cv2.Mat(array, wrap_channels=False), name)
    return dict(zip(outputs, net.forward(list(outputs)), strict=True))
