"""TensorRT 4: a Caffe network through `utils`, `infer` and the lite engine."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt
import tensorrt.legacy
from tensorrt.parsers import caffeparser

images, expected = np.load("images.npy"), np.load("expected.npy")
logger = trt.infer.ConsoleLogger(trt.infer.LogSeverity.ERROR)
engine = trt.utils.caffe_to_trt_engine(
    logger, "net.prototxt", "net.caffemodel", 4, 1 << 20, ["prob"], trt.infer.DataType.FLOAT
)
assert trt.utils.write_engine_to_file("net.engine", engine.serialize())
engine.destroy()

parser = caffeparser.create_caffe_parser()
mean = parser.parse_binary_proto("mean.binaryproto").get_data(images[0].size)
parser.destroy()
assert (mean == images[0].ravel()).all()

runtime = trt.infer.create_infer_runtime(logger)
engine = trt.utils.load_engine(logger, "net.engine")
context = engine.create_execution_context()
assert context.get_engine().get_nb_bindings() == 2
dims = engine.get_binding_dimensions(1).to_DimsCHW()
assert (dims.C(), dims.H(), dims.W()) == (10, 1, 1)

output = cuda.pagelocked_empty(3 * dims.vol(), dtype=np.float32)
d_input, d_output = cuda.mem_alloc(images[:3].nbytes), cuda.mem_alloc(output.nbytes)
stream = cuda.Stream()
cuda.memcpy_htod_async(d_input, images[:3], stream)
context.enqueue(3, [int(d_input), int(d_output)], stream.handle, None)
cuda.memcpy_dtoh_async(output, d_output, stream)
stream.synchronize()
np.testing.assert_allclose(output.reshape(3, 10), expected[:3], atol=2e-3)
runtime.destroy()
engine.destroy()
context.destroy()

lite = tensorrt.legacy.lite.Engine(PLAN="net.engine", postprocessors={"prob": np.argmax})
assert lite.infer(list(images)) == [list(expected.argmax(1))]
lite = trt.lite.Engine(
    framework="caffe",
    deployfile="net.prototxt",
    modelfile="net.caffemodel",
    max_batch_size=4,
    input_nodes={"x0": images.shape[1:]},
    output_nodes=["prob"],
)
assert lite.infer(images[0])[0].shape == (10, 1, 1)
np.testing.assert_allclose(lite.infer(images)[0], expected.reshape(-1, 10, 1, 1), atol=2e-3)
print("right")
