"""What `tenon run` makes of outputs: classes, pictures, and a file for each picture."""

import numpy as np
import pytest
from picture_nets import noise
from PIL import Image

COLOURS = "red\ngrün \x1b\nblue\n"


def mean_colour(net, x):
    return net.Flatten(net.GlobalAveragePool(x), name="y")


@pytest.fixture
def labels(tenon):
    (tenon.scratch / "labels.txt").write_text(COLOURS, "utf-8")
    return tenon.scratch / "labels.txt"


def test_an_engine_keeps_its_labels(studio, tenon, labels, device):
    model = studio.model("n", 3, 2, 2, build=mean_colour)
    engine = tenon.build(model, "--labels", labels)
    labels.unlink()
    green = studio.save(Image.new("RGB", (9, 9), (51, 204, 0)), "g.png")
    blue = studio.save(Image.new("RGB", (3, 3), (0, 0, 255)), "b.png")
    assert tenon("run", engine, green, blue, "--top=2", "--device", device).stdout.splitlines() == [
        *(str(green), "   80.0%  grün \\x1b", "   20.0%  red"),
        *(str(blue), "  100.0%  blue", "    0.0%  red"),
    ]
    assert "labels    3\n" in tenon("inspect", engine).stdout
    assert studio.result(engine, green).shape == (1, 3) and not studio.done.stdout
    tenon("export", engine, "-o", model)
    assert "x: float32 [1,3,2,2]" in tenon("run", model, green, "--outputs=x").stdout


def classes(studio, tenon, labels, scores):
    flags = tenon.input_flags({"x": np.float32([scores])})
    return tenon("run", studio.model("n", 3), *flags, "--labels", labels).stdout.split()


def test_logits_become_probabilities(studio, tenon, labels):
    got = classes(studio, tenon, labels, 1000 + np.log([1, 6, 3]))
    assert got == ["sample", "0", "60.0%", "grün", "\\x1b", "30.0%", "blue", "10.0%", "red"]


@pytest.mark.parametrize(
    "text", [b"a\nb\nc", b"\xef\xbb\xbfa\r\nb\r\nc\r\n", b"a\rb\rc\r", b"a\nb\nc\n\n \n"]
)
def test_labels_as_editors_save_them(studio, tenon, labels, text):
    labels.write_bytes(text)
    assert classes(studio, tenon, labels, [0.5, 0.3, 0.2])[3::2] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        (b"a\nb\n", "there are 2 labels, but no output has as many scores for a sample: 'y' has 3"),
        (b"\n", "has no labels"),
        (COLOURS.encode("utf-16"), "line 1"),
        (COLOURS.encode("latin-1"), "line 2"),
    ],
)
def test_labels_that_do_not_fit(studio, tenon, labels, text, fact):
    labels.write_bytes(text)
    words = "build", studio.model("n", 3), "-o", tenon.scratch / "e", "--labels", labels
    assert fact in tenon.refusal(*words)


BLACK, RED, GREEN, NAVY = [0, 0, 0], [128, 0, 0], [0, 128, 0], [0, 0, 128]
CLASSES = np.array([[0, 1, 2], [4, 4, 0]])
PAINTED = [[BLACK, RED, GREEN], [NAVY, NAVY, BLACK]]
PIXELS = np.asarray(noise(6, 5))


@pytest.mark.parametrize(
    ("array", "want"),
    [
        (np.float32([[[[-0.1, 0.2], [1, np.nan]]]]), [[0, 51], [255, 0]]),
        (np.float16([[-10, 0], [40, 30]]), [[0, 51], [255, 204]]),
        (np.array([[[True, False], [False, True]]]), [[255, 0], [0, 255]]),
        (PIXELS[None], PIXELS),
        (np.float32(PIXELS.transpose(2, 0, 1)[None] / 255), PIXELS),
        (CLASSES[None], PAINTED),
        (np.eye(5, dtype=np.float32)[CLASSES][None].transpose(0, 3, 1, 2).repeat(2, 3), None),
    ],
    ids=["mask", "logits", "booleans", "bytes", "colours", "classes", "scores"],
)
def test_tensors_are_drawn(studio, tenon, array, want):
    model, path = studio.model(*array.shape, dtype=array.dtype), tenon.scratch / "y.png"
    tenon("run", model, *tenon.input_flags({"x": array}), "--output", f"y={path}")
    want = np.repeat(PAINTED, 2, 1) if want is None else want
    np.testing.assert_array_equal(Image.open(path), want)


def test_each_picture_gets_a_file_of_its_name(studio, tenon, device):
    pixels, out = studio.fill(3, 6, 5), tenon.scratch
    flags = [f"--output={out}/{{}}_y.{kind}" for kind in ("png", "jpg", "npy")]
    model = studio.model(2, 3, 6, 5)
    tenon("run", model, studio.folder, "--layout=ncwh", "--device", device, *flags)
    for index, planes in enumerate(pixels):
        np.testing.assert_array_equal(
            Image.open(out / f"0{index}_y.png"), planes.transpose(1, 2, 0)
        )
        assert Image.open(out / f"0{index}_y.jpg").format == "JPEG"
        assert np.load(out / f"0{index}_y.npy").shape == (1, 3, 6, 5)


def test_printed_results_name_their_pictures(studio, tenon):
    path = studio.save(Image.new("RGB", (1, 1), (255, 0, 51)))
    printed = tenon("run", studio.model(4, 3, 2, 2, build=mean_colour), path).stdout
    assert printed.split() == [f"{path}:", "y:", "float32", "[1,3]", "1", "0", "0.2"]


def test_nothing_is_overwritten_or_lost(studio, tenon):
    def refusal(output, status=1):
        return tenon.refusal("run", model, studio.folder, "--output", output, status=status)

    model, folder = studio.model("n", 3, "h", "w"), studio.folder
    studio.save(noise(4, 4), "a.png")
    assert "would replace" in refusal(folder / "a.png")
    studio.save(noise(5, 5), "a_mask.png")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "would replace" in refusal(folder / "{}.png")
    assert "would replace" in refusal(folder / "{}_mask.png")
    assert "put {} in it" in refusal(tenon.scratch / "mask.png", status=2)
    assert "unlike that of earlier pictures" in refusal(tenon.scratch / "all.npy")
    assert "cannot write" in refusal(tenon.scratch / "absent" / "{}.png")
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
    studio.save(noise(4, 4), "a.jpg")
    assert "the results of both" in refusal(tenon.scratch / "{}.png")


@pytest.mark.parametrize("shape", [(1, 10), (2, 3, 4, 4), (1, 2, 3, 4, 5), (0, 4, 4)])
def test_a_tensor_that_is_no_picture(studio, tenon, shape):
    flags = tenon.input_flags({"x": np.zeros(shape, np.float32)})
    message = tenon.refusal(
        "run", studio.model(*shape), *flags, "--output", tenon.scratch / "y.png"
    )
    assert "save it as .npy" in message


def test_a_picture_too_wide_for_jpeg(studio, tenon):
    flags = tenon.input_flags({"x": np.zeros((2, 70000), np.float32)})
    path = tenon.scratch / "y.jpg"
    assert "70000x2" in tenon.refusal("run", studio.model(2, 70000), *flags, "--output", path)
