"""Version 4's parsers. Tenon does not read UFF."""

from . import caffeparser

__all__ = ["caffeparser"]
