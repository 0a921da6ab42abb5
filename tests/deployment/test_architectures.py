"""Every kernel compiles for every kind of GPU that the docs list. On a GPU, the older ones run."""

import pytest
from cases import FAMILIES
from conftest import ROOT
from tactic_cases import CASES, differential

ARCHITECTURES = [61, 75, 80, 87, 89, 90, 120]


@pytest.fixture
def env(arch):
    """NVRTC 13 starts at sm_75."""
    old = next((ROOT / ".venv" / "nvrtc12").rglob("libnvrtc.so.12"), "libnvrtc.so.12")
    return {"TENON_NVRTC": str(old)} if arch < 75 else {}


@pytest.mark.parametrize("precision", ["fp16", "tf32", "fp32"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_variant_of_every_tactic(tenon, env, arch, precision):
    tenon.timeout = 3600
    unreached = differential(tenon, f"sm_{arch}", precision, list(CASES), env=env)
    if precision != "fp16":  # Then only the few models that are in float16 themselves reach these.
        halves = ["stem-mma", "stem-wgmma", "expansion", "attention-wgmma"]
        if precision == "fp32" or arch < 80:
            halves += ["mma", "wgmma", "attention-mma"]
        unreached = {tactic: left for tactic, left in unreached.items() if tactic not in halves}
    # The largest tile needs more shared memory than sm_61 has.
    too_large = {"fma": {4}} if arch == 61 else {}
    assert {tactic: left for tactic, left in unreached.items() if left} == too_large
    assert {"moments", "move", "reduce", "resample", "rows", "window"} <= unreached.keys()


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_operator(tenon, env, arch):
    flags = "--device=cpu", "--precision=fp16", f"--target=sm_{arch}"
    for family in FAMILIES.values():
        for name in family:
            engine = tenon.build(family.net(name).save(tenon.scratch / "m.onnx"), *flags, env=env)
            (tuning,) = tenon.inspect(engine, "--device=cpu")["tunings"]
            assert tuning["target"] == f"sm_{arch}" and tuning["kernels"]


@pytest.mark.gpu
@pytest.mark.parametrize("part", range(3))
@pytest.mark.parametrize("halves", [True, False])
@pytest.mark.parametrize("arch", [arch for arch in ARCHITECTURES if arch < 90])
def test_older_kernels_through_their_ptx(tenon, device, env, arch, halves, part):
    precision = "fp16" if halves else "tf32" if arch >= 80 else "fp32"
    reached = differential(tenon, f"{device}/{arch}", precision, list(CASES)[part::3], env=env)
    products = "mma" if arch >= (75 if halves else 80) else "fma"
    assert products in reached and "wgmma" not in reached
