"""Layers of awkward sizes that, between them, reach every variant of every tactic.

Each family has its CASES, and names in EVERY_VARIANT a few that propose all of its variants.
"""

from importlib import import_module
from pkgutil import iter_modules

from nets import Cases

CASES = Cases()
EVERY_VARIANT = []
for module in iter_modules(__path__):
    if module.name != "layers":
        family = import_module(f"{__name__}.{module.name}")
        assert not CASES.keys() & family.CASES.keys()
        CASES.update(family.CASES)
        EVERY_VARIANT += family.EVERY_VARIANT


def differential(tenon, target, precision, names, cases=CASES, env=None):
    """Gives, for each tactic, the variants that it did not reach."""
    words = []
    for name in names:
        net = cases.net(name)
        shapes = ",".join("x".join(map(str, array.shape)) for array in net.feeds.values())
        words += [net.save(tenon.scratch / f"{name}.onnx"), shapes]
    unreached = {}
    printed = tenon.call("differential", target, precision, *words, env=env).stdout
    for word in printed.splitlines()[-1].split():
        tactic, variant, count = word.split("/")
        unreached.setdefault(tactic, set(range(int(count)))).discard(int(variant))
    return unreached
