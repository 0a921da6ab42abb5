"""A model with one plugin's node, for the tests of plugins from Python."""

import subprocess
import sys

import numpy as np
from nets import Net

import tenon

X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


def mine(*weights, x=X, dynamic=None, outputs=None, **attributes):
    net = Net()
    x = net.input(values=x, dtype=x.dtype, name="x", dynamic=dynamic)
    y = net.Mine(x, *weights, domain="test", name="y", outputs=outputs, **attributes)
    return net.finish(y).model()


def run(model, device="cpu", x=X, **options):
    return tenon.build(model, device=device, **options).run({"x": x})["y"]


def run_script(script, folder, env):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr
