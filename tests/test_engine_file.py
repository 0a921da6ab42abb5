"""The engine file, read and written here from docs/engine-file.md alone."""

import importlib
import struct

import numpy as np
import onnx
import pytest
from compare import assert_close
from conftest import ROOT
from nets import Net, reference

from tenon import FormatError, build, load

DIGITS = ROOT / "examples" / "digits"
DATA = ROOT / "tests" / "data"
MAGIC = b"\x89TNN\r\n\x1a\n"
NO_NVRTC = {"TENON_NVRTC": "/nonexistent/libnvrtc.so"}
# A section with one choice and one kernel, for an sm_87.
TUNING = (
    b"TUNE",
    0,
    b"\x0a\x050.1.0\x12\x05sm_87\x22\x04\x08\x01\x10\x02\x2a\x08\x08\x03\x12\x04code",
)


def xxh64(data, seed=0):
    # Imported here, so that the tests for a GPU do without it.
    return importlib.import_module("xxhash").xxh64_intdigest(data, seed)


def unpack(file):
    """Each section's tag, whether it is required, and its bytes."""
    rows = struct.iter_unpack("<4sIQQQ", file[32 : 32 + 32 * struct.unpack_from("<I", file, 12)[0]])
    return [
        (tag, required, file[offset : offset + size]) for tag, required, offset, size, _ in rows
    ]


def pack(sections, version=1):
    start, table, body = 32 + 32 * len(sections), b"", b""
    for tag, required, data in sections:
        body += bytes(-(start + len(body)) % 64)
        table += struct.pack("<4sIQQQ", tag, required, start + len(body), len(data), xxh64(data))
        body += data
    head = MAGIC + struct.pack("<IIQ", version, len(sections), start + len(body))
    return head + struct.pack("<Q", xxh64(table, xxh64(head))) + table + body


@pytest.fixture
def engine(tenon):
    return tenon.build(DIGITS / "digits.onnx", "--device=cpu")


def assert_reads_digits(tenon, file, *flags, tolerance=1e-2, **options):
    feeds = {"image": np.load(DIGITS / "samples.npy")}
    got = tenon.run(file, feeds, ["scores"], *flags, **options)
    assert list(got["scores"].argmax(1)) == list(range(10))
    assert_close(got, reference(DIGITS / "digits.onnx", feeds), tolerance)


def test_the_file_is_as_documented(tenon, engine):
    file = engine.read_bytes()
    sections = unpack(file)
    assert pack(sections) == file
    assert [(tag, required) for tag, required, _ in sections] == [
        (b"CONF", 1),
        (b"GRPH", 1),
        (b"WGHT", 1),
    ]
    assert int(tenon.inspect(engine, "--device=cpu")["source_hash"], 16) == xxh64(
        (DIGITS / "digits.onnx").read_bytes()
    )

    (tenon.scratch / "graph.onnx").write_bytes(sections[1][2])
    (tenon.scratch / "weights").write_bytes(sections[2][2])
    onnx.checker.check_model(tenon.scratch / "graph.onnx", full_check=True)
    feeds = {"image": np.load(DIGITS / "samples.npy")}
    assert_close(
        reference(tenon.scratch / "graph.onnx", feeds),
        reference(DIGITS / "digits.onnx", feeds),
        1e-5,
    )


@pytest.mark.parametrize("file", sorted(DATA.glob("format-?.engine")), ids=lambda path: path.name)
def test_a_file_of_each_format_version_opens_whole(tenon, device, file):
    described = tenon.inspect(file, "--device", device)
    assert (described["precision"], described["workspace"]) == ("fp16", 2**20)
    assert described["metadata"] == {"labels": "0123456789"}
    assert described["inputs"][0]["max_shape"] == [64, 1, 8, 8]
    assert [plan["input_shapes"] for plan in described["plans"]] == [
        [[1, 1, 8, 8]],
        [[10, 1, 8, 8]],
    ]
    assert_reads_digits(tenon, file, "--device", device)


def test_a_later_format_is_refused_with_both_versions(tenon, engine):
    engine.write_bytes(pack(unpack(engine.read_bytes()), version=7))
    message = tenon.refusal("inspect", engine)
    assert "format version 7" in message and "up to version 1" in message


def test_unknown_sections_are_skipped_unless_required(tenon, engine):
    sections = unpack(engine.read_bytes())
    engine.write_bytes(pack([*sections, (b"NEXT", 0, b"optional")]))
    assert_reads_digits(tenon, engine, "--device=cpu", tolerance=1e-5)
    engine.write_bytes(engine.read_bytes()[:-1] + b"!")
    assert "NEXT section" in tenon.refusal("inspect", engine)
    engine.write_bytes(pack([*sections, (b"NEXT", 1, b"required")]))
    assert "later release" in tenon.refusal("inspect", engine)


def test_a_graph_that_points_outside_the_weights_is_refused(tenon, engine):
    settings, graph, (tag, required, weights) = unpack(engine.read_bytes())
    engine.write_bytes(pack([settings, graph, (tag, required, weights[:-4])]))
    assert "do not fit" in tenon.refusal("inspect", engine)


