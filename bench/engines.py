"""From a workload to a saved engine, for all the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from catalog import FOLDER, WORKLOADS, model_path
from helper import Helper, Pause

import tenon

Precision = Literal["tf32", "fp32", "fp16"]
# What a helper gets for work that overlaps that of all the others, and for a turn of its own.
SHARED_SECONDS, TURN_SECONDS = 400, 60


def engine_path(name: str, batches: Sequence[int], precision: Precision = "fp16") -> Path:
    return FOLDER / f"{name}.{'-'.join(map(str, batches))}.{precision}.engine"


def export_absent(names: Sequence[str]) -> None:
    def export(name: str) -> None:
        script = Path(__file__).with_name("workloads.py")
        subprocess.run([sys.executable, script, FOLDER, name], check=True)

    # An export takes gigabytes, which a machine with few cores does not have several times over.
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        list(pool.map(export, [name for name in names if not model_path(name).exists()]))


def build_from_cold(programs: Path, name: str) -> float:
    """Seconds for the whole command at batch 1, with Tenon's cache and the driver's both empty."""
    words = [model_path(name), "-o", engine_path(name, [1]), "--device=cuda", "--precision=fp16"]
    for key, (shape,) in WORKLOADS[name].shapes([1]).items():
        words.append(f"--shape={key}={'x'.join(map(str, shape))}")
    with tempfile.TemporaryDirectory() as empty:
        caches = {"TENON_CACHE_DIR": f"{empty}/tenon", "CUDA_CACHE_PATH": f"{empty}/driver"}
        started = time.monotonic()
        subprocess.run(
            [programs / "tenon", "build", "-q", *map(str, words)],
            env=os.environ | caches,
            check=True,
        )
        return time.monotonic() - started


def build_in_turns(pause: Pause, name: str, batches: list[int], precision: Precision) -> None:
    os.nice(5)  # NVRTC can fill any number of cores, which a peer's compiler cannot.
    turns: list[float] = []

    def wait_once_compiled(phase: str, done: int, total: int) -> None:
        if phase == "compiling" and done == total and not turns:
            pause("compiled")
            turns.append(time.monotonic())

    engine = tenon.build(
        model_path(name),
        shapes=WORKLOADS[name].shapes(batches),
        device="cuda",
        precision=precision,
        progress=wait_once_compiled,
    )
    pause(time.monotonic() - turns[0])
    engine.save(engine_path(name, batches, precision))
    pause("saved")


class Builder(Helper):
    """Compiles one engine's kernels at once, but tunes them only when it is told to."""

    def __init__(self, name: str, batches: list[int], precision: Precision = "fp16") -> None:
        super().__init__(f"building {name} for {batches}", build_in_turns, name, batches, precision)

    def wait_until_compiled(self) -> None:
        self.wait(SHARED_SECONDS)

    def tune(self) -> None:
        """Nothing else may use the GPU meanwhile. It then saves, while the next one tunes."""
        if (seconds := self.take_turn(TURN_SECONDS)) is not None:
            print(f"{self.label}: tuned in {seconds:.1f} s", file=sys.stderr, flush=True)
        self.resume()

    def wait_until_saved(self) -> bool:
        return self.wait(TURN_SECONDS) is not None
