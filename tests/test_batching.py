"""The batching behind tenon.ray, which needs no Ray."""

import numpy as np
import pytest
from nets import Net

import tenon
from tenon._batching import Batcher

TABLE = np.arange(20, dtype=np.float32).reshape(10, 2)


def lookup(device, batch="n", **options):
    net = Net()
    dynamic = {0: "n", 1: "length"} if batch == "n" else {}
    ids = net.input(1 if batch == "n" else batch, 3, dtype=np.int32, dynamic=dynamic, name="ids")
    model = net.finish(net.Gather(TABLE, ids, name="rows")).model()
    return Batcher(tenon.build(model, device=device, **options))


@pytest.mark.parametrize("count", [1, 4, 11])
@pytest.mark.parametrize(
    "options",
    [{}, {"batch": 4}, {"min_shapes": {"ids": (2, 3)}, "max_shapes": {"ids": (5, 3)}}],
    ids=["dynamic", "fixed", "bounded"],
)
def test_any_number_of_rows(device, options, count):
    ids = np.random.default_rng(0).integers(0, 10, (count, 3), np.int32)
    got = lookup(device, **options).run({"ids": ids, "other": ids})
    np.testing.assert_array_equal(got["rows"], TABLE[ids], strict=True)


def test_rows_of_different_shapes(device):
    ids = np.array([np.int32([1]), np.int32([2, 3]), np.int32([4])], object)
    for got, row in zip(lookup(device).run({"ids": ids})["rows"], ids, strict=True):
        np.testing.assert_array_equal(got, TABLE[row], strict=True)


MISTAKES = [
    ({"ids": [1, 2, 10]}, "10"),
    ({"ids": [1.5, 2, 3]}, "int32, which cannot hold 1.5"),
    ({"ids": [2**40, 2, 3]}, "cannot hold 1099511627776"),
    ({"ids": [[1, 2, 3]]}, "without the batch's axis, not [1, 3]"),
    ({"ids": [1, [2]]}, "lists of equal lengths"),
    ({"ids": "123"}, "must be numbers"),
    ({"ids": np.int64([1, 2, 3])}, "is int32, not int64"),
    ({"id": [1]}, "input 'ids' is not among the sample's names: ['id']"),
    ({"ids": [1], "mask": [1]}, "there is no input 'mask'"),
    ([1, 2, 3], "must be a dict"),
]


def test_a_bad_sample_harms_no_other(device):
    good = [{"ids": [index, 0, 1]} for index in range(len(MISTAKES))]
    samples = [s for (bad, _), one in zip(MISTAKES, good, strict=True) for s in (one, bad)]
    results = lookup(device).run_each(samples)
    for sample, result in zip(good, results[::2], strict=True):
        np.testing.assert_array_equal(result["rows"], TABLE[sample["ids"]])
    for (_, fact), error in zip(MISTAKES, results[1::2], strict=True):
        assert isinstance(error, tenon.ArgumentError) and fact in str(error)


@pytest.mark.parametrize(
    ("build", "fact"),
    [
        (lambda net, x: net.ReduceSum(x, keepdims=0), "the same first axis"),
        (lambda net, x: net.Concat(x, x, axis=0), "6 rows for a batch of 3"),
    ],
)
def test_outputs_that_are_not_by_sample_are_refused(build, fact):
    net = Net()
    model = net.finish(build(net, net.input(3, 2, dynamic={0: "n"}))).model()
    with pytest.raises(tenon.UnsupportedError, match=fact):
        Batcher(tenon.build(model, device="cpu")).run(net.feeds)
