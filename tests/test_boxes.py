"""The boxes that a GPU copies for a Concat, a Slice, a Pad and the like.

half_cpu.c holds them against the portable kernel at each such step, and fails if they differ.
"""

import onnx
import pytest
from cases import FAMILIES
from tactic_cases import moves
from test_conformance import DATA, Case, read_tensors
from test_precision import write_half_cpu_inputs

CASES = {f"tensor.{name}": (FAMILIES["tensor"], name) for name in FAMILIES["tensor"]}
CASES |= {f"moves.{name}": (moves.CASES, name) for name in moves.CASES}
MOVERS = {"CenterCropPad", "Concat", "Expand", "Pad", "Reshape", "Slice", "Split", "Transpose"}


def moves_elements(model):
    return any(node.op_type in MOVERS for node in model.graph.node)


def play(tenon, model, arrays):
    path = tenon.scratch / "model.onnx"
    for declared, array in zip(model.graph.input, arrays, strict=True):
        for dim, size in zip(declared.type.tensor_type.shape.dim, array.shape, strict=True):
            dim.dim_value = size
    write_half_cpu_inputs(path, arrays)
    onnx.save(model, path)
    tenon.call("half_cpu", path, "none")


def test_the_boxes_of_the_operator_cases(tenon):
    for cases, name in CASES.values():
        net = cases.net(name)
        if moves_elements(net.model()):
            play(tenon, net.model(), net.feeds.values())


@pytest.mark.parametrize("stem", ["center_crop_pad", "expand", "*_pad", "slice", "split_variable"])
def test_the_boxes_of_the_node_tests(tenon, stem):
    cases = [Case(folder) for folder in DATA.glob(f"node/test_{stem}*")]
    cases = [case for case in cases if case.is_selected() and len(case.model.graph.node) == 1]
    assert any(moves_elements(case.model) for case in cases)
    for case in cases:
        if moves_elements(case.model):
            play(tenon, case.model, read_tensors(case.folder / "test_data_set_0", "input"))
