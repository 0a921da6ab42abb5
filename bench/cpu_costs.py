"""What an engine costs on the CPU besides a run: starting, memory, batches and idling.

docs/performance.md has the method.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from cpu_cases import Case, median_ms
from table import print_heading, print_row

import tenon

THREADS, STARTS, BATCH, IDLE_SECONDS = 2, 5, 10, 2


def first_result(engine: str, file: Path, feeds: Path) -> list[float]:
    """The seconds and the peak megabytes of a new process."""
    script = Path(__file__).with_name("first_result.py")
    printed = subprocess.check_output([sys.executable, script, engine, file, feeds, str(THREADS)])
    return [float(word) for word in printed.split()]


def print_starts(case: Case) -> None:
    np.savez(feeds := case.engine.with_suffix(".npz"), allow_pickle=False, **case.feeds)
    ways = {
        "ONNX Runtime": ("onnxruntime", case.model),
        "Tenon, from ONNX": ("tenon", case.model),
        "Tenon, from an engine": ("tenon", case.engine),
    }
    rounds = [[first_result(*way, feeds) for way in ways.values()] for _ in range(STARTS)]
    for title, starts in zip(ways, zip(*rounds, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*starts, strict=True))
        print_row(f"`{case.name}`", title, f"{seconds:.2f}", f"{megabytes:.0f}")


def print_batches(case: Case) -> None:
    batch = {key: sample.repeat(BATCH, 0) for key, sample in case.feeds.items()}
    with tenon.load(case.engine, device="cpu", threads=THREADS) as engine:
        one, many = median_ms(lambda: engine.run(case.feeds), lambda: engine.run(batch))
        engine.run(case.feeds)
        started = time.process_time()
        time.sleep(IDLE_SECONDS)
        idle_ms = 1e3 * (time.process_time() - started)
    print_row(f"`{case.name}`", f"{one:.4g} | {many:.4g} | {many / one:.1f} | {idle_ms:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet50", "bert_base"])
    cases = [Case(name) for name in parser.parse_args().models]
    print()
    print_heading("Model", "Engine", "To the first result, s", "Peak memory, MB")
    for case in cases:
        print_starts(case)
    print()
    idle = f"CPU time in the {IDLE_SECONDS} s after a run, ms"
    print_heading("Model", "Batch 1, ms", f"Batch {BATCH}, ms", "Ratio", idle)
    for case in cases:
        print_batches(case)


if __name__ == "__main__":
    main()
