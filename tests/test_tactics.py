"""Every choice of every tactic against the portable kernel, by differential.c."""

import pytest
from cases import FAMILIES
from conftest import ROOT
from tactic_cases import CASES, EVERY_VARIANT, differential

# A few cases to a process: on a GPU, starting one takes longer than checking a case.
GROUPS = [list(CASES)[first::5] for first in range(5)]


@pytest.mark.parametrize("names", GROUPS, ids="+".join)
def test_float32(tenon, device, names):
    assert len(differential(tenon, device, "fp32", names)) > 1


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp16", "tf32"])
@pytest.mark.parametrize("names", GROUPS, ids="+".join)
def test_tensor_cores(tenon, device, precision, names):
    assert "mma" in differential(tenon, device, precision, names)


@pytest.mark.gpu
def test_kernels_of_an_older_gpu(tenon, device):
    assert "mma" in differential(
        tenon, f"{device}/75", "fp16", ["few_channels", "pools", "stem_small"]
    )


@pytest.mark.parametrize(
    ("target", "precision", "products"),
    [
        ("sm_90", "fp16", {"wgmma", "mma"}),
        ("sm_90", "fp32", {"fma"}),
        ("sm_80", "tf32", {"mma"}),
        ("sm_75", "fp16", {"mma"}),
    ],
)
def test_every_variant_compiles(tenon, nvrtc, stand_in, target, precision, products):
    # The sanitizer's allocator would double NVRTC's time, so it sees only the writing of sources.
    differential(tenon, target, precision, EVERY_VARIANT, env=stand_in())
    tenon.folder = ROOT / "build"
    unreached = differential(tenon, target, precision, EVERY_VARIANT)
    assert not any(unreached.values())
    assert unreached.keys() & {"wgmma", "mma", "fma"} == products


@pytest.mark.parametrize("family", FAMILIES)
def test_every_operator_compiles(tenon, nvrtc, family):
    tenon.folder = ROOT / "build"  # The sanitizer's allocator would double NVRTC's time.
    for name in FAMILIES[family]:
        model = FAMILIES[family].net(name).save(tenon.scratch / "model.onnx")
        engine = tenon.build(model, "--device=cpu", "--precision=fp16", "--target=sm_86")
        assert tenon.inspect(engine, "--device=cpu")["tunings"][0]["kernels"]


def test_pools_and_programs_compile(tenon, nvrtc):
    tenon.folder = ROOT / "build"
    assert "window" in differential(
        tenon, "sm_90", "tf32", ["pools", "elementwise_layouts", "gated_epilogue"]
    )
