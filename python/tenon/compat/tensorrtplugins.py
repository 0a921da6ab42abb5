"""A stand-in for the module in which TensorRT 4's users compiled their plugin factories."""


class PRELUPluginFactory:
    """PReLU is one of Tenon's own layers, and an engine keeps its slopes."""

    def destroyPlugin(self) -> None:
        """The factory holds nothing."""
