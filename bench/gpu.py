"""Times saved engines on the GPU beside torch.compile. docs/performance.md has the method.

The tables go to the standard output, a row at a time, and progress to the standard error.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from catalog import EXPORTS, FIGURES, GROUPS, USUAL, WORKLOADS
from engines import SHARED_SECONDS, TURN_SECONDS, Builder
from helper import Helper, Pause
from table import print_heading, print_row

TOLERANCE = 1e-2
STARTED = time.monotonic()

# By name, as `contest.Case` gives them. One that is missing is a NaN.
Figures = defaultdict[str, float]


def note(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:3.0f} s] {text}", file=sys.stderr, flush=True)


def compete(pause: Pause, name: str, batches: list[int], options: argparse.Namespace) -> None:
    import contest  # Only these helpers pay for importing PyTorch.

    contest.compete(pause, name, batches, options)


class Entry:
    """A model whose peers and kernels are compiled, and whose helpers wait for their turns."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name = name
        self.batches = (
            options.batches or list(WORKLOADS[name].targets)[: 1 if options.check else None]
        )
        self.runner = Helper(name, compete, name, self.batches, options)
        self.runner.wait(SHARED_SECONDS)
        self.runner.resume()
        self.builder = Builder(name, self.batches, options.precision)
        self.builder.wait_until_compiled()
        note(f"{name}: the kernels are compiled")
        self.setting: str | None = self.runner.wait(SHARED_SECONDS)
        note(f"{name}: the references and the peers are ready")


def tune_and_load(entries: list[Entry]) -> None:
    for entry in entries:
        entry.builder.tune()
    for entry in entries:
        if entry.builder.wait_until_saved():
            entry.runner.resume()
        else:
            entry.runner.end()
    for entry in entries:
        entry.runner.wait(TURN_SECONDS)


def speed_ups(row: Figures) -> tuple[float, float]:
    """With fixed buffers and with changing ones. A wrong result has none."""
    counts = row["error"] < TOLERANCE and row["peer_error"] < TOLERANCE
    theirs = row["peer_ms"] if counts else math.nan
    return theirs / row["ms"], theirs / row["changing_ms"]


def time_rows(entries: list[Entry], options: argparse.Namespace) -> dict[str, Figures]:
    ours = ("Tenon, ms", "Speed-up", "Target", "Changing buffers, ms", "Speed-up", "Error")
    print_heading("Model", "Batch", f"`{options.peer}`, ms", *ours, "The peer's error")
    rows = {}
    for entry in entries:
        for batch in entry.batches:
            row = Figures(lambda: math.nan, entry.runner.take_turn(TURN_SECONDS) or {})
            fixed, changing = speed_ups(row)
            print_row(
                f"`{entry.name}`",
                batch,
                f"{row['peer_ms']:.3f} | {row['ms']:.3f} | {fixed:.2f}",
                WORKLOADS[entry.name].targets.get(batch, "") if options.precision == "fp16" else 1,
                f"{row['changing_ms']:.3f} | {changing:.2f}",
                f"{row['error']:.1e} | {row['peer_error']:.1e}",
            )
            rows[f"{entry.name}:{batch}"] = row
    fixed, changing = map(
        statistics.geometric_mean, zip(*map(speed_ups, rows.values()), strict=True)
    )
    print_row("Geometric mean", "", "", "", f"{fixed:.2f}", "", "", f"{changing:.2f}", "", "")
    return rows


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(USUAL), help="or 'exports'")
    parser.add_argument("--batches", type=lambda text: [int(n) for n in text.split(",")])
    parser.add_argument("--precision", default="fp16")
    parser.add_argument(
        "--peer", choices=("compile", "autotune", "frozen", "none"), default="compile"
    )
    parser.add_argument(
        "--check", action="store_true", help="only check the results, at the smallest batch"
    )
    options = parser.parse_args()
    if options.models == ["exports"]:
        options.models = list(EXPORTS)
    if unknown := set(options.models) - USUAL.keys() - EXPORTS.keys():
        parser.error(f"there is no model {unknown.pop()}; these are: {', '.join(USUAL)}")
    return options


def main() -> int:
    options = read_options()
    # By default, each model's compiler would start a process for each core.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "3")
    with ThreadPoolExecutor(len(options.models)) as pool:
        entries = list(pool.map(lambda name: Entry(name, options), options.models))
    print(next((entry.setting for entry in entries if entry.setting), "No model is ready."))
    rows: dict[str, Figures] = {}
    for title, group in GROUPS.items():
        if chosen := [entry for entry in entries if entry.name in group]:
            tune_and_load(chosen)
            note("timing")
            print(f"\n{title}\n")
            rows |= time_rows(chosen, options)
            if options.precision == "fp16":
                FIGURES.write_text(json.dumps(rows, indent=1))
    note("done")
    if wrong := [case for case, row in rows.items() if not row["error"] < TOLERANCE]:
        note(f"failed, or with an error that is not under {TOLERANCE}: {', '.join(wrong)}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
