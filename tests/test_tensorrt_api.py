"""The conventions of the tensorrt stand-in, and what it makes of a script's mistakes."""

import re

import numpy as np
import pytest
from caffe_nets import CaffeNet
from nets import Net
from tensorrt_helpers import Log, Workshop

import tenon
from tenon.compat import tensorrt as trt
from tenon.compat.pycuda import driver as cuda

ROWS = np.arange(-12, 12, dtype=np.float32).reshape(6, 4)


def model(add, opset=17):
    net = Net(opset)
    return net.finish(add(net)).model().SerializeToString()


def affine(net, rows=None):
    x = net.input(rows or 1, 4, name="x", dynamic=None if rows else {0: "rows"})
    return net.Add(net.Mul(x, 2.0, name="twice"), 1.0, name="y")


AFFINE = model(affine)


@pytest.fixture
def shop():
    shop = Workshop(model=AFFINE)
    shop.profile("x", (1, 4), (2, 4), (6, 4))
    return shop


def description(engine):
    return tenon.load(engine.serialize(), device="cpu").describe()


def test_plain_values_behave_as_scripts_expect():
    dims = trt.Dims(np.array([-1, 3, 4]))
    dims[0] = 2
    assert dims == (2, 3, 4) == trt.Dims3(2, 3, 4) and dims == [2, 3, 4] and dims != (2, 3)
    assert (1, *dims[1:]) == (1,) + dims[1:] and f"{dims}" == "(2, 3, 4)"  # noqa: RUF005
    assert (trt.volume(dims), trt.volume([]), trt.volume((-1, 3))) == (24, 1, -3)
    assert (
        trt.float32 and f"{trt.float32}" == "DataType.FLOAT" and trt.float32 != trt.BuilderFlag.FP16
    )
    assert (trt.nptype(trt.bool), trt.float16.itemsize, int(trt.uint8)) == (np.bool_, 2, 5)
    assert trt.Logger.Severity.ERROR == trt.Logger.ERROR < trt.ILogger.WARNING
    assert trt.__version__ == "8.6.1" and not hasattr(trt, "UffParser")


def test_the_default_logger_prints_what_is_severe_enough(capsys):
    logger = trt.Logger()
    logger.log(trt.Logger.INFO, "hidden")
    logger.log(trt.Logger.ERROR, "100% shown")
    line = r"\[\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d\] \[TRT\] \[E\] 100% shown\n"
    assert re.fullmatch(line, "".join(capsys.readouterr()))


# ---- Building ----


@pytest.mark.parametrize(
    ("source", "fact"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (model(lambda net: net.Frobnicate(net.input(2))), "Frobnicate"),
        (model(lambda net: net.Add(net.input(2), net.input(3))), "broadcast"),
    ],
)
def test_a_parser_keeps_and_logs_its_error_and_can_try_again(source, fact):
    shop = Workshop()
    assert not shop.parser.parse(source) and shop.parser.num_errors == 1
    error = shop.parser.get_error(0)
    assert error.desc() == shop.log.expect(fact) and fact in str(error) and error.node() == -1
    assert shop.parser.parse(AFFINE) and not shop.parser.parse(AFFINE)
    shop.log.expect("empty network")


def test_a_parsed_network_can_be_changed_and_built_again(shop):
    network = shop.network
    assert [(layer.name, layer.type.name) for layer in network] == [
        ("twice", "ELEMENTWISE"),
        ("y", "ELEMENTWISE"),
    ]
    x, twice, y = network.get_input(0), network.get_layer(0).get_output(0), network.get_output(0)
    assert (shop.run(ROWS)[0] == 2 * ROWS + 1).all()
    network.mark_output(twice)
    x.name, twice.name, y.name = "y", "x", "twice"
    x.dtype = twice.dtype = trt.float16
    shop.config = shop.builder.create_builder_config()
    x.shape = [6, *x.shape[1:]]
    assert y.shape == (6, 4) and list(shop.build()) == ["y", "twice", "x"]
    plus_one, doubled = shop.run(ROWS.astype(np.float16))
    assert doubled.dtype == np.float16 and (doubled == plus_one - 1).all()
    y.name = "x"
    assert shop.build() is None
    shop.log.expect("distinct names")


@pytest.mark.parametrize("name", ["mnist_cntk", "ppocr_cls", "yunet"])
def test_a_parsed_model_gives_what_a_direct_build_does(shared_models, name):
    path, x = shared_models / name / "model.onnx", np.load(shared_models / name / "input_0.npy")
    engine = tenon.build(path, device="cpu", precision="fp32")
    want = engine.run({engine.inputs[0].name: x}).values()
    for got, array in zip(Workshop(model=path.read_bytes()).run(x), want, strict=True):
        np.testing.assert_allclose(got, array, rtol=1e-3, atol=1e-4)


