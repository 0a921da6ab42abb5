"""Times saved engines on the CPU at batch 1, taking turns with ONNX Runtime.

docs/performance.md has the method.
"""

import argparse
import statistics
import sys

import numpy as np
import onnxruntime
from cpu_cases import MODELS, Case, median_ms, open_session
from table import print_heading, print_row

import tenon

TOLERANCE = 1e-4


def compare(case: Case, threads: int) -> tuple[float, float, float]:
    """ONNX Runtime's milliseconds, Tenon's, and Tenon's error."""
    session = open_session(case.model, threads)
    with tenon.load(case.engine, device="cpu", threads=threads) as engine:
        results = engine.run(case.feeds)
        got = np.concatenate([result.ravel() for result in results.values()])
        want = np.concatenate([result.ravel() for result in session.run(list(results), case.feeds)])
        theirs, ours = median_ms(
            lambda: session.run(None, case.feeds), lambda: engine.run(case.feeds)
        )
    return theirs, ours, float(np.linalg.norm(got - want) / np.linalg.norm(want))


def print_table(cases: list[Case], threads: int) -> bool:
    """Gives whether every result is right."""
    print(f"\nThreads: {threads}. ONNX Runtime {onnxruntime.__version__}\n")
    print_heading("Model", "ONNX Runtime, ms", "Tenon, ms", "Speed-up", "Error")
    speed_ups, errors = [], []
    for case in cases:
        theirs, ours, error = compare(case, threads)
        speed_ups.append(theirs / ours)
        errors.append(error)
        print_row(
            f"`{case.name}`", f"{theirs:.4g} | {ours:.4g} | {theirs / ours:.2f} | {error:.0e}"
        )
    print_row("Geometric mean", "", "", f"{statistics.geometric_mean(speed_ups):.2f}", "")
    return all(error < TOLERANCE for error in errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--threads", type=int, action="append", help="by default 2, and then 1")
    options = parser.parse_args()
    cases = [Case(name) for name in options.models]
    verdicts = [print_table(cases, threads) for threads in options.threads or (2, 1)]
    if not all(verdicts):
        print(f"An error is not under {TOLERANCE}, so its times do not count.", file=sys.stderr)
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
