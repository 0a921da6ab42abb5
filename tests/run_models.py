"""Runs several models in one process, since starting one on a GPU takes longer than a small model.

    python run_models.py DEVICE PRECISION MODEL...

A model's inputs are in the pickle MODEL.in. Its outputs, or else its error, go to MODEL.out.
"""

import pickle
import sys
from pathlib import Path

import tenon

device, precision, *models = sys.argv[1:]
for model in models:
    print(model, flush=True)  # So that a crash names it.
    try:
        with tenon.build(model, device=device, precision=precision) as engine:
            result = engine.run(pickle.loads(Path(f"{model}.in").read_bytes()))
    except tenon.Error as error:
        result = str(error)
    Path(f"{model}.out").write_bytes(pickle.dumps(result))
