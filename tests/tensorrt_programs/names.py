"""TensorRT 10: tensors by name, an output allocator, and cuda-python."""

import numpy as np
import tensorrt as trt
from cuda.bindings import runtime as cudart

Kind = cudart.cudaMemcpyKind


def call(result):
    assert result[0] == cudart.cudaError_t.cudaSuccess
    return result[1] if len(result) > 1 else None


class Allocator(trt.IOutputAllocator):
    def __init__(self):
        trt.IOutputAllocator.__init__(self)

    def reallocate_output(self, tensor_name, memory, size, alignment):
        self.memory = call(cudart.cudaMalloc(size))
        return self.memory

    def notify_shape(self, tensor_name, shape):
        self.shape = tuple(shape)


images, expected = np.load("images.npy"), np.load("expected.npy")
logger = trt.Logger(trt.Logger.WARNING)
builder = trt.Builder(logger)
network = builder.create_network(0)
assert trt.OnnxParser(network, logger).parse_from_file("net.onnx")
config, profile = builder.create_builder_config(), builder.create_optimization_profile()
config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 28)
profile.set_shape(network.get_input(0).name, images[:1].shape, images[:2].shape, images.shape)
config.add_optimization_profile(profile)
plan = builder.build_serialized_network(network, config)
assert isinstance(plan, trt.IHostMemory) and plan.nbytes == len(bytes(plan))

engine = trt.Runtime(logger).deserialize_cuda_engine(plan)
source, result = (engine.get_tensor_name(index) for index in range(engine.num_io_tensors))
assert engine.get_tensor_mode(result) == trt.TensorIOMode.OUTPUT
assert engine.get_tensor_profile_shape(source, 0)[-1] == images.shape

context, stream = engine.create_execution_context(), call(cudart.cudaStreamCreate())
d_input, d_output = (call(cudart.cudaMalloc(array.nbytes)) for array in (images, expected))
assert context.set_tensor_address(source, d_input) and context.set_tensor_address(result, d_output)
assert context.infer_shapes() == [source] and context.get_tensor_shape(result) == (-1, 10)
for batch, allocator in ((6, None), (3, Allocator())):
    assert context.set_input_shape(source, images[:batch].shape)
    assert context.set_output_allocator(result, allocator)
    call(
        cudart.cudaMemcpyAsync(d_input, images, images.nbytes, Kind.cudaMemcpyHostToDevice, stream)
    )
    assert context.execute_async_v3(stream_handle=stream)
    shape = allocator.shape if allocator else context.get_tensor_shape(result)
    output = np.empty(shape, trt.nptype(engine.get_tensor_dtype(result)))
    memory = allocator.memory if allocator else d_output
    call(cudart.cudaMemcpyAsync(output, memory, output.nbytes, Kind.cudaMemcpyDeviceToHost, stream))
    call(cudart.cudaStreamSynchronize(stream))
    np.testing.assert_allclose(output, expected[:batch], atol=2e-3)
print("right")
