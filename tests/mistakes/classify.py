"""Classifies digits 1,000 at a time. It gives each digit's row the size of a whole batch's."""

import sys

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt

BATCH = 1000

with open(sys.argv[1], "rb") as file:
    engine = trt.Runtime(trt.Logger()).deserialize_cuda_engine(file.read())
digits = np.load(sys.argv[2])

with engine.create_execution_context() as context:
    context.set_binding_shape(0, (BATCH, *digits.shape[1:]))
    output_size = trt.volume(context.get_binding_shape(1))
    d_input, d_output = cuda.mem_alloc(digits[:BATCH].nbytes), cuda.mem_alloc(output_size * 4)
    scores = np.empty((len(digits), output_size), np.float32)
    for start in range(0, len(digits), BATCH):
        cuda.memcpy_htod(d_input, digits[start : start + BATCH])
        context.execute_v2([int(d_input), int(d_output)])
        cuda.memcpy_dtoh(scores[start : start + BATCH], d_output)
np.save(sys.argv[3], scores)