def test_a_model_with_branches_lists_them_as_one_layer():
    def choose(net):
        x = net.input(2)
        branches = {
            f"{side}_branch": net.subgraph(lambda op=op: [getattr(net, op)(x)])
            for side, op in (("then", "Neg"), ("else", "Relu"))
        }
        return net.Abs(net.If(net.Less(net.ReduceSum(x, keepdims=0), 0.0), **branches))

    shop = Workshop(model=model(choose))
    assert [layer.get_output(0).shape for layer in shop.network] == [(), (), (2,), (2,)]
    assert shop.run(np.float32([-3, 1]))[0].tolist() == [3, 1]


def test_64_bit_integers_are_narrowed_only_on_request(monkeypatch):
    source = model(lambda net: net.Neg(net.input(2, dtype=np.int64)))
    assert Workshop(model=source).run(np.int64([2**40, 1]))[0].tolist() == [-(2**40), -1]
    monkeypatch.setenv("TENON_TENSORRT_INT32", "1")
    (narrow,) = Workshop(model=source).run(np.int32([3, 1]))
    assert narrow.dtype == np.int32 and narrow.tolist() == [-3, -1]


def test_flags_and_layers_choose_the_precision_and_int8_says_what_it_builds(shop):
    assert description(shop.build())["precision"] == "fp32"
    shop.config = shop.builder.create_builder_config()
    assert description(shop.build())["precision"] == "tf32"
    shop.config.flags = 1 << int(trt.BuilderFlag.INT8)
    shop.config.int8_calibrator = trt.IInt8EntropyCalibrator2()
    shop.network[0].precision = trt.float32
    shop.network.add_identity(shop.network.get_input(0)).precision = trt.float32
    settings = description(shop.build())
    assert (settings["precision"], settings["keep_fp32"]) == ("fp16", ["twice"])
    shop.log.expect("INT8", "float16", severity=trt.Logger.WARNING)
    with pytest.raises(tenon.UnsupportedError, match="DLA"):
        shop.config.default_device_type = trt.DeviceType.DLA


def test_profiles_are_checked_and_fix_an_axis_that_has_one_size():
    shop = Workshop(model=AFFINE)
    with pytest.raises(RuntimeError, match=r"\(3, 4\), \(2, 4\)"):
        shop.profile("x", (3, 4), (2, 4), (6, 4))
    shop.profile("x", *[(3, 4)] * 3)
    assert (
        shop.build().get_tensor_shape("y") == (3, 4)
        and shop.network[1].get_output(0).shape[0] == -1
    )
    shop.profile("x", *[(3, 5)] * 3)
    assert shop.build() is None
    shop.log.expect("'x'", "[3,5]")


def test_an_engine_from_tenon_loads_and_a_plan_from_tensorrt_does_not(tmp_path):
    log = Log()
    bounds = {"shapes": {"x": (2, 4)}, "max_shapes": {"x": (9, 4)}}
    tenon.build(AFFINE, device="cpu", **bounds).save(tmp_path / "engine")
    engine = trt.Runtime(log).deserialize_cuda_engine((tmp_path / "engine").read_bytes())
    assert engine.get_profile_shape(0, "x") == [(2, 4), (2, 4), (9, 4)]
    assert trt.Runtime(log).deserialize_cuda_engine(b"ptrt" + bytes(60)) is None
    log.expect("TensorRT plan", "original model")
    assert engine.get_binding_index("z") == -1 and engine.get_binding_name(2) is None
    assert not engine.get_tensor_shape("z")
    log.expect("no tensor 'z'", "'x', 'y'")


def test_caffe_with_an_explicit_batch_and_version_4s_failures(tmp_path):
    net, shop = CaffeNet(), Workshop()
    top = net.ReLU(net.ReLU(net.input(6, 4), negative_slope=0.5), in_place=True, negative_slope=0.5)
    blobs = trt.CaffeParser().parse_buffer(*net.files(), shop.network, trt.float32)
    shop.network.mark_output(blobs.find(top))
    assert (shop.run(ROWS)[0] == np.maximum(ROWS, ROWS / 4).reshape(6, 4, 1, 1)).all()
    with pytest.raises(AssertionError, match=r"absent\.prototxt"):
        trt.utils.caffe_to_trt_engine(shop.log, tmp_path / "absent.prototxt", "", 1, 1, [top])
    shop.log.expect("absent.prototxt")
    (tmp_path / "mean").write_bytes(b"\x2a\x08\0\0\0\0")
    with pytest.raises(tenon.FormatError, match="cut short"):
        trt.CaffeParser().parse_binary_proto(tmp_path / "mean")


# ---- Running ----


def expect_failure(log, succeeded, output, *facts):
    """The script has ignored the result, and copies the output."""
    assert succeeded is False
    message = log.expect(*facts).removeprefix("cannot run: ").removeprefix("cannot bind: ")
    with pytest.raises(cuda.LogicError, match=re.escape(message)):
        cuda.memcpy_dtoh(np.empty(1, np.float32), output)
    # Or the first failure would hide the next.
    cuda.memset_d8(output, 0, 1)


