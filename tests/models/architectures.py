"""The zoo's PyTorch modules. Each function gives an `Exported`, from trained weights or not."""

import os
import tempfile

import torch
from torch import nn
from zoo import MODELS, pictures

BATCH = {0: "batch"}
PICTURE = BATCH | {2: "height", 3: "width"}
TEXT = BATCH | {1: "length"}


class Exported(nn.Module):
    """`call(model, *inputs)` gives the tensors named in `outputs`. `axes` are every input's."""

    def __init__(self, model, call, outputs, axes):
        super().__init__()
        self.model, self.call, self.outputs, self.axes = model, call, outputs, axes
        self.eval()

    def forward(self, *inputs):
        return self.call(self.model, *inputs)

    def export(self, feeds, path, exporter, opset=None, is_dynamic=True):
        is_dynamo = exporter == "dynamo"
        if not is_dynamic:
            options = {}
        elif is_dynamo:
            axes = dict.fromkeys(self.axes, torch.export.Dim.DYNAMIC)
            options = {"dynamic_shapes": ((axes,) * len(feeds),)}
        else:
            options = {"dynamic_axes": dict.fromkeys(feeds, self.axes)}
        with torch.no_grad():
            torch.onnx.export(
                self,
                tuple(map(torch.from_numpy, feeds.values())),
                path,
                input_names=list(feeds),
                output_names=self.outputs,
                opset_version=opset or (None if is_dynamo else 17),
                dynamo=is_dynamo,
                external_data=False,
                **options,
            )


def calibrate(model, run):
    """Gives batch norms the statistics that they meet in `run()`, as training would.

    A deep random network either loses its input or magnifies rounding errors without bound. The
    shift keeps most activations in their linear range, where it does neither."""
    norms = [layer for layer in model.eval().modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        nn.init.uniform_(norm.weight, 0.5, 1)
        nn.init.normal_(norm.bias, 1, 0.2)
        norm.reset_running_stats()
        norm.train().momentum = None
    run()
    model.eval()


def center(branches, run):
    """Gives each branch's last convolution a mean of zero, so that every class wins somewhere."""

    def shift(conv, _, output):
        conv.bias -= output.mean((0, 2, 3))

    hooks = [branch[-1].register_forward_hook(shift) for branch in branches]
    run()
    for hook in hooks:
        hook.remove()


def calibration_pictures(size):
    return torch.from_numpy(pictures(4, size, size)["image"])


def from_transformers(name, kind, is_trained, **shallow):
    """Untrained, it has few layers: they are all alike, and exporting them takes long."""
    import transformers

    model_class = getattr(transformers, kind)
    if is_trained:
        return model_class.from_pretrained(MODELS[name].hub)
    model = model_class(model_class.config_class(**shallow))
    for vector in (parameter for parameter in model.parameters() if parameter.ndim == 1):
        vector += 0.1 * torch.randn_like(vector)  # Biases start at zero, which would test nothing.
    return model


def resnet18(is_trained):
    import timm

    source = f"hf_hub:{MODELS['resnet18'].hub}" if is_trained else "resnet18"
    model = timm.create_model(source, pretrained=is_trained)
    if not is_trained:
        calibrate(model, lambda: model(calibration_pictures(96)))
    return Exported(model, lambda m, x: m(x), ["logits"], PICTURE)


def resnet50(is_trained):
    model = from_transformers("resnet50", "ResNetForImageClassification", is_trained)
    if not is_trained:
        calibrate(model, lambda: model(calibration_pictures(96)))
    return Exported(model, lambda m, x: m(x).logits, ["logits"], PICTURE)


def vit(is_trained):
    model = from_transformers("vit", "ViTForImageClassification", is_trained, num_hidden_layers=2)
    return Exported(model, lambda m, x: m(x).logits, ["logits"], BATCH)


def detr(is_trained):
    import transformers

    backbone = transformers.ResNetConfig(depths=[1, 1, 1, 1], out_features=["stage4"])
    shallow = {"backbone_config": backbone, "encoder_layers": 1, "decoder_layers": 2}
    model = from_transformers("detr", "DetrForObjectDetection", is_trained, **shallow)
    return Exported(model, lambda m, x: m(x)[:2], ["logits", "boxes"], PICTURE)


def bert(is_trained):
    def call(model, ids, mask, types):
        return model(ids, attention_mask=mask, token_type_ids=types)[:2]

    model = from_transformers("bert", "BertModel", is_trained, num_hidden_layers=2, vocab_size=1000)
    return Exported(model, call, ["hidden", "pooled"], TEXT)


def gpt2(is_trained):
    def call(model, ids, mask):
        return model(ids, attention_mask=mask, use_cache=False).logits

    model = from_transformers("gpt2", "GPT2LMHeadModel", is_trained, n_layer=2, vocab_size=1001)
    return Exported(model, call, ["logits"], TEXT)


def whisper(is_trained):
    model = from_transformers("whisper", "WhisperModel", is_trained, encoder_layers=2)
    return Exported(model.encoder, lambda m, x: m(x)[0], ["hidden"], BATCH)


def detector(model, head, before_nms, fields):
    """A torchvision detector of one picture, which also gives `before_nms(what head gave)`."""

    def call(model, image):
        seen = []
        hook = model.get_submodule(head).register_forward_hook(lambda *call: seen.append(call[2]))
        found = model([image[0]])[0]
        hook.remove()
        return *before_nms(seen[0]), *(found[field] for field in fields)

    outputs = ["logits", "offsets", *fields]
    return Exported(model, call, outputs, {2: "height", 3: "width"})


def ssdlite(_):
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    model = ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=6, score_thresh=0.3, detections_per_img=40
    )
    calibrate(model, lambda: model(list(calibration_pictures(320))))
    classifiers = model.head.classification_head.module_list
    center(classifiers, lambda: model(list(calibration_pictures(320))))
    return detector(
        model,
        "head",
        lambda head: (head["cls_logits"], head["bbox_regression"]),
        ["boxes", "scores", "labels"],
    )


def maskrcnn(_):
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    model = maskrcnn_resnet50_fpn(
        weights_backbone=None,
        num_classes=6,
        min_size=224,
        max_size=320,
        rpn_pre_nms_top_n_test=200,
        rpn_post_nms_top_n_test=50,
        box_detections_per_img=12,
    )
    calibrate(model, lambda: model.backbone(model.transform(calibration_pictures(96))[0].tensors))
    return detector(
        model,
        "rpn.head",
        lambda head: [torch.cat([level.flatten(1) for level in levels], 1) for levels in head],
        ["boxes", "scores", "labels", "masks"],
    )


def yolov8n(_):
    with tempfile.TemporaryDirectory() as settings:
        # No telemetry, no downloads, and nothing left in the user's home.
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=settings)
        from ultralytics.nn.tasks import DetectionModel

        model = DetectionModel("yolov8n.yaml", verbose=False)
    calibrate(model, lambda: model(calibration_pictures(160)))
    head = model.model[-1]
    center(head.cv3, lambda: model(calibration_pictures(160)))
    head.export, head.dynamic, head.format = True, True, "onnx"

    def call(model, image):
        # Apart, because boxes are in pixels and would hide any error in the scores.
        return model(image).split([4, head.nc], 1)

    return Exported(model, call, ["boxes", "scores"], PICTURE)
