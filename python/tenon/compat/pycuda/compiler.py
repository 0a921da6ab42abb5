"""Many scripts import `SourceModule` and never use it."""

from ..._errors import UnsupportedError


class SourceModule:
    def __init__(self, *arguments: object, **options: object) -> None:
        raise UnsupportedError(
            "Tenon's stand-in for PyCUDA does not compile kernels; use CuPy's RawModule, or keep "
            "the real PyCUDA and import only `from tenon.compat import tensorrt`"
        )
