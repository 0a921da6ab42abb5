"""Times the convolutional networks with the kernels of an older GPU, on the present one.

python bench/older.py PROGRAMS [ARCH]    the folder that has bench_older; 80 by default

Speed-ups are over the peers' times in the latest run of gpu.py, if there has been one.
"""

import json
import math
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from catalog import CONVOLUTIONAL, FIGURES, model_path
from engines import export_absent
from table import print_heading, print_row


def measure(program: Path, arch: str, name: str, batches: list[int]) -> list[float]:
    """Milliseconds for each batch size. Those that a failure has lost are NaNs."""
    (shapes,) = CONVOLUTIONAL[name].shapes(batches).values()
    words = [str(program), arch, str(model_path(name))]
    words += ["x".join(map(str, shape)) for shape in shapes]
    printed = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False).stdout
    times = [float(ms) for ms in printed.split()]
    return times + [math.nan] * (len(batches) - len(times))


def main() -> int:
    program, arch = Path(sys.argv[1]) / "bench_older", sys.argv[2] if sys.argv[2:] else "80"
    latest = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    export_absent(list(CONVOLUTIONAL))
    # The driver translates such kernels one at a time, and caches them. So this fills its cache
    # with all models at once, although their times then mean nothing.
    with ThreadPoolExecutor(len(CONVOLUTIONAL)) as pool:
        list(pool.map(lambda name: measure(program, arch, name, [1]), CONVOLUTIONAL))

    print_heading("Model", "Batch", "`compile`, ms", f"`sm_{arch}` kernels, ms", "Speed-up")
    times, speed_ups = [], []
    for name, workload in CONVOLUTIONAL.items():
        batches = list(workload.targets)
        for batch, ms in zip(batches, measure(program, arch, name, batches), strict=True):
            theirs = latest.get(f"{name}:{batch}", {}).get("peer_ms", math.nan)
            times.append(ms)
            speed_ups.append(theirs / ms)
            print_row(f"`{name}`", batch, f"{theirs:.3f}", f"{ms:.3f}", f"{speed_ups[-1]:.2f}")
    print_row("Geometric mean", "", "", "", f"{statistics.geometric_mean(speed_ups):.2f}")
    return any(map(math.isnan, times))


if __name__ == "__main__":
    sys.exit(main())
