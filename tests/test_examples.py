"""The example that finds faces. tests/models runs the one that downloads a classifier."""

import re
import subprocess
import sys

from conftest import ROOT
from PIL import Image


def test_faces(shared_models, python_environment, device, tmp_path):
    def faces(picture):
        picture.save(path := tmp_path / "photograph.png")
        command = [sys.executable, ROOT / "examples/faces.py", tmp_path, path, tmp_path / "out.png"]
        lines = subprocess.check_output(command, env=python_environment, text=True).splitlines()
        return sorted([int(n) for n in re.findall(r"-?\d+", line)[:4]] for line in lines)

    for n in (1, 2, 3):
        for kind in ("prototxt", "caffemodel"):
            source = shared_models / f"mtcnn_det{n}" / f"model.{kind}"
            (tmp_path / f"det{n}.{kind}").symlink_to(source.resolve())
    # The face lies in the columns 167 to 282 and the rows 65 to 180. The second is half as large.
    astronaut = Image.open(shared_models.parent / "data" / "astronaut.png")
    both = Image.new("RGB", (768, 512))
    both.paste(astronaut)
    both.paste(astronaut.reduce(2), (512, 0))
    wanted = [[167, 65, 282, 180], [595, 32, 653, 90]]
    for got, want in zip(faces(both), wanted, strict=True):
        assert all(abs(a - b) < (want[2] - want[0]) / 5 for a, b in zip(got, want, strict=True))
    assert faces(Image.new("RGB", (64, 64))) == []
