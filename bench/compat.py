"""Times what the tensorrt stand-in adds to a run, on the GPU if there is one.

python bench/compat.py
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import onnx.parser
from overhead import MODEL, median_us

import tenon
from tenon.compat import tensorrt as trt
from tenon.compat.pycuda import driver as cuda

TARGET_US = 10
ROUNDS = 15


def main() -> int:
    model = onnx.parser.parse_model(MODEL).SerializeToString()
    engine = tenon.build(model)
    x = np.array([[-1, 2, -3, 4]], np.float32)
    source: Any = x
    result: Any = np.empty_like(x)
    pointers = {"PyCUDA's": (owners := [cuda.to_device(x), cuda.to_device(x)])}
    if engine.device != "cpu":
        import torch

        source, result = torch.from_numpy(x).cuda(), torch.empty(1, 4, device="cuda")
        pointers["PyTorch's"] = [source.data_ptr(), result.data_ptr()]
        # Tenon's own arrays are the native call's fastest on a GPU.
        source, result = (engine.run({"x": source})["y"] for _ in range(2))
    native, feeds, out = engine.context(), {"x": source}, {"y": result}

    builder = trt.Builder(trt.Logger())
    network = builder.create_network()
    trt.OnnxParser(network, builder.logger).parse(model)
    built = builder.build_engine(network, builder.create_builder_config())
    context = built.create_execution_context() if built else None
    assert context

    base = median_us(partial(native.run, feeds, out=out), ROUNDS)
    print(f"| On {engine.device} | Microseconds | More than native |\n|---|---:|---:|")
    print(f"| context.run with out | {base:.1f} | |")
    worst = 0.0
    for owner, given in pointers.items():
        bindings = list(map(int, given))
        assert context.execute_v2(bindings)
        us = median_us(partial(context.execute_v2, bindings), ROUNDS)
        print(f"| execute_v2 with {owner} pointers | {us:.1f} | {us - base:.1f} |")
        worst = max(worst, us - base)
    np.testing.assert_array_equal(cuda.from_device_like(owners[1], x), [[0, 2, 0, 4]])
    if too_slow := worst > TARGET_US:
        print(f"execute_v2 should cost at most {TARGET_US} microseconds more.", file=sys.stderr)
    return too_slow


if __name__ == "__main__":
    sys.exit(main())
