"""What `tenon run` feeds a model from pictures, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from nets import Net
from picture_nets import noise
from PIL import Image, ImageOps

RAW = "--pixel-range=255"


def planes(picture):
    return np.atleast_3d(np.asarray(picture, np.float32)).transpose(2, 0, 1)[None]


def resized(picture, size, box=None):
    """In floats, since Pillow rounds bytes after each pass."""
    bands = [band.convert("F").resize(size, Image.BILINEAR, box) for band in picture.split()]
    return np.stack(bands)[None]


def encoded(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_every_kind_of_png(studio):
    colours = noise(5, 4)
    kinds = [colours, noise(5, 4, 1), colours.convert("P"), colours.convert("1"), noise(5, 4, 2)]
    kinds.append(noise(5, 4, 4))
    white = Image.new("RGBA", (5, 4), "white")
    want = [planes(Image.alpha_composite(white, p.convert("RGBA")).convert("RGB")) for p in kinds]
    kinds.append(Image.fromarray(np.asarray(kinds[1]).astype(np.uint16) * 257))
    for index, picture in enumerate(kinds):
        studio.save(picture, f"{index}.PNG")
    got = studio.result(studio.model("n", 3, 4, 5), studio.folder, RAW)
    np.testing.assert_array_equal(got, np.concatenate([*want, want[1]]))


def test_every_kind_of_jpeg(studio):
    smooth = noise(3, 3).resize((32, 24), Image.BICUBIC)
    paths = [
        studio.save(smooth, "0.jpg"),
        studio.save(smooth, "1.jpeg", progressive=True),
        studio.save(smooth.convert("L"), "2.JPG"),
        studio.save(smooth.convert("CMYK"), "3.jpg"),
        studio.save(smooth, "3_restarts.jpg", restart_marker_blocks=1),
        studio.save(smooth, "4_has_no_extension", format="JPEG"),
    ]
    want = np.concatenate([planes(Image.open(path).convert("RGB")) for path in paths])
    # Decoders may round the transform, the colours and their upsampling differently.
    got = studio.result(studio.model("n", 3, 24, 32), studio.folder, RAW)
    np.testing.assert_allclose(got, want, atol=3)


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_exif_turns_a_picture_upright(studio, kind):
    want = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian, exif[0x112] = "<>"[orientation % 2], orientation
        picture = noise(*((16, 8) if orientation < 5 else (8, 16)), 1)
        path = studio.save(picture, f"{orientation}.{kind}", exif=exif)
        want.append(planes(ImageOps.exif_transpose(Image.open(path))))
    got = studio.result(studio.model("n", 1, 8, 16), studio.folder, RAW, "--resize=none")
    np.testing.assert_allclose(got, np.concatenate(want), atol=kind == "jpg")


@pytest.mark.parametrize(
    ("shape", "dtype", "flags", "want"),
    [
        ((1, 3, 6, 5), "f4", [], lambda p: planes(p)[:, :3] / 255),
        ((1, 4, 6, 5), "f8", ["--channels=bgr", RAW], lambda p: planes(p)[:, [2, 1, 0, 3]]),
        ((1, 1, 6, 5), "i4", [], lambda p: planes(p.convert("L"))),
        ((1, 6, 5, 3), "u1", [], lambda p: np.asarray(p)[None, ..., :3]),
        (
            (1, 6, 5),
            "i1",
            ["--mean=100"],
            lambda p: (planes(p.convert("L"))[0] - 100).clip(max=127),
        ),
        ((3, 6, 5), "f2", [RAW, "--std=1e5"], lambda p: planes(p)[0, :3] / np.float32(1e5)),
        ((1, 3, 5, 6), "f4", ["--layout=ncwh", RAW], lambda p: planes(p)[:, :3].swapaxes(2, 3)),
        (
            (1, 6, 5, 3),
            "f2",
            ["--mean=0.25,0.5,-1", "--std", "0.5,0.25,2"],
            lambda p: (np.asarray(p)[None, ..., :3] / 255 - [0.25, 0.5, -1]) / [0.5, 0.25, 2],
        ),
    ],
)
def test_layouts_types_and_normalisation(studio, shape, dtype, flags, want):
    picture = noise(5, 6).convert("RGBA")
    got = studio.result(studio.model(*shape, dtype=np.dtype(dtype)), studio.save(picture), *flags)
    np.testing.assert_allclose(got, want(picture).astype(dtype), rtol=1e-6, strict=True)


@pytest.mark.parametrize("size", [(100, 37), (3, 5), (16, 12), (1, 1)])
def test_stretching_filters_as_pillow_does(studio, size):
    picture = noise(*size)
    got = studio.result(studio.model(1, 3, 12, 16), studio.save(picture), RAW)
    np.testing.assert_allclose(got, resized(picture, (16, 12)), atol=1e-3)


def test_cropping_and_padding_keep_the_proportions(studio):
    model, picture = studio.model(1, 3, 10, 10), noise(100, 40)
    path = studio.save(picture)
    for flag, box in [("crop", (30, 0, 70, 40)), ("crop:0.5", (40, 10, 60, 30))]:
        got = studio.result(model, path, RAW, "--resize", flag)
        np.testing.assert_allclose(got, resized(picture, (10, 10), box), atol=1e-3)
    want = np.pad(resized(picture, (10, 4)), [(0, 0), (0, 0), (3, 3), (0, 0)], constant_values=114)
    np.testing.assert_allclose(studio.result(model, path, RAW, "--resize=pad:114"), want, atol=1e-3)


def test_a_dynamic_size_is_the_pictures_unless_a_shape_is_given(studio, tenon):
    path, model = studio.save(noise(30, 20)), studio.model("n", 3, "h", "w")
    assert studio.result(model, path).shape == (1, 3, 20, 30)
    engine = tenon.build(model, "--shape=2x3x8x9")
    assert studio.result(engine, path).shape == (1, 3, 8, 9)
    assert studio.result(engine, path, "--shape=1x3x4x5").shape == (1, 3, 4, 5)
    assert studio.result(engine, path, "--resize=none").shape == (1, 3, 20, 30)
    assert "cannot take pictures as [3,4]" in tenon.refusal("run", engine, path, "--shape=3x4")
    assert studio.result(studio.model("n", 3, 10, "w"), path).shape == (1, 3, 10, 15)


def with_batch_size(net, x):
    size = net.Cast(net.Gather(net.Shape(x), 0), to=1)
    return net.Add(x, net.Mul(size, 1000.0), name="y")


@pytest.mark.parametrize(
    ("batch", "flags", "sizes"),
    [
        (4, [], [4] * 19),
        ("n", [], [16] * 16 + [3] * 3),
        ("n", ["--shape=9x3x4x4"], [9] * 18 + [1]),
        ("n", ["--min-shape=4x3x4x4", "--max-shape=8x3x4x4"], [4] * 19),
    ],
)
def test_batches_and_their_padding(studio, tenon, device, batch, flags, sizes):
    pixels = studio.fill(19)
    engine = tenon.build(studio.model(batch, 3, 4, 4, build=with_batch_size), *flags)
    got = studio.result(engine, studio.folder, RAW, "--device", device)
    np.testing.assert_array_equal(got, pixels + 1000 * np.reshape(sizes, (-1, 1, 1, 1)))


def test_an_output_without_a_batch_gets_one_picture_at_a_time(studio, tenon):
    def greatest(net, x):
        return net.ReduceMax(x, axes=[0, 2, 3], keepdims=0, name="y")

    pixels = studio.fill(3)
    got = studio.result(studio.model("n", 3, 4, 4, build=greatest), studio.folder, RAW)
    np.testing.assert_array_equal(got, pixels.max((2, 3)))
    model = studio.model(2, 3, 4, 4, build=greatest)
    assert "build for a batch of 1" in tenon.refusal("run", model, studio.folder)


def test_other_inputs_come_from_arrays(studio, tenon):
    net, pixels = Net(), studio.fill(2)
    gain, x = net.input(1, name="gain", values=[2]), net.input(1, 3, 4, 4, name="x")
    model = net.finish(net.Mul(x, gain)).save(tenon.scratch / "m.onnx")
    got = studio.result(model, studio.folder, RAW, *tenon.input_flags({"gain": net.feeds["gain"]}))
    np.testing.assert_array_equal(got, 2.0 * pixels)
    both = [f"--input={name}={studio.folder}" for name in net.feeds]
    assert "only one input can take" in tenon.refusal("run", model, *both, status=2)


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 8, 0, 0, 0, 0)
    small = encoded(noise(4, 4, 1), "PNG")
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def test_bad_files_are_reported_and_skipped(studio):
    pixels, png, jpeg = studio.fill(3), encoded(noise(9, 9), "PNG"), encoded(noise(9, 9), "JPEG")
    bad = {
        "00_empty.jpg": (b"", "it is empty"),
        "00_text.png": (b"<html>", "neither JPEG nor PNG"),
        "01_cut.jpg": (jpeg[:-40], "cut short"),
        "01_cut.png": (png[:-20], "cut short"),
        "01_flipped.png": (png[:80] + bytes([png[80] ^ 1]) + png[81:], "checksum"),
        "02_codes.jpg": (jpeg.replace(b"\xc4\0\x1f\0\0\x01", b"\xc4\0\x1f\0\xff\xff"), "damaged"),
        "02_huge.png": (huge_png(), "20000x20000 pixels are over the limit"),
        "02_twelve_bits.jpg": (jpeg.replace(b"\xc0\0\x11\x08", b"\xc0\0\x11\x0c"), "8-bit"),
    }
    for name, (contents, _) in bad.items():
        (studio.folder / name).write_bytes(contents)
    for name in ("notes.txt", ".hidden.png"):
        (studio.folder / name).write_text("-")
    got = studio.result(studio.model(2, 3, 4, 4), studio.folder, RAW, "--device=cpu", status=1)
    np.testing.assert_array_equal(got, pixels)
    left_out, *errors, count = studio.done.stderr.splitlines()
    assert "1 of the names" in left_out and "8 of 11 pictures were skipped" in count
    for line, (name, (_, fact)) in zip(errors, bad.items(), strict=True):
        assert name in line and fact in line


def test_no_damage_to_a_file_does_harm(studio, tenon):
    exif, random = Image.Exif(), np.random.default_rng(0)
    exif[0x112] = 6
    for index in range(300):
        options = {"exif": exif, "progressive": index % 4 == 0}
        data = bytearray(encoded(noise(9, 9), "PNG" if index % 2 else "JPEG", **options))
        data[random.integers(3, 60 if index % 3 else len(data))] = random.choice([0, 1, 128, 255])
        (studio.folder / f"{index}.jpg").write_bytes(data)
    got = studio.result(studio.model("n", 3, 4, 4), studio.folder, status=1)
    assert len(got) + studio.done.stderr.count("cannot use") == 300


def test_a_size_that_the_model_refuses_skips_only_that_picture(studio, tenon):
    studio.fill(2)
    studio.save(noise(9, 9), "00_large.png")
    engine = tenon.build(studio.model("n", 3, "h", "w"), "--max-shape=1x3x8x8", "--resize=none")
    assert len(studio.result(engine, studio.folder, status=1)) == 2
    assert "00_large.png" in studio.done.stderr


def test_an_engine_keeps_its_settings_and_flags_override_them(studio, tenon):
    pixels, flags = studio.fill(1), [RAW, "--mean=1,2,3", "--channels=bgr"]
    engine = tenon.build(studio.model(1, 3, 4, 4), *flags)
    assert tenon.inspect(engine)["metadata"]["tenon.mean"] == "1,2,3"
    tenon("export", engine, "-o", exported := tenon.scratch / "exported.onnx")
    for file in (engine, exported):
        got = studio.result(file, studio.folder, "--std=2", "--mean=7")
        np.testing.assert_array_equal(got, (pixels[:, ::-1] - 7.0) / 2)
    want = pixels[:, ::-1] - np.reshape([1, 2, 3], (3, 1, 1))
    np.testing.assert_array_equal(studio.result(engine, studio.folder), want)


@pytest.mark.parametrize(
    ("shape", "flag", "status", "fact"),
    [
        ((1, 3, 4, 4), "--mean=1,2", 1, "--mean has 2 values, but input 'x' has 3 channels"),
        ((1, 3, 4, 4), "--layout=hw", 1, "has 4 axes, but the layout hw has 2"),
        ((1, 3, 5, 5), "--layout=nhwc", 1, "has 5 channels"),
        ((1, 784), "--mean=0", 1, "[1,784], which does not look like pictures"),
        ((1, 3, 4, 4), "--std=0", 2, "positive"),
        ((1, 3, 4, 4), "--mean=nan", 2, "a number"),
        ((1, 3, 4, 4), "--resize=crop:2", 2, "crop:0.875"),
        ((1, 3, 4, 4), "--layout=cnhw", 2, "n first"),
    ],
)
def test_settings_that_do_not_fit(studio, tenon, shape, flag, status, fact):
    model, engine = studio.model(*shape), tenon.scratch / "e"
    assert fact in tenon.refusal("run", model, studio.save(noise(4, 4)), flag, status=status)
    assert fact in tenon.refusal("build", model, "-o", engine, flag, status=status)
    assert not engine.exists()


def test_mistakes(studio, tenon):
    model = studio.model(1, 3, 4, 4)
    assert "has no JPEG or PNG" in tenon.refusal("run", model, studio.folder)
    assert "No such file" in tenon.refusal("run", model, "--input=absent.jpg")
    arrays = list(tenon.input_flags({"x": np.zeros((1, 3, 4, 4), np.float32)}))
    assert "only to pictures" in tenon.refusal("run", model, *arrays, "--mean=1", status=2)
    assert "already an engine" in tenon.refusal(
        "run", tenon.build(model), *arrays, "--shape=1x3x4x4", status=2
    )
    path = studio.save(noise(5, 4))
    assert "it is 5x4, but" in tenon.refusal("run", model, path, "--resize=none")
    assert "takes .npy files" in tenon.refusal("check", model, "--input", path, status=2)
    wrong = "--metadata=tenon.std=none"
    assert "the metadata 'tenon.std' must be" in tenon.refusal("run", model, path, wrong)
