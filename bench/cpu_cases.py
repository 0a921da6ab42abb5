"""The models of the CPU's benchmarks, and how two contestants take turns."""

import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import engines
import numpy as np
import onnxruntime
from catalog import CONVOLUTIONAL, FOLDER, TRANSFORMERS, WORKLOADS, model_path
from numpy.typing import NDArray

import tenon

THIRD_PARTY = Path(os.environ.get("TENON_MODELS", FOLDER.parents[2] / "shared" / "models"))
MODELS = [*CONVOLUTIONAL, *TRANSFORMERS, "yunet", "selfie_segmentation", "ppocr_cls"]
LEAST_ROUNDS, LEAST_SECONDS, LEAST_RUNS, TURN_SECONDS = 5, 15, 3, 0.1

Feeds = dict[str, NDArray[np.generic]]


def workload_feeds(name: str) -> Feeds:
    from workloads import make_inputs

    return {key: tensor.numpy() for key, tensor in make_inputs(name, 1).items()}


def stored_feeds(folder: Path) -> Feeds:
    files = json.loads((folder / "io.json").read_text())["inputs"]
    return {key: np.load(folder / file)[:1] for key, file in files.items()}


class Case:
    """A workload, or a folder of third-party models, with one sample and a saved engine."""

    def __init__(self, name: str) -> None:
        self.name = name
        if name in WORKLOADS:
            engines.export_absent([name])
            self.model, self.feeds = model_path(name), workload_feeds(name)
        elif (folder := THIRD_PARTY / name).is_dir():
            self.model, self.feeds = folder / "model.onnx", stored_feeds(folder)
        else:
            raise SystemExit(f"{name} is no workload, and is not in {THIRD_PARTY} (TENON_MODELS)")
        FOLDER.mkdir(parents=True, exist_ok=True)
        self.engine = FOLDER / f"{name}.cpu.engine"
        with tenon.build(self.model, device="cpu") as built:
            built.save(self.engine)


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def take_turn(run: Callable[[], object]) -> list[float]:
    time.sleep(0.3)  # The other's threads spin for a while after its last run.
    run()
    seconds: list[float] = []
    deadline = time.perf_counter() + TURN_SECONDS
    while len(seconds) < LEAST_RUNS or time.perf_counter() < deadline:
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    return seconds


def median_ms(*contestants: Callable[[], object]) -> list[float]:
    """Turns are many and short, since a shared machine's speed changes from second to second."""
    times: list[list[float]] = [[] for _ in contestants]
    deadline = time.perf_counter() + LEAST_SECONDS
    while len(times[0]) < LEAST_ROUNDS or time.perf_counter() < deadline:
        for run, record in zip(contestants, times, strict=True):
            record.append(statistics.median(take_turn(run)))
    return [1e3 * statistics.median(record) for record in times]
