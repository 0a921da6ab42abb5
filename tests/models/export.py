"""Exports one of the zoo's models to its folder."""

import argparse
import os

import architectures
import torch
from zoo import EXPORTERS, FOLDER, MODELS, path_of


def export(name, exporter, is_trained, batch=None):
    """With `batch`, every size is fixed. Otherwise all that the model allows are dynamic."""
    torch.manual_seed(0)
    with torch.no_grad():
        module = getattr(architectures, name)(is_trained)
    first, *others = MODELS[name].sizes[0]
    feeds = MODELS[name].feeds(batch or first, *others)
    path = path_of(name, exporter, is_trained, batch)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    FOLDER.mkdir(parents=True, exist_ok=True)
    module.export(feeds, partial, exporter, is_dynamic=not batch)
    partial.rename(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("exporter", choices=EXPORTERS)
    parser.add_argument("--untrained", action="store_true")
    parser.add_argument("--batch", type=int)
    given = parser.parse_args()
    is_trained = bool(MODELS[given.name].hub) and not given.untrained
    export(given.name, given.exporter, is_trained, given.batch)
