"""That a GPU gets one step for each attention of real transformers, from either exporter.

They are small and untrained. half_cpu.c plays the GPU, so this checks the passes, not the kernels.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from merged import checked_steps
from zoo import EXPORTERS, pictures, require, tokens

pytestmark = pytest.mark.filterwarnings("ignore")  # The exporters give over a hundred.

LAYERS = 2
SIZES = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "num_hidden_layers": LAYERS,
    "vocab_size": 1000,
    "use_cache": False,
}
PATCHES = {"image_size": 64, "patch_size": 16}


def small_pictures(batch, _):
    return pictures(batch, 64, 64)


def sounds(batch, _):
    return {"sound": np.random.default_rng(0).standard_normal((batch, 8000), np.float32)}


# By their classes in the transformers package: the inputs, and the settings beyond SIZES.
FAMILIES = {
    "AlbertModel": (tokens, {}),
    "BeitModel": (small_pictures, PATCHES | {"use_relative_position_bias": True}),
    "BertModel": (tokens, {}),
    "CLIPTextModel": (tokens, {}),
    "CLIPVisionModel": (small_pictures, PATCHES),
    "DebertaV2Model": (tokens, {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
    "Dinov2Model": (small_pictures, PATCHES),
    "DistilBertModel": (tokens, {}),
    "LlamaModel": (tokens, {"num_key_value_heads": 2}),
    "ModernBertModel": (tokens, {"local_attention": 8, "pad_token_id": 0}),
    "MPNetModel": (tokens, {}),
    "Qwen3Model": (tokens, {"num_key_value_heads": 2, "head_dim": 32}),
    "RobertaModel": (tokens, {}),
    "T5EncoderModel": (tokens, {"d_kv": 32, "feed_forward_proj": "gated-gelu"}),
    "ViTModel": (small_pictures, PATCHES),
    "Wav2Vec2Model": (sounds, {"conv_dim": (32,) * 7}),
}
# The dynamo exporter fails on these.
ONLY_TORCHSCRIPT = ("BeitModel", "T5EncoderModel")


def export(family, exporter, opset, path):
    import torch
    import transformers
    from architectures import BATCH, TEXT, Exported

    def call(model, x, mask=None):
        return (model(x) if mask is None else model(x, attention_mask=mask))[0]

    make_feeds, settings = FAMILIES[family]
    torch.manual_seed(0)
    model_class = getattr(transformers, family)
    model = model_class(model_class.config_class(**SIZES | settings)).requires_grad_(False)
    # As initialised, biases are zero and attention is all but uniform, which would hide a mistake.
    for weight in model.parameters():
        weight += 0.05 * torch.randn_like(weight)
    module = Exported(model, call, ["y"], TEXT if make_feeds is tokens else BATCH)
    module.export(make_feeds(2, 20), path, exporter, opset)


@pytest.fixture
def steps_of(tenon):
    """Each step's first operator, once the results have agreed at other sizes than the export's."""
    require("torch", "transformers", "onnxscript")

    def find(family, exporter, opset=None):
        export(family, exporter, opset, path := tenon.scratch / "model.onnx")
        net = SimpleNamespace(
            feeds=FAMILIES[family][0](3, 29), model=lambda: path, save=lambda _: path
        )
        return [step["operators"][0] for step in checked_steps(tenon, net)]

    return find


@pytest.mark.parametrize(
    ("family", "exporter"),
    [
        (family, exporter)
        for family in FAMILIES
        for exporter in (["torchscript"] if family in ONLY_TORCHSCRIPT else EXPORTERS)
    ],
)
def test_attention_is_fused(steps_of, family, exporter):
    assert steps_of(family, exporter).count("FusedAttention") == LAYERS


@pytest.mark.parametrize("family", ["BertModel", "ViTModel"])
def test_layers_do_not_depend_on_the_export(steps_of, family):
    exports = [steps_of(family, exporter, opset) for exporter in EXPORTERS for opset in (14, 20)]
    first, *others = (steps[steps.index("FusedAttention") :] for steps in exports)
    assert others == [first] * 3
