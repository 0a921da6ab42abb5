"""TensorRT 5 to 7: CaffeParser, and buffers for the greatest batch."""

from pathlib import Path

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt

images, expected = np.load("images.npy"), np.load("expected.npy")
logger = trt.Logger(trt.Logger.WARNING)
with trt.Builder(logger) as builder, builder.create_network() as network:
    with trt.CaffeParser() as parser:
        blobs = parser.parse(
            deploy="net.prototxt", model="net.caffemodel", network=network, dtype=trt.float32
        )
    assert blobs.find("absent") is None and network.get_input(0).shape == images.shape[1:]
    network.mark_output(blobs.find("prob"))
    builder.max_batch_size = len(images)
    builder.max_workspace_size = 1 << 28
    with builder.build_cuda_engine(network) as engine:
        Path("net.engine").write_bytes(engine.serialize())

with trt.Runtime(logger) as runtime:
    engine = runtime.deserialize_cuda_engine(Path("net.engine").read_bytes())
assert engine.has_implicit_batch_dimension and engine.max_batch_size == len(images)
assert [engine.binding_is_input(binding) for binding in engine] == [True, False]

hosts, devices, stream = [], [], cuda.Stream()
for binding in engine:
    size = trt.volume(engine.get_binding_shape(binding)) * engine.max_batch_size
    hosts.append(cuda.pagelocked_empty(size, trt.nptype(engine.get_binding_dtype(binding))))
    devices.append(cuda.mem_alloc(hosts[-1].nbytes))
np.copyto(hosts[0], images.ravel())

with engine.create_execution_context() as context:
    for batch in (1, len(images), 2):
        cuda.memcpy_htod_async(devices[0], hosts[0], stream)
        assert context.execute_async(
            batch_size=batch, bindings=list(map(int, devices)), stream_handle=stream.handle
        )
        cuda.memcpy_dtoh_async(hosts[1], devices[1], stream)
        stream.synchronize()
        np.testing.assert_allclose(hosts[1].reshape(-1, 10)[:batch], expected[:batch], atol=2e-3)
    assert context.execute(bindings=list(map(int, devices)))
print("right")
