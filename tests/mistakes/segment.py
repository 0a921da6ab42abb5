"""Segments a picture. It frees its buffers and CUDA context, and leaves the rest to the exit."""

import sys

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

cuda.init()
cuda_context = cuda.Device(0).make_context()


class Segmenter:
    def __init__(self, path):
        self.runtime = trt.Runtime(trt.Logger(trt.Logger.WARNING))
        with open(path, "rb") as file:
            self.engine = self.runtime.deserialize_cuda_engine(file.read())
        self.context = self.engine.create_execution_context()
        self.stream = cuda.Stream()
        self.scratch = cuda.mem_alloc(1024)

    def __call__(self, picture):
        engine, context = self.engine, self.context
        context.set_binding_shape(engine.get_binding_index("picture"), picture.shape)
        shape = context.get_tensor_shape(engine.get_binding_name(1))
        mask = cuda.pagelocked_empty(trt.volume(shape), trt.nptype(engine.get_binding_dtype(1)))
        d_picture, d_mask = cuda.mem_alloc(picture.nbytes), cuda.mem_alloc(mask.nbytes)
        context.set_tensor_address("picture", int(d_picture))
        context.set_tensor_address(engine[1], int(d_mask))
        cuda.memcpy_htod_async(d_picture, picture, self.stream)
        context.execute_async_v3(stream_handle=self.stream.handle)
        cuda.memcpy_dtoh_async(mask, d_mask, self.stream)
        self.stream.synchronize()
        d_picture.free()
        d_mask.free()
        return mask.reshape(shape)

    def __del__(self):
        self.stream.synchronize()
        self.scratch.free()


segmenter = Segmenter(sys.argv[1])
mask = segmenter(np.load(sys.argv[2]))
np.save(sys.argv[3], mask)
cuda_context.pop()
cuda_context.detach()
