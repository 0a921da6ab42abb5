"""Which slices, concatenations and reshapes cost a step, and which tensors share memory.

test_operators.py and test_tactics.py check that the same cases give the right results.
"""

import pytest
from compare import assert_close
from nets import Net, reference
from tactic_cases.sharing import CASES, image, pointwise
from test_check import culprit
from test_precision import check_in_fp16

MOVES = {"Identity", "Concat", "Slice", "SplitPart", "Reshape", "Flatten"}


def moves(steps):
    return [step["operators"][0] for step in steps if step["operators"][0] in MOVES]


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("split_block_narrow", []),
        ("stacked_pools", []),
        ("dense_block", []),
        ("parts_that_must_be_copied", ["Identity"] * 4),
        ("detection_head", ["Identity", "Concat", "SplitPart", "Concat"]),
        ("flattened_image", ["Identity"]),
    ],
)
def test_what_is_still_moved(tenon, name, left):
    """The first step turns the caller's image round."""
    net = CASES.net(name)
    described = tenon.inspect(net.save(tenon.scratch / "model.onnx"), "--device=cpu")
    assert moves(described["steps"][1:]) == left


def test_a_concatenation_of_inputs_stays_one_step(tenon):
    net = Net()
    net.finish(net.Concat(net.input(3, 8), net.input(3, 16), net.input(3, 8), axis=1))
    described = tenon.inspect(net.save(tenon.scratch / "model.onnx"), "--device=cpu")
    assert moves(described["steps"]) == ["Concat"]


def assert_checks_out(tenon, device, name):
    report = check_in_fp16(tenon, device, CASES.net(name))
    assert report["problem"] is None
    assert max(step["error"] for step in report["steps"]) < 4e-3


@pytest.mark.parametrize("name", CASES)
def test_a_check_follows_shared_memory(tenon, name):
    assert_checks_out(tenon, "cpu", name)


@pytest.mark.gpu
def test_a_check_follows_shared_memory_on_a_gpu(tenon, device):
    assert_checks_out(tenon, device, "split_block_narrow")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "precision", "tolerance"),
    [
        ("split_block_wide", "fp16", 3e-3),
        ("parallel_branches", "fp16", 3e-3),
        ("detection_head", "fp16", 3e-3),
        ("residuals_in_place", "fp16", 3e-3),
        ("parts_that_must_be_copied", "fp32", 1e-5),
        ("shared_with_the_caller", "fp32", 1e-5),
    ],
)
def test_a_run_matches_onnx_runtime(tenon, device, name, precision, tolerance):
    net = CASES.net(name)
    model = net.save(tenon.scratch / "model.onnx")
    got = tenon.run(model, net.feeds, net.outputs, "--device", device, "--precision", precision)
    assert_close(got, reference(model, net.feeds), tolerance)


@pytest.mark.parametrize("sabotage", ["before", "after"])
def test_a_write_into_a_neighbour_is_named(tenon, sabotage):
    net = Net()
    x = image(net, 8, 3, 3)
    y = net.conv(x, 8, 8, (1, 1), name="victim")
    net.finish(pointwise(net, net.Concat(x, y, pointwise(net, y, 8, 8), axis=1), 24, 8))
    report = check_in_fp16(tenon, "cpu", net, sabotage=sabotage)
    assert (report["problem"], culprit(report)["name"]) == ("stray_write", "victim")
    assert "pitch 24" in culprit(report)["format"]


def test_a_program_replaces_its_spent_operand(tenon):
    net = Net()
    x = net.Softmax(net.input(64, 64))
    y = net.Softmax(net.Div(x, net.Softmax(net.ReduceMax(x, axes=[1]), axis=0)))
    described = tenon.inspect(net.finish(y).save(tenon.scratch / "model.onnx"), "--device=cpu")
    assert described["plans"][0]["arena_bytes"] == (64 + 2) * 64 * 4
