"""The same as `autoinit`, since every context here is the primary one."""

from .autoinit import context, device

__all__ = ["context", "device"]
