"""Measures what comes before the steady state on a GPU: building, loading and new batch sizes.

python bench/start.py PROGRAMS    the folder that has tenon and bench_start
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from catalog import WORKLOADS, model_path
from engines import Builder, build_from_cold, engine_path, export_absent
from table import print_heading, print_row

SUBJECT, MODELS = "resnet50", ("resnet50", "efficientnet_b0")
ONE, OTHERS = [1], [3, 20, 50]
SEVERAL = {name: list(WORKLOADS[name].targets) for name in MODELS}
MOST_SLOWDOWN, MOST_FIRST_MS = 1.25, 20


def is_up_to_date(programs: Path, name: str, batches: list[int]) -> bool:
    path, sources = engine_path(name, batches), (programs / "libtenon.so", model_path(name))
    return path.exists() and all(path.stat().st_mtime > old.stat().st_mtime for old in sources)


def build_the_others(programs: Path) -> None:
    """Except those that this benchmark or gpu.py has already built."""
    wanted = [(name, batches) for name in MODELS for batches in (ONE, SEVERAL[name], OTHERS)]
    builders = [Builder(*engine) for engine in wanted if not is_up_to_date(programs, *engine)]
    for builder in builders:
        builder.wait_until_compiled()
    for builder in builders:
        builder.tune()
    if not all(builder.wait_until_saved() for builder in builders):
        sys.exit("An engine could not be built.")
    for builder in builders:
        builder.end()


def measure(programs: Path, name: str, tuned_for: list[int], batches: list[int]) -> Any:
    """In a fresh process."""
    words = [
        str(word) for word in (programs / "bench_start", engine_path(name, tuned_for), *batches)
    ]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def report_start(programs: Path) -> bool:
    build_seconds = build_from_cold(programs, SUBJECT)
    got = measure(programs, SUBJECT, ONE, [])
    kernels = got["1"]["queued"]
    rows = (
        ("Building, with empty caches, s", build_seconds, 20),
        ("From the file to the first result, s", got["first_result"], 0.3),
        ("Of that, loading, s", got["load"], None),
        ("Device memory beyond the CUDA context, MB", got["device_bytes"] / 1e6, 80),
        ("One of many queued runs, µs", 1e6 * kernels, None),
        ("Added by waiting for it, µs", 1e6 * (got["1"]["waited"] - kernels), None),
        (
            "Added by that and copies from and to pinned memory, µs",
            1e6 * (got["pinned"] - kernels),
            40,
        ),
    )
    print(f"{got['gpu']}\n")
    print_heading(f"`{SUBJECT}` at batch 1", "Measured", "Limit")
    for label, figure, limit in rows:
        print_row(label, f"{figure:.3g}", limit or "")
    return all(figure < limit for _, figure, limit in rows if limit)


def report_untuned(programs: Path, name: str) -> bool:
    is_within = True
    best = measure(programs, name, OTHERS, OTHERS)
    for tuned_for in (SEVERAL[name], ONE):
        got = measure(programs, name, tuned_for, OTHERS)
        for batch in map(str, OTHERS):
            ms, best_ms = 1e3 * got[batch]["queued"], 1e3 * best[batch]["queued"]
            first_ms = 1e3 * (got[batch]["first"] - got[batch]["waited"])
            figures = f"{ms:.3f}", f"{best_ms:.3f}", f"{ms / best_ms:.2f}", f"{first_ms:.1f}"
            print_row(f"`{name}`", ", ".join(map(str, tuned_for)), batch, *figures)
            is_within &= ms <= MOST_SLOWDOWN * best_ms and first_ms < MOST_FIRST_MS
    return is_within


def main() -> int:
    programs = Path(sys.argv[1])
    export_absent(MODELS)
    verdicts = [report_start(programs)]
    build_the_others(programs)
    print()
    limited = f"Ratio (limit {MOST_SLOWDOWN})", f"The first run adds, ms (limit {MOST_FIRST_MS})"
    print_heading("Model", "Tuned for", "Batch", "ms", "If tuned for it, ms", *limited)
    verdicts += [report_untuned(programs, name) for name in MODELS]
    if not all(verdicts):
        print("A figure is beyond its limit.", file=sys.stderr)
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
