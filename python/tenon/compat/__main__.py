"""Runs a script with the stand-ins in place of TensorRT, PyCUDA and cuda-python."""

import sys

from ._runner import main

if __name__ == "__main__":
    main(sys.argv[1:])
