"""Hypothesis's recipes for small graphs, and the grower that follows them.

A recipe is a list of moves that make sense in any order and with any numbers, so Hypothesis can
drop or simplify one without spoiling the rest. The first option of each choice is the plainest.
"""

import itertools
import math

import numpy as np
from hypothesis import strategies as st
from nets import Net


class Grower:
    """Adds nodes to a Net. A move takes a tensor and its shape, and gives another pair."""

    def __init__(self, recipe, is_static=False):
        self.net, self.is_static = Net(), is_static
        self.shapes, self.unread = {}, {}
        first, moves = recipe
        self.choices = itertools.cycle(first)
        sizes = ([1, 3, 2], [3, 8, 20], [1, 5, 8], [7, 4])
        trunk = [self.input([self.pick(options) for options in sizes])]
        for move, choices in moves:
            self.choices = itertools.cycle(choices)
            x = trunk[-min(self.pick([1, 1, 1, 1, 2, 3, 5]), len(trunk))]
            self.unread.pop(x, None)
            y, shape = getattr(self, move)(x, list(self.shapes[x]))
            self.shapes[y], self.unread[y] = tuple(shape), None
            trunk.append(y)
        self.choices = itertools.cycle(first[::-1])
        self.net.finish(self.unread | {self.pick(trunk[:0:-1]): None})

    def pick(self, options):
        return options[next(self.choices) % len(options)]

    def node(self, op_types):
        return getattr(self.net, self.pick(op_types.split()))

    def axis(self, shape):
        return self.pick(range(len(shape)))

    def input(self, shape, values=None):
        """Dynamic axes are named for their size, so that those which must agree grow together."""
        dynamic = {
            axis: f"size{size}"
            for axis, size in enumerate(shape)
            if self.pick([False, False, not self.is_static])
        }
        name = self.net.input(*shape, dynamic=dynamic, values=values)
        self.shapes[name] = tuple(shape)
        return name

    def smaller(self, shape):
        return [self.pick([size, 1]) for size in shape][self.pick([0, 0, 1, len(shape)]) :]

    def partner(self, shape):
        """Something that broadcasts to `shape`."""
        kind = self.pick(["constant", "old", "old", "input"])
        if kind == "constant":
            return self.net.normal(*self.smaller(shape))
        if kind == "input":
            return self.input(self.smaller(shape))
        fitting = [
            name
            for name, own in self.shapes.items()
            if len(own) <= len(shape)
            and all(a in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False))
        ]
        name = self.pick(fitting[::-1])
        self.unread.pop(name, None)
        return name

    def halves(self, shape):
        """For operators with steps, at which a rounding error must not change the result."""
        small = self.smaller(shape)
        return self.input(small, self.net.random.integers(-4, 5, small) / 2)

    # ---- Moves that keep the shape ----

    def unary(self, x, shape):
        return self.node("Relu Tanh Sigmoid HardSwish Identity Neg Abs Erf LeakyRelu")(x), shape

    def binary(self, x, shape):
        op_type = self.pick(["Add", "Mul", "Sub", "Max", "Add", "Min"])
        other = self.partner(shape)
        if op_type == "Mul" and isinstance(other, str):
            other = self.net.Tanh(other)  # Or repeated squares would overflow.
        return getattr(self.net, op_type)(*[x, other][:: self.pick([1, -1])]), shape

    def where(self, x, shape):
        test = self.node("Greater Less Equal GreaterOrEqual")(self.halves(shape), 0.5)
        if self.pick([False, True]):
            test = self.node("And Or Xor")(
                self.net.Not(test), self.net.Cast(self.halves(shape), to=9)
            )
        return self.net.Where(test, *[x, self.partner(shape)][:: self.pick([1, -1])]), shape

    def cast(self, x, shape):
        whole = self.net.Cast(self.halves(shape), to=self.pick([7, 6, 3, 9]))
        return self.net.Add(x, self.net.Cast(whole, to=1)), shape

    def normalize(self, x, shape):
        kind = self.pick(["softmax", "layer", "instance"])
        if kind == "softmax":
            return self.node("Softmax LogSoftmax")(x, axis=self.axis(shape)), shape
        # A large epsilon, lest rounding errors in a constant row be magnified.
        if kind == "instance" and len(shape) > 2:
            weights = self.net.normal(2, shape[1])
            return self.net.InstanceNormalization(x, *weights, epsilon=0.5), shape
        axis = self.pick([-1, -2])
        weights = self.net.normal(2, *shape[axis:])
        return self.net.LayerNormalization(x, *weights, axis=axis, epsilon=0.5), shape

    # ---- Moves that compute ----

    def conv(self, x, shape):
        if len(shape) not in (3, 4):
            return self.matmul(x, shape)
        batch, channels, *sizes = shape
        group, taps, stride = self.pick([1, 1, channels]), self.pick([1, 3]), self.pick([1, 1, 2])
        outputs = channels if group > 1 else self.pick([1, 5, 8, channels, 40])
        window = {"strides": [stride] * len(sizes), "pads": [taps // 2] * 2 * len(sizes)}
        has_bias = self.pick([False, True])
        y = self.net.conv(x, channels, outputs, [taps] * len(sizes), group, has_bias, **window)
        return y, [batch, outputs, *(-(-size // stride) for size in sizes)]

    def scaled_conv(self, x, shape):
        y, shape = self.conv(x, shape)
        if self.pick([False, True]):
            variances = np.ones(shape[1], np.float32)
            return self.net.BatchNormalization(y, *self.net.normal(3, shape[1]), variances), shape
        return self.net.Mul(y, self.net.normal(shape[1], *[1] * (len(shape) - 2))), shape

    def matmul(self, x, shape):
        outputs = self.pick([1, 3, 16])
        weights = self.net.normal(shape[-1], outputs, scale=shape[-1] ** -0.5)
        if self.pick([False, False, True]):
            weights = self.net.Relu(self.net.input(values=weights))
        return self.net.MatMul(x, weights), [*shape[:-1], outputs]

    def pool(self, x, shape):
        axes = len(shape) - 2
        if not 1 <= axes <= 3:
            return self.unary(x, shape)
        if self.pick([False, False, True]):
            return self.net.GlobalAveragePool(x), shape[:2] + [1] * axes
        pool = self.node("MaxPool AveragePool")
        return pool(x, kernel_shape=[3] * axes, pads=[1] * 2 * axes), shape

    def reduce(self, x, shape):
        axis, keeps = self.axis(shape), self.pick([1, int(len(shape) == 2)])
        y = self.node("ReduceMean ReduceMax ReduceMin ReduceL2")(x, axes=[axis], keepdims=keeps)
        return y, shape[:axis] + [1] * keeps + shape[axis + 1 :]

    # ---- Moves that rearrange ----

    def transpose(self, x, shape):
        order = self.pick(list(itertools.permutations(range(len(shape)))))
        return self.net.Transpose(x, perm=order), [shape[axis] for axis in order]

    def reshape(self, x, shape):
        at, kind = self.axis(shape[1:]), self.pick(["merge", "unsqueeze", "flatten", "split"])
        if kind == "merge" and len(shape) > 2:
            merged = [*shape[:at], shape[at] * shape[at + 1], *shape[at + 2 :]]
            return self.net.Reshape(x, [0] * at + [-1, *shape[at + 2 :]]), merged
        if kind == "flatten" or len(shape) > 4:
            flat = [math.prod(shape[: at + 1]), math.prod(shape[at + 1 :])]
            return self.net.Flatten(x, axis=at + 1), flat
        if kind == "split" and shape[at] % 2 == 0:
            split = [*shape[:at], 2, shape[at] // 2, *shape[at + 1 :]]
            return self.net.Reshape(x, [0] * at + [2, -1, *shape[at + 1 :]]), split
        return self.net.Unsqueeze(x, [at]), [*shape[:at], 1, *shape[at:]]

    def shape_chain(self, x, shape):
        """Swaps two sizes, or doubles one at the other's cost, in the words of an exporter."""
        net, a, b = self.net, self.axis(shape), self.axis(shape)
        sizes = [net.Gather(net.Shape(x), axis) for axis in range(len(shape))]
        if a != b and shape[b] % 2 == 0 and self.pick([False, True]):
            sizes[a], sizes[b] = net.Mul(sizes[a], 2), net.Div(sizes[b], 2)
            shape[a], shape[b] = shape[a] * 2, shape[b] // 2
        else:
            sizes[a], sizes[b], shape[a], shape[b] = sizes[b], sizes[a], shape[b], shape[a]
        target = net.Concat(*(net.Unsqueeze(size, [0]) for size in sizes), axis=0)
        return net.Reshape(x, target), shape

    def cut(self, x, shape):
        at, kind = self.axis(shape), self.pick(["slice", "split", "gather"])
        size = shape[at]
        if kind == "gather" or size == 1:
            shape[at] = 2
            return self.net.Gather(x, [-1, size // 2], axis=at), shape
        shape[at] = size // 2
        if kind == "slice":
            return self.net.Slice(x, [1], [2**63 - 1], [at], [2]), shape
        first, second = self.net.Split(x, [size // 2, size - size // 2], axis=at, outputs=2)
        self.unread[second] = None
        return first, shape

    def widen(self, x, shape):
        if math.prod(shape) > 2000:
            return self.cut(x, shape)
        at, kind = self.axis(shape), self.pick(["concat", "pad", "expand"])
        if kind == "concat":
            y, shape[at] = self.net.Concat(x, self.net.Neg(x), axis=at), 2 * shape[at]
        elif kind == "expand" and shape[at] == 1:
            y, shape[at] = self.net.Expand(x, [3] + [1] * (len(shape) - at - 1)), 3
        else:
            pads = np.zeros((2, len(shape)), np.int64)
            pads[:, at] = self.pick([(0, 1), (2, 1)])
            y = self.net.Pad(x, pads.ravel(), mode=self.pick(["constant", "edge"]))
            shape[at] += int(pads.sum())
        return y, shape

    # ---- Moves that share rows ----

    def aligned(self, x, shape):
        """With an axis of whole octets, which is often the innermost."""
        at = self.pick([1, len(shape) - 1]) if len(shape) in (3, 4) else len(shape) - 1
        if shape[at] % 8 == 0 and shape[at] <= 64:
            return x, shape, at
        channels, shape[at] = shape[at], self.pick([16, 8, 24])
        if at < len(shape) - 1:
            return self.net.conv(x, channels, shape[at], [1] * (len(shape) - 2)), shape, at
        weights = self.net.normal(channels, shape[at], scale=channels**-0.5)
        return self.net.MatMul(x, weights), shape, at

    def octets(self, x, shape):
        x, shape, at = self.aligned(x, shape)
        start = self.pick(range(0, shape[at], 8))
        shape[at] = self.pick(range(8, shape[at] - start + 1, 8))
        return self.net.Slice(x, [start], [start + shape[at]], [at]), shape

    def join(self, x, shape):
        """Mixes pieces of `x`, what is computed from them, and older tensors."""
        x, shape, at = self.aligned(x, shape)

        def like(size):
            return (*shape[:at], size, *shape[at + 1 :])

        parts = [x]
        if shape[at] > 8 and self.pick([False, True]):
            parts = self.net.Split(x, [8, shape[at] - 8], axis=at, outputs=2)
            self.shapes.update({parts[0]: like(8), parts[1]: like(shape[at] - 8)})
        self.shapes[x] = tuple(shape)
        for _ in range(self.pick([1, 2, 3])):
            if self.pick([False, False, True]):
                fitting = [
                    name for name, own in self.shapes.items() if own[at:] and own == like(own[at])
                ]
                parts.append(self.pick(fitting[::-1]))
            else:
                parts.append(self.net.Tanh(parts[-1]))
                self.shapes[parts[-1]] = self.shapes[parts[-2]]
        parts = parts[self.pick([0, 0, 1]) :][:: self.pick([1, 1, -1])]
        return self.net.Concat(*parts, axis=at), like(sum(self.shapes[part][at] for part in parts))


# What fuses comes more often.
MOVES = ["unary", "binary", "conv", "matmul"] * 2 + [
    *["unary", "binary", "where", "cast", "normalize", "scaled_conv", "pool", "reduce"],
    *["transpose", "reshape", "shape_chain", "cut", "widen", "octets", "join", "join"],
]


def recipes(least=1, most=24):
    # An odd length, so that a move which needs more choices does not repeat them in step.
    choices = st.binary(min_size=13, max_size=13)
    moves = st.lists(st.tuples(st.sampled_from(MOVES), choices), min_size=least, max_size=most)
    return st.tuples(choices, moves)
