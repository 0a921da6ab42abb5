"""Models and files for the tests of pictures."""

import numpy as np
from conftest import missing
from nets import Net
from PIL import Image


def noise(width, height, channels=3, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)
    return Image.fromarray(pixels[..., 0] if channels == 1 else pixels)


class Studio:
    """Runs `tenon` on pictures, in a folder of its own."""

    def __init__(self, tenon):
        self.tenon, self.folder = tenon, tenon.scratch / "pictures"
        self.folder.mkdir()
        if "TENON_STB-NOTFOUND" in (tenon.folder / "CMakeCache.txt").read_text():
            missing("this build has no stb")

    def save(self, picture, name="a.png", **options):
        picture.save(self.folder / name, **options)
        return self.folder / name

    def fill(self, count, width=4, height=4):
        """Gives the pictures' pixels, as NCHW."""
        pictures = [noise(width, height, seed=seed) for seed in range(count)]
        for index, picture in enumerate(pictures):
            self.save(picture, f"{index:02}.png")
        return np.stack(pictures).transpose(0, 3, 1, 2)

    def model(self, *shape, build=lambda net, x: net.Identity(x, name="y"), dtype=np.float32):
        """A name in `shape` is a dynamic axis. By default the model gives back what it is fed."""
        net = Net()
        names = {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
        sizes = [1 if axis in names else size for axis, size in enumerate(shape)]
        x = net.input(*sizes, dynamic=names, dtype=dtype, name="x")
        return net.finish(build(net, x)).save(self.tenon.scratch / "model.onnx")

    def result(self, file, pictures, *flags, **options):
        path = self.tenon.scratch / "y.npy"
        self.done = self.tenon(
            "run", file, "--input", pictures, "--output", path, *flags, **options
        )
        return np.load(path)
