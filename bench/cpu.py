"""Times saved engines on the CPU at batch 1, taking turns with ONNX Runtime.

python bench/cpu.py [--threads N] [--check] [MODEL ...]
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import engines
import numpy as np
import onnxruntime
from catalog import FOLDER, WORKLOADS, model_path
from workloads import make_inputs

import tenon

TOLERANCE = 1e-4
ROUNDS, RUNS = 5, 10


def median_ms(contestants: list[Callable[[], object]]) -> list[float]:
    times: list[list[float]] = [[] for _ in contestants]
    for _ in range(ROUNDS):
        for run, record in zip(contestants, times, strict=True):
            time.sleep(0.3)  # The other's threads spin for a while after its last run.
            run()
            for _ in range(RUNS):
                started = time.perf_counter()
                run()
                record.append(1e3 * (time.perf_counter() - started))
    return [statistics.median(record) for record in times]


def compare(name: str, threads: int, is_timed: bool) -> tuple[float, float, float]:
    """ONNX Runtime's milliseconds, Tenon's, and Tenon's error."""
    saved = FOLDER / f"{name}.cpu.engine"
    with tenon.build(model_path(name), shapes=WORKLOADS[name].shapes([1]), device="cpu") as built:
        built.save(saved)
    engine = tenon.load(saved, device="cpu", threads=threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        model_path(name), options, providers=["CPUExecutionProvider"]
    )
    feeds = {key: tensor.numpy() for key, tensor in make_inputs(name, 1).items()}
    (want,) = session.run(None, feeds)
    error = float(np.linalg.norm(engine.run(feeds)["y"] - want) / np.linalg.norm(want))
    if not is_timed:
        return np.nan, np.nan, error
    theirs, ours = median_ms([lambda: session.run(None, feeds), lambda: engine.run(feeds)])
    return theirs, ours, error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--check", action="store_true", help="only check the results")
    args = parser.parse_args()
    engines.export_absent(args.models)
    rows = {name: compare(name, args.threads, not args.check) for name in args.models}
    print(f"\n{args.threads} threads, ONNX Runtime {onnxruntime.__version__}\n")
    print("| Model | ONNX Runtime, ms | Tenon, ms | Tenon's time over its | Error |")
    print("|---" * 5 + "|")
    for name, (theirs, ours, error) in rows.items():
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} | {error:.0e} |")
    if wrong := not all(error < TOLERANCE for *_, error in rows.values()):
        print(f"An error is not under {TOLERANCE}, so its times do not count.", file=sys.stderr)
    return wrong


if __name__ == "__main__":
    sys.exit(main())
