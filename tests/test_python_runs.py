"""The Python package: runs on arrays in host memory, and the mistakes that are made with them."""

import gc
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import python_models as models
from nets import Net
from numpy.testing import assert_array_equal

import tenon

X = models.rows(3)
TYPES = [np.bool_, np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
TYPES += [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]


class Dlpack:
    """An array that speaks nothing but DLPack."""

    def __init__(self, array, device=(1, 0)):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: device


class OldDlpack(Dlpack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream: array.__dlpack__()


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def misaligned(array):
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def as_field(array):
    """Its strides are not whole elements."""
    records = np.zeros(array.shape, [("tag", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


# Each gives an array with the same values, laid out in another way.
LAYOUTS = {
    "dense": np.copy,
    "transposed": np.asfortranarray,
    "sliced": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "misaligned": misaligned,
}
PROTOCOLS = {
    "numpy": lambda array: array,
    "dlpack": Dlpack,
    "old_dlpack": OldDlpack,
    "interface": lambda array: types.SimpleNamespace(
        __array_interface__=array.__array_interface__, owner=array
    ),
}


@pytest.fixture(scope="module")
def affine(device):
    return tenon.build(models.affine(), device=device)


@pytest.fixture(scope="module")
def pair(device):
    return tenon.build(models.sum_and_difference(), device=device)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_in_and_out(dtype, device):
    engine = tenon.build(models.transpose(dtype), device=device)
    x = np.arange(6).reshape(2, 3).astype(dtype)
    assert engine.inputs[0].dtype == dtype
    # NumPy cannot export bfloat16 through DLPack.
    for given in [x, np.asfortranarray(x)] + [Dlpack(x)] * (dtype is not ml_dtypes.bfloat16):
        result = engine.run({"x": given})["y"]
        assert type(result) is np.ndarray
        assert_array_equal(result, x.T, strict=True)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_goes_in_and_out(affine, layout, protocol):
    y = layout(np.zeros_like(X))
    out = protocol(y)
    assert affine.run({"x": protocol(layout(X))}, out={"y": out})["y"] is out
    assert_array_equal(y, 2 * X + 1)


@pytest.mark.parametrize(
    "x",
    [read_only(X), as_field(X), np.broadcast_to(X[0], (5, 4)), X[:0], X[:0, ::-1]],
    ids=["read_only", "field", "broadcast", "empty", "empty_reversed"],
)
def test_unusual_inputs_are_read(affine, x):
    assert_array_equal(affine.run(types.MappingProxyType({"x": x}))["y"], 2 * x + 1, strict=True)


def test_scalars_and_odd_names_work(device):
    net = Net()
    net.finish(net.Neg(net.input(name="entrée:0"), name="a/b=c"))
    engine = tenon.build(net.model(), device=device)
    for x in (np.float32(3), np.array(3, np.float32)):
        assert_array_equal(engine.run({"entrée:0": x})["a/b=c"], np.float32(-3), strict=True)


def test_a_shape_may_depend_on_the_data(device):
    context = tenon.build(models.nonzero(), device=device).context()
    for values in ([0, 1, 0, 2, 3, 0], [0] * 6, [1] * 6):
        x = np.array(values, np.float32)
        for submit in (context.run, context.enqueue):
            assert_array_equal(submit({"x": x})["y"], np.array(x.nonzero()), strict=True)


def test_outputs_that_are_not_given_are_allocated(pair):
    ones, mine = np.ones((2, 3), np.float32), np.zeros((2, 3), np.float32)
    context = pair.context()
    results = context.enqueue({"left": 3 * ones, "right": ones}, out={"difference": mine})
    context.wait()
    assert list(results) == ["sum", "difference"] and results["difference"] is mine
    assert (results["sum"] == 4).all() and (mine == 2).all()


def test_earlier_results_never_change(affine):
    mine = np.empty_like(X)
    results = [affine.run({"x": X}, out={"y": mine})["y"]]
    results += [affine.run({"x": X + i})["y"][:] for i in range(1, 6)]
    for i, result in enumerate(results):
        assert_array_equal(result, 2 * (X + i) + 1)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_run_lets_go_of_its_input_even_if_refused(affine, protocol):
    x = X.copy()
    alive = weakref.ref(x)
    affine.run({"x": protocol(x)})
    with pytest.raises(tenon.Error):
        affine.run({"x": protocol(x)}, out={"y": protocol(x)})
    del x
    gc.collect()
    assert alive() is None


def cuda_interface(**fields):
    fields = {"shape": (3, 4), "typestr": "<f4", "data": (X.ctypes.data, False), **fields}
    return types.SimpleNamespace(__cuda_array_interface__=fields)


# Feeds, out, the built-in class of the refusal, and its words.
MISTAKES = {
    "float64": ({"x": X.astype("f8")}, None, TypeError, "'x' is float32.*float64; cast it"),
    "float16_dlpack": ({"x": Dlpack(X.astype("f2"))}, None, TypeError, "holds float16"),
    "swapped": ({"x": X.astype(X.dtype.newbyteorder())}, None, TypeError, "swapped byte order"),
    "objects": ({"x": X.astype(object)}, None, TypeError, "holds object"),
    "list": ({"x": X.tolist()}, None, TypeError, "must be an array, not list; numpy.asarray"),
    "no_batch": ({"x": X[0]}, None, ValueError, r"\[rows,4\], not \[4\].*batch axis is missing"),
    "rank": ({"x": np.zeros((1,) * 17, "f4")}, None, NotImplementedError, "17 axes"),
    "unknown_input": ({"z": X}, None, ValueError, "no input 'z'; the engine has 'x'"),
    "extra_input": ({"x": X, "z": X}, None, ValueError, "no input 'z'"),
    "number_as_name": ({0: X}, None, TypeError, "name must be a str, not int"),
    "nul_in_name": ({"x\0": X}, None, ValueError, "NUL"),
    "no_names": ([X], None, TypeError, "inputs must be a dict, as in {'x': array}, not list"),
    "other_device": ({"x": Dlpack(X, (8, 0))}, None, NotImplementedError, "DLPack's type 8"),
    "not_on_a_gpu": ({"x": cuda_interface()}, None, ValueError, "on the CPU|not device memory"),
    "masked": ({"x": cuda_interface(mask=X)}, None, NotImplementedError, "has a mask"),
    "malformed": ({"x": cuda_interface(data=None)}, None, ValueError, "malformed"),
    "unknown_output": ({"x": X}, {"z": X.copy()}, ValueError, "no output 'z'"),
    "bare_output": ({"x": X}, X.copy(), TypeError, "out must be a dict"),
    "output_type": ({"x": X}, {"y": X.astype("f2")}, TypeError, "give it an array of float32"),
    "output_short": ({"x": X}, {"y": X[:2].copy()}, ValueError, r"\[3,4\].*\[2,4\]"),
    "output_is_input": ({"x": X}, {"y": X}, ValueError, "output 'y' overlaps input 'x'"),
    "read_only": ({"x": X}, {"y": read_only(X.copy())}, ValueError, "'y' is read-only"),
    "read_only_dlpack": ({"x": X}, {"y": Dlpack(read_only(X.copy()))}, ValueError, "read-?only"),
    "output_field": ({"x": X}, {"y": as_field(X)}, NotImplementedError, "not whole elements"),
}


@pytest.mark.parametrize(("feeds", "out", "builtin", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_and_the_context_stays_usable(affine, feeds, out, builtin, words):
    context = affine.context()
    with pytest.raises(tenon.Error, match=words) as refusal:
        context.run(feeds, out=out)
    assert isinstance(refusal.value, builtin)
    assert_array_equal(context.run({"x": X})["y"], 2 * X + 1)


def test_missing_inputs_are_all_named_and_never_remembered(pair):
    ones = np.ones((2, 3), np.float32)
    pair.run({"left": ones, "right": ones})
    with pytest.raises(tenon.ArgumentError, match=r"input 'left' .* 'right' "):
        pair.run({})
    with pytest.raises(tenon.ArgumentError, match="'right' is the nearest"):
        pair.run({"left": ones, "rigth": ones})


def test_what_is_not_a_stream_is_refused(affine):
    with pytest.raises(tenon.ArgumentTypeError, match="a CUDA stream or its handle, not str"):
        affine.context().enqueue({"x": X}, stream="default")


def test_an_error_in_a_kernel_is_raised(device):
    engine = tenon.build(models.lookup(), device=device)
    with pytest.raises(tenon.ArgumentError, match="7"):
        engine.run({"index": np.array([0, 7])})
    assert_array_equal(engine.run({"index": np.array([2, 0])})["rows"], [[4, 5], [0, 1]])


def test_threads_share_an_engine(affine):
    inputs = [models.rows(1 + i % 50) + i for i in range(400)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: affine.run({"x": x})["y"], inputs))
    for x, result in zip(inputs, results, strict=True):
        assert_array_equal(result, 2 * x + 1)


def test_a_run_under_way_keeps_its_context_and_survives_close(affine):
    has_begun, may_go_on = threading.Event(), threading.Event()

    def export_slowly(**options):
        has_begun.set()
        may_go_on.wait(60)
        return X.__dlpack__(**options)

    slow = Dlpack(X)
    slow.__dlpack__ = export_slowly
    context = affine.context()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(context.run, {"x": slow})
        has_begun.wait(60)
        with pytest.raises(tenon.BusyError):
            context.run({"x": X})
        context.close()
        may_go_on.set()
        assert_array_equal(running.result()["y"], 2 * X + 1)
