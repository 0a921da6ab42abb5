"""Short ways to build and run through the tensorrt stand-in."""

import numpy as np

from tenon.compat import tensorrt as trt
from tenon.compat.pycuda import driver as cuda


class Log(trt.ILogger):
    def __init__(self):
        self.lines = []

    def log(self, severity, msg):
        self.lines.append((severity, msg))

    def expect(self, *facts, severity=trt.Logger.ERROR):
        """Exactly one message has come since the last check."""
        ((given, line),), self.lines = self.lines, []
        assert given == severity and all(fact in line for fact in facts), line
        return line


class Workshop:
    """A network with its builder and log, and a config for strict float32."""

    def __init__(self, flags=1, model=None):
        self.log = Log()
        self.builder = trt.Builder(self.log)
        self.network = self.builder.create_network(flags)
        self.config = self.builder.create_builder_config()
        self.config.clear_flag(trt.BuilderFlag.TF32)
        self.parser = trt.OnnxParser(self.network, self.log)
        assert model is None or self.parser.parse(model), self.log.lines

    def profile(self, name, *shapes):
        profile = self.builder.create_optimization_profile()
        profile.set_shape(name, *shapes)
        self.config.add_optimization_profile(profile)

    def build(self):
        """Through its file, so that nothing depends on what is not saved."""
        plan = self.builder.build_serialized_network(self.network, self.config)
        return plan and trt.Runtime(self.log).deserialize_cuda_engine(plan)

    def run(self, *arrays):
        engine = self.build()
        assert engine, self.log.lines
        context = engine.create_execution_context()
        batch = arrays[0].shape[:1] if engine.has_implicit_batch_dimension else ()
        for index, array in enumerate(() if batch else arrays):
            assert context.set_binding_shape(index, array.shape), self.log.lines
        outputs = [
            np.empty(batch + context.get_tensor_shape(i)[:], trt.nptype(engine.get_tensor_dtype(i)))
            for i in range(len(arrays), engine.num_io_tensors)
        ]
        memory = [cuda.to_device(array) for array in (*arrays, *outputs)]
        assert context.execute(*batch or [1], memory), self.log.lines
        for index, output in enumerate(outputs):
            cuda.memcpy_dtoh(output, memory[len(arrays) + index])
        return outputs