def test_every_refused_run_fails_the_next_copy_and_a_right_one_then_works(device, shop):
    context, log = shop.build().create_execution_context(), shop.log
    x, y, short = cuda.to_device(ROWS), cuda.mem_alloc(96), cuda.mem_alloc(16)

    def recover():
        assert context.set_binding_shape(0, (6, 4)) and context.execute_v2([x, y])
        assert (cuda.from_device_like(y, ROWS) == 2 * ROWS + 1).all()

    expect_failure(log, context.execute_v2([x, y]), y, "shape is not set", "batch of 6")
    recover()
    expect_failure(log, context.execute_v2([x, short]), short, "'y'", "96 bytes", "has 16")
    expect_failure(log, context.execute_v2([0, y]), y, "input 'x'", "NULL")
    recover()
    expect_failure(log, context.execute_v2([x, y, y]), y, "3 bindings", "'x', 'y'")
    recover()
    assert not context.set_input_shape("x", (7, 4))
    log.expect("is 7", "1 to 6")
    expect_failure(log, context.execute_v2([x, y]), y, "is 7", "1 to 6")
    recover()
    assert context.set_tensor_address("y", y)
    expect_failure(log, context.execute_async_v3(0), y, "input 'x'")
    with pytest.raises(TypeError):
        context.execute_v2([ROWS, y])
    recover()
    context.destroy()
    expect_failure(log, context.execute_v2([x, y]), y, "closed")


def test_a_profiler_is_told_that_it_will_not_be_called(shop):
    context = shop.build().create_execution_context()
    assert context.profiler is None
    context.profiler = trt.Profiler()
    shop.log.expect("profiler", "--dumpProfile", severity=trt.Logger.WARNING)


def test_samples_that_would_be_ignored_are_refused(device):
    shop = Workshop(model=model(lambda net: affine(net, rows=2)))
    context = shop.build().create_execution_context()
    x, y = cuda.to_device(ROWS), cuda.mem_alloc(96)
    assert context.set_binding_shape(0, (2, 4))
    expect_failure(shop.log, context.execute_v2([x, y]), y, "'x'", "batch of 6", "fixed")
    expect_failure(shop.log, context.execute(6, [x, y]), y, "batch_size is 6", "(2, 4)", "32 bytes")

    shop = Workshop(flags=0)
    shop.builder.max_batch_size = 5
    shop.network.mark_output(
        shop.network.add_softmax(shop.network.add_input("x", trt.float32, [4])).get_output(0)
    )
    context = shop.build().create_execution_context()
    expect_failure(shop.log, context.execute(6, [x, y]), y, "is 6", "max_batch_size is 5")
    expect_failure(shop.log, context.execute_v2([x, y]), y, "batch of 6", "would be ignored")
    assert context.execute(1, [x, y])


class Allocator(trt.IOutputAllocator):
    def __init__(self):
        self.memory, self.shapes = {}, {}

    def reallocate_output(self, tensor_name, memory, size, alignment):
        self.memory[tensor_name] = cuda.mem_alloc(size)
        return int(self.memory[tensor_name])

    def notify_shape(self, tensor_name, shape):
        self.shapes[tensor_name] = shape


def test_an_allocator_gets_outputs_whose_size_depends_on_data(device):
    def positives(net):
        x = net.input(4, name="x")
        return net.Compress(x, net.Greater(x, 0.0), name="kept"), net.Neg(x, name="negated")

    shop, allocator, stream = Workshop(model=model(positives)), Allocator(), cuda.Stream()
    context = shop.build().create_execution_context()
    assert all(context.set_output_allocator(name, allocator) for name in ("kept", "negated"))
    for values in np.float32([[1, -2, -3, -4], [0, 0, 0, 0], [1, 2, -3, 4]]):
        context.set_tensor_address("x", x := cuda.to_device(values))
        assert context.execute_async_v3(stream.handle), x
        for name, want in {"kept": values[values > 0], "negated": -values}.items():
            assert allocator.shapes[name] == want.shape == context.get_tensor_shape(name)
            assert (cuda.from_device_like(allocator.memory[name], want) == want).all()
    allocator.reallocate_output = lambda *request: None
    assert not context.execute_async_v3(stream.handle)
    shop.log.expect("'negated'", "16 bytes")


@pytest.mark.gpu
def test_pointers_and_streams_come_from_pytorch_and_cupy(device, shop):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    context = shop.build().create_execution_context()
    x, y = torch.from_numpy(ROWS).cuda(), cupy.zeros((6, 4), cupy.float32)
    assert context.set_input_shape("x", x.shape) and context.execute_v2([x.data_ptr(), y.data.ptr])
    assert (y.get() == 2 * ROWS + 1).all()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        assert context.execute_async_v2([y.data.ptr, x.data_ptr()], stream.ptr)
        stream.synchronize()
    stream, graph, z = torch.cuda.Stream(), torch.cuda.CUDAGraph(), torch.zeros_like(x)
    torch.cuda.synchronize()
    context.set_tensor_address("x", x.data_ptr())
    context.set_tensor_address("y", z.data_ptr())
    with torch.cuda.graph(graph, stream=stream):
        assert context.execute_async_v3(stream.cuda_stream), shop.log.lines
    graph.replay()
    assert (z.cpu().numpy() == 8 * ROWS + 7).all()
    assert not context.execute_v2([ROWS.ctypes.data, z.data_ptr()])
    shop.log.expect("input 'x'")
