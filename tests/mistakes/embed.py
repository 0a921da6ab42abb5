"""Embeds a batch of pictures. It sizes the buffers by its own batch, and sets no shape."""

import sys

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt

engine_path, pictures_path, result_path, width, dtype = sys.argv[1:]
with open(engine_path, "rb") as file, trt.Runtime(trt.Logger()) as runtime:
    engine = runtime.deserialize_cuda_engine(file.read())
context = engine.create_execution_context()

pictures = np.load(pictures_path)
result = np.empty((len(pictures), int(width)), dtype)
d_input, d_output = cuda.mem_alloc(pictures.nbytes), cuda.mem_alloc(result.nbytes)
stream = cuda.Stream()

cuda.memcpy_htod_async(d_input, pictures, stream)
context.execute_async_v2([int(d_input), int(d_output)], stream.handle, None)
cuda.memcpy_dtoh_async(result, d_output, stream)
stream.synchronize()
np.save(result_path, result)
