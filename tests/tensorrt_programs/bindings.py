"""TensorRT 7 to 8.6: a config with two profiles, and bindings by index."""

from pathlib import Path

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt

images, expected = np.load("images.npy"), np.load("expected.npy")
sample = images.shape[1:]
logger = trt.Logger()
trt.init_libnvinfer_plugins(logger, "")
builder = trt.Builder(logger)
network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH))
parser = trt.OnnxParser(network, logger)
assert parser.parse(Path("net.onnx").read_bytes()) and parser.num_errors == 0
network.get_input(0).name, network.get_output(0).name = "images", "scores"

config = builder.create_builder_config()
config.max_workspace_size = 1 << 28
if builder.platform_has_fast_fp16:
    config.set_flag(trt.BuilderFlag.FP16)
for least, most in ((1, 2), (3, 6)):
    profile = builder.create_optimization_profile()
    profile.set_shape("images", min=(least, *sample), opt=(most, *sample), max=(most, *sample))
    config.add_optimization_profile(profile)
with builder.build_engine(network, config) as engine:
    plan = bytearray(engine.serialize())

engine = trt.Runtime(logger).deserialize_cuda_engine(plan)
assert list(engine) == ["images", "scores", "images [profile 1]", "scores [profile 1]"]
assert engine.max_batch_size == 1 and engine.get_binding_shape(0) == (-1, *sample)
assert engine.get_profile_shape(1, 2) == [(3, *sample), (6, *sample), (6, *sample)]

context, stream = engine.create_execution_context(), cuda.Stream()
d_input, d_output = cuda.mem_alloc(images.nbytes), cuda.mem_alloc(expected.nbytes)
cuda.memcpy_htod(d_input, images)
for index, batch in ((0, 2), (1, 5)):
    context.set_optimization_profile_async(index, stream.handle)
    first = engine.get_binding_index("images [profile 1]" if index else "images")
    assert context.set_binding_shape(first, (batch, *sample))
    assert context.all_binding_shapes_specified
    output = np.empty(context.get_binding_shape(first + 1), np.float32)
    bindings = [0] * engine.num_bindings
    bindings[first : first + 2] = int(d_input), int(d_output)
    assert context.execute_v2(bindings)
    assert context.execute_async_v2(bindings=bindings, stream_handle=stream.handle)
    cuda.memcpy_dtoh_async(output, d_output, stream)
    stream.synchronize()
    np.testing.assert_allclose(output, expected[:batch], atol=1e-2)
print("right")
