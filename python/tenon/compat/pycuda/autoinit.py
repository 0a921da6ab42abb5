"""Importing it makes a context current."""

from .tools import make_default_context

context = make_default_context()
device = context.get_device()
