"""Every kernel compiles for every kind of GPU that the docs list."""

import pytest
from cases import FAMILIES
from conftest import ROOT
from tactic_cases import CASES, differential

ARCHITECTURES = [61, 75, 80, 87, 89, 90, 120]


@pytest.fixture
def env(arch):
    """NVRTC 13 starts at sm_75."""
    old = next((ROOT / ".venv" / "nvrtc12").rglob("libnvrtc.so.12"))
    return {"TENON_NVRTC": str(old)} if arch < 75 else {}


@pytest.mark.parametrize("precision", ["fp16", "tf32", "fp32"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_variant_of_every_tactic(tenon, env, arch, precision):
    unreached = differential(tenon, f"sm_{arch}", precision, list(CASES), env=env)
    assert not any(unreached.values())
    assert {"moments", "move", "reduce", "resample", "rows", "window"} <= unreached.keys()


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_operator(tenon, env, arch):
    flags = "--device=cpu", "--precision=fp16", f"--target=sm_{arch}"
    for family in FAMILIES.values():
        for name in family:
            engine = tenon.build(family.net(name).save(tenon.scratch / "m.onnx"), *flags, env=env)
            (tuning,) = tenon.inspect(engine, "--device=cpu")["tunings"]
            assert tuning["target"] == f"sm_{arch}" and tuning["kernels"]
