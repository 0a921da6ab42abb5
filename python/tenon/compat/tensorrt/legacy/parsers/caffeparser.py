"""Version 4's Caffe parser."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....._errors import ArgumentError
from ... import _parsers
from ..._types import Releasable


class BinaryProtoBlob(Releasable):
    def __init__(self, elements: np.ndarray[Any, Any]) -> None:
        self._elements = elements

    def get_data(self, count: int) -> np.ndarray[Any, Any]:
        if not 0 <= count <= self._elements.size:
            raise ArgumentError(f"{count} elements are wanted of a blob of {self._elements.size}")
        return self._elements[:count].copy()


class CaffeParser(_parsers.CaffeParser):
    @staticmethod
    def parse_binary_proto(filename: str) -> Any:
        return BinaryProtoBlob(_parsers.CaffeParser.parse_binary_proto(filename))


def create_caffe_parser() -> CaffeParser:
    return CaffeParser()


def shutdown_protobuf_library() -> None:
    """Tenon's reader has no state to free."""
