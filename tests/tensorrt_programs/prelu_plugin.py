"""A Caffe network with a PReLU plugin, built or loaded, and torn down parents first."""

import sys

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import tensorrt as trt
import tensorrtplugins

logger = trt.infer.ConsoleLogger(trt.infer.LogSeverity.ERROR)
factory = tensorrtplugins.PRELUPluginFactory()
layer = sys.argv[1]


def infer(context, name):
    image = np.load("images.npy")[:1]
    output = np.empty(context.get_engine().get_binding_dimensions(1).vol(), np.float32)
    d_input, d_output = cuda.mem_alloc(image.nbytes), cuda.mem_alloc(output.nbytes)
    stream = cuda.Stream()
    cuda.memcpy_htod_async(d_input, image, stream)
    context.enqueue(1, [int(d_input), int(d_output)], stream.handle, None)
    cuda.memcpy_dtoh_async(output, d_output, stream)
    stream.synchronize()
    np.save(name, output)


if "build" in sys.argv:
    engine = trt.utils.caffe_to_trt_engine(
        logger,
        "net.prototxt",
        "net.caffemodel",
        1,
        1 << 20,
        [layer],
        trt.infer.DataType.FLOAT,
        plugin_factory=factory,
    )
    infer(engine.create_execution_context(), "fresh.npy")
    trt.utils.write_engine_to_file("net.engine", engine.serialize())
    engine.destroy()
    factory.destroyPlugin()

runtime = trt.infer.create_infer_runtime(logger)
engine = trt.utils.load_engine(logger, "net.engine", factory)
context = engine.create_execution_context()
infer(context, "loaded.npy")
runtime.destroy()
engine.destroy()
context.destroy()
factory.destroyPlugin()
