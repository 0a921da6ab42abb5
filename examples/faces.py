"""Finds faces with MTCNN: three Caffe networks, each of which sifts the boxes of the one before.

    pip install pillow
    python examples/faces.py FOLDER photo.jpg [marked.png]

FOLDER has det1.prototxt, det1.caffemodel and those of det2 and det3, as Kaipeng Zhang publishes
them in MTCNN_face_detection_alignment. The first network runs at every size of a pyramid and the
others on any number of boxes, each from one engine.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import tenon

Array = Any  # A box is a row of left, top, right, bottom and score.
SMALLEST_FACE, PYRAMID_STEP = 24, 0.7
WINDOW, STRIDE = 12, 2  # Of the first network.


def run(engine: tenon.Engine, pictures: list[Image.Image]) -> dict[str, Array]:
    # The networks were trained in MATLAB, so their width comes before their height.
    pixels = np.stack([np.asarray(picture, np.float32) for picture in pictures])
    return engine.run({"data": (pixels.transpose(0, 3, 2, 1) - 127.5) / 128})


def sizes(boxes: Array) -> Array:
    return boxes[:, 2:4] - boxes[:, :2]


def suppress(boxes: Array, most_overlap: float) -> Array:
    """The indices of the best boxes, without those that a better one covers by so much."""
    order, kept, areas = np.argsort(-boxes[:, 4]), [], sizes(boxes).prod(1)
    while len(order):
        best, order = order[0], order[1:]
        kept.append(best)
        start = np.maximum(boxes[best, :2], boxes[order, :2])
        end = np.minimum(boxes[best, 2:4], boxes[order, 2:4])
        shared = (end - start).clip(0).prod(1)
        order = order[shared <= most_overlap * np.minimum(areas[best], areas[order])]
    return np.array(kept, int)


def corrected(corners: Array, offsets: Array, scores: Array) -> Array:
    return np.column_stack([corners + offsets * np.tile(sizes(corners), 2), scores])


def propose(engine: tenon.Engine, picture: Image.Image) -> Array:
    found, scale = [np.empty((0, 5))], WINDOW / SMALLEST_FACE
    while min(picture.size) * scale >= WINDOW:
        level = picture.resize((round(picture.width * scale), round(picture.height * scale)))
        results = run(engine, [level])
        scores, offsets = results["prob1"][0, 1], results["conv4-2"][0]
        x, y = np.nonzero(scores > 0.6)
        starts = STRIDE * np.column_stack([x, y])
        corners = np.hstack([starts, starts + WINDOW]) / scale
        found.append(corrected(corners, offsets[:, x, y].T, scores[x, y]))
        scale *= PYRAMID_STEP
    boxes = np.concatenate(found)
    return boxes[suppress(boxes, 0.9)]


def refine(engine: tenon.Engine, picture: Image.Image, boxes: Array, side: int, head: str) -> Array:
    if not len(boxes):
        return boxes
    centres, reach = (boxes[:, :2] + boxes[:, 2:4]) / 2, sizes(boxes).max(1, keepdims=True) / 2
    squares = np.hstack([centres - reach, centres + reach]).round()
    results = run(engine, [picture.crop(tuple(square)).resize((side, side)) for square in squares])
    boxes = corrected(squares, results[head], results["prob1"][:, 1])
    boxes = boxes[boxes[:, 4] > 0.8]
    return boxes[suppress(boxes, 0.7)]


def main(folder: Path, photograph: Path, marked: Path | None = None) -> None:
    first, second, third = (
        tenon.build(folder / f"det{n}.prototxt", weights=folder / f"det{n}.caffemodel")
        for n in (1, 2, 3)
    )
    picture = Image.open(photograph).convert("RGB")
    ImageOps.exif_transpose(picture, in_place=True)
    boxes = refine(second, picture, propose(first, picture), 24, "conv5-2")
    for *corners, score in refine(third, picture, boxes, 48, "conv6-2"):
        print("a face from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})".format(*corners), f"{score:.1%}")
        ImageDraw.Draw(picture).rectangle(corners, outline="lime", width=3)
    if marked:
        picture.save(marked)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
