"""Steps that a GPU may run at the same time. branches.c runs them in other orders on the CPU."""

import numpy as np
import pytest
from compare import assert_close
from hypothesis import Phase, given, settings
from nets import Net, reference
from random_graphs import Grower, recipes
from tactic_cases.sharing import CASES, image, pointwise
from test_random_graphs import SEEDED


def overtaking(tenon, *nets):
    """For each net, how many steps can start before an earlier one has ended."""
    models = [net.save(tenon.scratch / f"{index}.onnx") for index, net in enumerate(nets)]
    return [int(line) for line in tenon.call("branches", *models).stdout.split()]


def towers(count, height, size=4):
    net = Net()
    tops = [x := image(net, 16, size, size)] * count
    for index in range(count):
        for _ in range(height):
            tops[index] = net.Tanh(net.Add(tops[index], pointwise(net, tops[index], 16, 16)))
    return net.finish(pointwise(net, net.Concat(x, *tops, axis=1), 16 * (count + 1), 8))


def test_only_independent_steps_overlap(tenon):
    assert overtaking(tenon, towers(1, 5), towers(2, 3), towers(3, 2)) == [0, 3, 4]


def test_a_long_stretch_of_branches_is_cut_into_waves(tenon):
    assert 30 < overtaking(tenon, towers(7, 11))[0] < 66


def test_an_operand_that_another_branch_reads_is_not_replaced(tenon):
    net = Net()
    x = net.Softmax(net.input(6, 8))
    y = net.Concat(net.Softmax(x, axis=0), net.Neg(x), axis=0)
    assert overtaking(tenon, net.finish(y)) == [1]


def test_any_order_gives_the_same_bits(tenon):
    nets = [CASES.net(name) for name in CASES]

    @settings(SEEDED, max_examples=60, phases=[Phase.generate])
    @given(recipes(least=16))
    def collect(recipe):
        nets.append(Grower(recipe, is_static=True).net)

    collect()
    assert np.count_nonzero(overtaking(tenon, *nets)) > 40


@pytest.mark.gpu
def test_a_graph_with_branches_matches_onnx_runtime(tenon, device):
    net = towers(7, 6, size=40)
    model = net.save(tenon.scratch / "model.onnx")
    got = tenon.run(model, net.feeds, net.outputs, "--device", device, "--precision=fp16")
    assert_close(got, reference(model, net.feeds), 3e-3)
