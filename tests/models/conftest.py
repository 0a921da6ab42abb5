"""Gets the models' files, and prints what the tests measured."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from zoo import FOLDER, MODELS, path_of, require


def download(model, path):
    from huggingface_hub import hf_hub_download

    partial = path.with_suffix(".partial")
    shutil.copyfile(hf_hub_download(model.hub, model.published), partial)
    partial.rename(path)


def export(name, exporter, is_trained, batch):
    """In another process, which takes PyTorch's gigabytes with it when it ends."""
    require("torch", MODELS[name].needs, *["onnxscript"] * (exporter == "dynamo"))
    words = ["--untrained"] * (not is_trained) + [f"--batch={batch}"] * bool(batch)
    script = Path(__file__).with_name("export.py")
    subprocess.run([sys.executable, script, name, exporter, *words], check=True)


@pytest.fixture
def model_file(device):
    """Offline, and on a GPU, nothing is downloaded: weights that are not at hand are random."""
    may_download = device == "cpu" and os.environ.get("HF_HUB_OFFLINE", "0") == "0"

    def get(name, exporter, batch=None, must_be_trained=False):
        model = MODELS[name]
        is_at_hand = path_of(name, exporter, True, batch).exists()
        is_trained = is_at_hand or bool(model.hub and may_download and not batch)
        if (must_be_trained or model.published) and not is_trained:
            pytest.skip(f"{path_of(name, exporter, True)} has not been downloaded")
        path = path_of(name, exporter, is_trained, batch)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if path.exists():
                return path
            if model.published:
                download(model, path)
            else:
                export(name, exporter, is_trained, batch)
        return path

    return get


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    for line in sorted(line for report in reports for _, line in report.user_properties):
        terminalreporter.line(line)
