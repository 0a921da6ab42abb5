"""Small models against ONNX Runtime."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import tactic_cases
from cases import FAMILIES
from compare import assert_close
from nets import reference

OPERATORS = {
    f"{family}.{name}": (cases, name) for family, cases in FAMILIES.items() for name in cases
}
CASES = OPERATORS | {f"tactics.{name}": (tactic_cases.CASES, name) for name in tactic_cases.CASES}


def net_of(case):
    cases, name = CASES[case]
    return cases.net(name)


@pytest.fixture
def check(tenon, device, python_environment):
    """Runs cases in one process, and reports every one that fails."""

    def check_together(names, precision, tolerance):
        nets = {tenon.scratch / f"{name}.onnx": net_of(name) for name in names}
        for path, net in nets.items():
            net.save(path)
            Path(f"{path}.in").write_bytes(pickle.dumps(net.feeds))
        script = Path(__file__).with_name("run_models.py")
        tenon.call(sys.executable, script, device, precision, *nets, env=python_environment)
        problems = {path.stem: problem_of(net, path, tolerance) for path, net in nets.items()}
        assert not any(problems.values()), {name: text for name, text in problems.items() if text}

    return check_together


def problem_of(net, path, tolerance):
    got = pickle.loads(Path(f"{path}.out").read_bytes())
    if isinstance(got, str):
        return got
    try:
        assert_close(got, reference(net.model(), net.feeds), tolerance)
    except AssertionError as error:
        return f"differs: {error}"
    return None


@pytest.mark.parametrize("names", [list(OPERATORS)[first::14] for first in range(14)], ids="+".join)
def test_matches_onnx_runtime(check, names):
    check(names, "fp32", 1e-5)


@pytest.mark.parametrize("name", CASES)
def test_a_saved_engine_gives_the_same_bits_as_a_fresh_one(tenon, name):
    net = net_of(name)
    model = net.save(tenon.scratch / "model.onnx")
    fresh = tenon.run(model, net.feeds, net.outputs, "--device=cpu", "--threads=2")
    assert_close(fresh, reference(model, net.feeds), 1e-5)
    loaded = tenon.run(
        tenon.build(model, "--device=cpu"), net.feeds, net.outputs, "--device=cpu", "--threads=3"
    )
    for output in net.outputs:
        np.testing.assert_array_equal(loaded[output], fresh[output], strict=True)


IN_FLOAT16 = [
    "basics.batch_norms",
    "basics.conv_3d",
    "basics.conv_padding",
    "basics.conv_transposes",
    "basics.conv_weights_as_input",
    "basics.dynamic_axis_that_broadcasts",
    "basics.empty_tensors",
    "basics.gemms",
    "basics.matmuls",
    "tactics.attention_products",
    "tactics.elementwise_layouts",
    "tactics.residual_small",
]


@pytest.mark.gpu
@pytest.mark.parametrize("names", [IN_FLOAT16[first::3] for first in range(3)], ids="+".join)
def test_matches_in_float16(check, names):
    check(names, "fp16", 3e-3)