def test_a_release_that_could_not_be_saved_again_is_refused(tenon, engine):
    (tag, required, settings), *others = unpack(engine.read_bytes())
    engine.write_bytes(pack([(tag, required, settings + b"\x0a\x01\x00"), *others]))
    assert "settings" in tenon.refusal("inspect", engine)


def test_damage_is_named(tenon, engine):
    file = engine.read_bytes()
    for content, fact in [
        (file[:1000], f"has 1000 bytes, but should have {len(file)}"),
        (file + b"\n", "bytes added"),
        (file.replace(b"\n", b"\r\n"), "text mode"),
        (file[:-1] + bytes([file[-1] ^ 1]), "WGHT section"),
    ]:
        engine.write_bytes(content)
        assert fact in tenon.refusal("inspect", engine)


def test_every_changed_bit_and_every_truncation_is_refused_in_every_kind_of_section(tmp_path):
    net, path = Net(), tmp_path / "small.engine"
    model = net.finish(net.Add(net.input(3), net.normal(3))).model()
    build(model, device="cpu", metadata={"a": "b"}, max_shapes={"x0": [3]}).save(path)
    file = pack([*unpack(path.read_bytes()), TUNING, (b"NEXT", 0, b"optional")])
    assert load(file, device="cpu").describe()["tunings"][0]["kernels"] == 1
    number = int.from_bytes(file, "little")
    changed = [(number ^ 1 << bit).to_bytes(len(file), "little") for bit in range(8 * len(file))]
    for damaged in changed + [file[:length] for length in range(len(file))]:
        with pytest.raises(FormatError):
            load(damaged, device="cpu")


def test_a_file_that_several_threads_read_is_whole(tmp_path):
    net = Net()
    table = net.normal(4_500_001)
    places = net.input(dtype=np.int64, values=np.arange(0, len(table), 1000))
    model = net.finish(net.Gather(table, places, name="y")).save(tmp_path / "model.onnx")
    build(model, device="cpu").save(path := tmp_path / "model.engine")
    np.testing.assert_array_equal(load(path, device="cpu").run(net.feeds)["y"], table[::1000])


def test_a_failed_save_leaves_the_earlier_file(tenon, engine):
    if tenon.is_windows:
        pytest.skip("Windows has no such limit")
    before = engine.read_bytes()
    tenon.wrapper = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *tenon.wrapper]
    assert "files of at most 4096" in tenon.refusal(
        "build", DIGITS / "digits.onnx", "-o", engine, "--device=cpu"
    )
    assert engine.read_bytes() == before
    assert list(tenon.scratch.iterdir()) == [engine]


def test_kernels_for_an_absent_gpu_are_stored(tenon, nvrtc):
    engine = tenon.build(DIGITS / "digits.onnx", "--device=cpu", "--target=sm_87")
    (tuning,) = tenon.inspect(engine, "--device=cpu")["tunings"]
    assert (tuning["target"], tuning["timed_on"]) == ("sm_87", None) and tuning["kernels"] > 5
    assert_reads_digits(tenon, engine, "--device=cpu", tolerance=1e-5)


def test_a_damaged_kernel_cache_is_only_a_miss(tenon, nvrtc):
    cache = {"TENON_CACHE_DIR": str(tenon.scratch / "cache")}
    flags = "--device=cpu", "--target=sm_87", "--outputs=image", "--shape=1x1x8x8"
    first = tenon.build(DIGITS / "digits.onnx", *flags, env=cache).read_bytes()
    entries = list((tenon.scratch / "cache").iterdir())
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9] + bytes(9))
    assert entries and tenon.build(DIGITS / "digits.onnx", *flags, env=cache).read_bytes() == first


def test_compiling_without_nvrtc_says_how_to_get_it(tenon):
    message = tenon.refusal(
        "inspect", DIGITS / "digits.onnx", "--target=sm_87", "--device=cpu", env=NO_NVRTC
    )
    assert "/nonexistent/libnvrtc.so" in message and "install the CUDA" in message


@pytest.mark.gpu
def test_an_engine_built_without_a_gpu_is_compiled_anew(tenon, device, engine):
    done = tenon("inspect", engine, "--device", device)
    assert done.stderr.count("\n") == 1 and "compiled anew" in done.stderr
    assert_reads_digits(tenon, engine, "--device", device)
    assert "no usable NVRTC" in tenon.refusal("inspect", engine, "--device", device, env=NO_NVRTC)
    done = tenon("inspect", engine, env=NO_NVRTC)
    assert "using the CPU, not cuda:0" in done.stderr and "device    cpu" in done.stdout


@pytest.mark.gpu
def test_a_gpus_engine_runs_on_the_cpu_and_its_kernels_can_be_ignored(tenon, device):
    engine = tenon.build(DIGITS / "digits.onnx", "--device", device, "--precision=fp16")
    assert_reads_digits(tenon, engine, "--device=cpu", tolerance=1e-5)
    assert (
        "compiled anew" in tenon("inspect", engine, "--device", device, "--ignore-kernels").stderr
    )
    target = tenon.inspect(engine, "--device=cpu")["tunings"][0]["target"]
    engine = tenon.build(DIGITS / "digits.onnx", "--device=cpu", "--target", target)
    assert_reads_digits(tenon, engine, "--device", device, env=NO_NVRTC)
