"""Measures BERT as a server would run it on a GPU: at any length, and in several contexts.

python bench/serving.py PROGRAMS    the folder that has tenon
"""

import os
import random
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import torch
from catalog import ANY_LENGTH, model_path
from contest import described
from engines import build_from_cold, engine_path, export_absent
from table import print_heading, print_row

import tenon

LENGTHS, COMPARED = range(8, 513), range(8, 513, 42)
REQUESTS, CONTEXTS, WIDTH = 3000, 4, 768
MOST_SECONDS, MOST_SLOWDOWN = 30, 1.25

Tensors = dict[str, SimpleNamespace]


class Client:
    """A context with a stream and buffers of its own."""

    def __init__(self, engine: tenon.Engine) -> None:
        self.context, self.stream = engine.context(), torch.cuda.Stream()
        self.ids = torch.randint(0, 30522, (1, LENGTHS[-1]), device="cuda")
        self.mask = torch.ones_like(self.ids)
        self.y = torch.empty(1, LENGTHS[-1], WIDTH, device="cuda")
        self.tensors = {length: self.cut(length) for length in LENGTHS}
        torch.cuda.synchronize()

    def cut(self, length: int) -> tuple[Tensors, Tensors]:
        feeds = {"ids": self.ids[:, :length], "mask": self.mask[:, :length]}
        return described(feeds), described({"y": self.y[:, :length]})

    def enqueue(self, length: int) -> None:
        feeds, out = self.tensors[length]
        self.context.enqueue(feeds, out=out, stream=self.stream)

    def time(self, lengths: list[int]) -> dict[int, float]:
        """The median milliseconds of each length's requests, each of which is waited for."""
        times = defaultdict(list)
        for length in lengths:
            started = time.perf_counter()
            self.enqueue(length)
            self.context.wait()
            times[length].append(1e3 * (time.perf_counter() - started))
        return {length: statistics.median(ms) for length, ms in times.items()}


def megabytes() -> tuple[float, float]:
    """In use on the host and on the GPU."""
    free, total = torch.cuda.mem_get_info()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, (total - free) / 1e6


def grown(before: tuple[float, float]) -> str:
    return " and ".join(f"{now - then:.0f}" for now, then in zip(megabytes(), before, strict=True))


def time_random_lengths(engine: tenon.Engine) -> dict[int, float]:
    client, before = Client(engine), megabytes()
    client.time([LENGTHS[-1]])
    first = statistics.median(client.time(list(LENGTHS)).values())
    print_row("A length's first request, ms", f"{first:.1f}")
    print_row("Memory for all lengths, host and GPU, MB", grown(before))
    lengths, before = random.choices(LENGTHS, k=REQUESTS) + [*COMPARED] * 20, megabytes()
    random.shuffle(lengths)
    times = client.time(lengths)
    print_row(f"Added by {len(lengths):,} more requests, MB", grown(before))
    return times


def report_contexts(engine: tenon.Engine) -> None:
    for count in 1, CONTEXTS:
        clients, before = [Client(engine) for _ in range(count)], megabytes()
        for requests in 10, REQUESTS // count:
            started = time.perf_counter()
            for client in clients * requests:
                client.enqueue(128)
            torch.cuda.synchronize()
        rate = requests * count / (time.perf_counter() - started)
        print_row(f"Requests a second at length 128, contexts: {count}", f"{rate:,.0f}")
        print_row("Their memory, host and GPU, MB", grown(before))


def main() -> int:
    export_absent([ANY_LENGTH])
    seconds = build_from_cold(Path(sys.argv[1]), ANY_LENGTH)
    print_heading("`bert_base` at batch 1, tuned for length 128", "")
    print_row("Building, with empty caches, s", f"{seconds:.1f}")
    engine = tenon.load(engine_path(ANY_LENGTH, [1]), device="cuda")
    got = time_random_lengths(engine)
    report_contexts(engine)

    shapes = {name: [(1, length) for length in COMPARED] for name in ("ids", "mask")}
    tuned = tenon.build(model_path(ANY_LENGTH), shapes=shapes, device="cuda", precision="fp16")
    best = Client(tuned).time([length for length in COMPARED for _ in range(30)])
    print()
    print_heading("Length", "Among random lengths, ms", "Alone and tuned for, ms", "Ratio")
    for length, ms in best.items():
        print_row(length, f"{got[length]:.3f}", f"{ms:.3f}", f"{got[length] / ms:.2f}")
    ratio = sum(got[length] for length in best) / sum(best.values())
    print_row("All", "", "", f"{ratio:.2f}")
    return seconds > MOST_SECONDS or ratio > MOST_SLOWDOWN


if __name__ == "__main__":
    sys.exit(main())
