"""Loggers, which is where TensorRT's callers look for the reason of a failure."""

from __future__ import annotations

import sys
import time
from typing import Any

from ._enums import Severity
from ._types import Releasable


class ILogger(Releasable):
    Severity = Severity
    INTERNAL_ERROR, ERROR, WARNING, INFO, VERBOSE = Severity

    def log(self, severity: Any, msg: str) -> None:
        raise NotImplementedError("a subclass of ILogger must define log")


class Logger(ILogger):
    min_severity = Severity.WARNING

    def __init__(self, min_severity: Severity = Severity.WARNING) -> None:
        self.min_severity = Severity._checked(min_severity)

    def log(self, severity: Any, msg: str) -> None:
        if severity <= self.min_severity:
            when = time.strftime("%m/%d/%Y-%H:%M:%S")
            stream = sys.stderr if severity <= Severity.WARNING else sys.stdout
            print(f"[{when}] [TRT] [{'FEWIV'[severity]}] {msg}", file=stream)


def report(logger: ILogger, error: Exception) -> None:
    """Logs a refusal. An argument of the wrong type raises instead, as it does in TensorRT."""
    if isinstance(error, TypeError):
        raise error
    logger.log(Severity.ERROR, str(error))
