"""A stand-in for PyCUDA's memory, streams and contexts."""

from . import driver

# The release whose behaviour it follows.
VERSION = (2026, 1)
VERSION_STATUS = ""
VERSION_TEXT = "2026.1"

__all__ = ["VERSION", "VERSION_STATUS", "VERSION_TEXT", "driver"]
