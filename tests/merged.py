"""What the tests of merged layers share."""

import numpy as np
from compare import assert_close
from nets import reference
from test_precision import check_in_fp16


def checked_steps(tenon, net, keep=()):
    """The steps of a GPU in fp16, once their results have agreed with ONNX Runtime's."""
    report = check_in_fp16(tenon, "cpu", net, keep)
    assert report["problem"] is None
    want, got = reference(net.model(), net.feeds), {}
    for index, (name, array) in enumerate(want.items()):
        elements = np.fromfile(tenon.scratch / f"model.onnx.out{index}", array.dtype)
        got[name] = elements[: array.size].reshape(array.shape)
    assert_close(got, want, 3e-3)
    return report["steps"]


def operators(steps):
    """As in "Conv+Relu MaxPool"."""
    return " ".join("+".join(step["operators"]) for step in steps)
