"""`tenon export`. The tests of Caffe networks export those too."""

import onnx
import onnx.parser
import pytest
from caffe_cases import net_of
from cases import FAMILIES
from compare import assert_close
from conftest import ROOT
from nets import reference

import tenon as package


@pytest.mark.parametrize("family", FAMILIES)
def test_operators_stay_standard(family, tmp_path):
    """ONNX Runtime must find the same in the export as in the model."""
    names = list(FAMILIES[family])[:: 1 if family == "flow" else 4]
    # That one averages in float64, for which ONNX Runtime has no kernel.
    for name in set(names) - {"batch_norm_in_training"}:
        net = FAMILIES[family].net(name)
        package.build(net.model(), device="cpu", threads=1).export(
            path := tmp_path / f"{name}.onnx"
        )
        onnx.checker.check_model(path)
        assert_close(reference(path, net.feeds), reference(net.model(), net.feeds), 1e-4)


def test_an_engine_gives_what_its_model_does(tenon):
    model, flags = ROOT / "examples/digits/digits.onnx", ["--metadata", "owner=me"]
    direct, later = tenon.scratch / "direct.onnx", tenon.scratch / "later.onnx"
    tenon("export", model, "-o", direct, *flags)
    tenon("export", tenon.build(model, "--device=cpu", *flags), "-o", later)
    first, second = onnx.load(direct), onnx.load(later)
    assert first.graph.node == second.graph.node and first.graph.input == second.graph.input
    assert [(entry.key, entry.value) for entry in second.metadata_props] == [("owner", "me")]


def test_a_node_with_no_standard_form_is_named(tenon):
    model = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 17, "TRT" : 1]>
g (float[2,5,4] boxes, float[2,5,3] scores) => (int32[] n, float[] b, float[] s, int32[] c) {
  [choose] n, b, s, c = TRT.EfficientNMS_TRT<max_output_boxes = 3, score_threshold = 0.1,
    iou_threshold = 0.5, background_class = -1, box_coding = 0, score_activation = 0>(boxes, scores)
}""")
    onnx.save(model, source := tenon.scratch / "model.onnx")
    (target := tenon.scratch / "earlier.onnx").write_text("earlier")
    message = tenon.refusal("export", source, "-o", target)
    assert "no form for node 'choose' (EfficientNMS_TRT)" in message
    assert target.read_text() == "earlier"


def test_no_source_is_overwritten(tenon):
    paths = tenon.scratch / "net.prototxt", tenon.scratch / "net.caffemodel"
    for path, contents in zip(paths, net_of("conv")[0].files(), strict=True):
        path.write_bytes(contents)
    for command in "export", "build":
        for path in paths:
            message = tenon.refusal(command, paths[0], "--weights", paths[1], "-o", path)
            assert "which is being read" in message
    assert "usage: tenon export" in tenon.refusal("export", paths[0], status=2)
