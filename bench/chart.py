"""Prints the README's chart, as SVG, from the tables of docs/performance.md."""

import re
from pathlib import Path

NAMES = {
    "resnet50": "ResNet-50",
    "efficientnet_b0": "EfficientNet-B0",
    "yolov8n": "YOLOv8n",
    "vit_b16": "ViT-B/16",
    "bert_base": "BERT-base",
}
LEFT, TOP, ROW, UNIT, WIDTH = 200, 40, 19, 120, 740
INK, BAR = "#1f2328", "#1a7f64"


def measured() -> dict[tuple[str, int], tuple[str, float]]:
    """Milliseconds and the speed-up, for each model's least and greatest batch in float16."""
    page = (Path(__file__).parents[1] / "docs" / "performance.md").read_text()
    tables = page[: page.index("### The default precision")]
    rows = re.findall(
        r"^\| `(\w+)` \| (\d+) \| \S+ \| (\S+) \| (\S+) \| \S+ \| \S+ \|$", tables, re.M
    )
    found = {}
    for model in NAMES:
        first, *_, last = (row for row in rows if row[0] == model)
        for _, batch, ms, speed_up in (first, last):
            found[model, int(batch)] = ms, float(speed_up)
    return found


def main() -> None:
    rows = measured()
    bottom = TOP + ROW * len(rows)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 26}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">\n'
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>\n'
        '<text x="12" y="24" font-weight="bold">'
        "Speed-up over torch.compile with CUDA graphs, on an H100 in float16</text>"
    )
    for index, ((model, batch), (ms, speed_up)) in enumerate(rows.items()):
        y, length = TOP + ROW * index, round(UNIT * speed_up)
        print(
            f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">'
            f"{NAMES[model]}, batch {batch}</text>\n"
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 4}" fill="{BAR}"/>\n'
            f'<text x="{LEFT + length + 6}" y="{y + 12}">{speed_up:.2f}&#215; ({ms} ms)</text>'
        )
    print(
        f'<path d="M{LEFT + UNIT} {TOP - 4}V{bottom + 2}" stroke="{INK}" stroke-dasharray="3"/>\n'
        f'<text x="{LEFT + UNIT}" y="{bottom + 16}" text-anchor="middle">torch.compile</text>\n'
        "</svg>"
    )


if __name__ == "__main__":
    main()
