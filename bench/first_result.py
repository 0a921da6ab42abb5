"""Prints the seconds from importing an engine to its first result, and the peak megabytes.

python bench/first_result.py onnxruntime|tenon FILE FEEDS.npz THREADS
"""

import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

engine, file, feeds, threads = *sys.argv[1:3], dict(np.load(sys.argv[3])), int(sys.argv[4])
run: Callable[..., object]
started = time.perf_counter()
if engine == "tenon":
    import tenon

    start = tenon.build if file.endswith(".onnx") else tenon.load
    run = start(file, device="cpu", threads=threads).run
else:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    run = partial(session.run, None)
run(feeds)
seconds = time.perf_counter() - started
for _ in range(2):  # ONNX Runtime lays its memory out anew for the second run.
    run(feeds)
# Not getrusage, whose peak includes that of the parent.
(kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(seconds, int(kibibytes) * 1024 / 1e6)
