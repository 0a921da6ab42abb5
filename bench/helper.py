"""A process that works beside the others, and stops wherever it must wait for its turn.

So all that is not timed overlaps, all that is timed has the GPU to itself, and a crash or a hang
loses one model alone.
"""

import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

# Sends a report, which is never None, and returns at the process's next turn.
Pause = Callable[[object], None]


def serve(parent: Connection, work: Callable[..., None], *arguments: object) -> None:
    def pause(report: object) -> None:
        parent.send(report)
        try:
            parent.recv()
        except EOFError:  # The benchmark has ended.
            os._exit(0)

    work(pause, *arguments)


class Helper:
    """Starts `work(pause, *arguments)`, which ends with a pause: an exit would disturb the GPU."""

    def __init__(self, label: str, work: Callable[..., None], *arguments: object) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.label = label
        self.has_ended = False
        self.pipe, theirs = spawn.Pipe()
        self.process = spawn.Process(target=serve, args=(theirs, work, *arguments), daemon=True)
        self.process.start()
        theirs.close()

    def wait(self, seconds: float) -> Any:
        """The report of its next pause, or None if it has failed."""
        if self.has_ended:
            return None
        try:
            if self.pipe.poll(seconds):
                return self.pipe.recv()
            problem = f"did not answer within {seconds:.0f} s"
        except (EOFError, ConnectionError):
            problem = "crashed"
        print(f"{self.label} {problem}", file=sys.stderr, flush=True)
        self.end()
        return None

    def resume(self) -> None:
        if not self.has_ended and self.process.is_alive():
            self.pipe.send("go on")

    def take_turn(self, seconds: float) -> Any:
        self.resume()
        return self.wait(seconds)

    def end(self) -> None:
        self.has_ended = True
        self.process.kill()
        self.process.join()
