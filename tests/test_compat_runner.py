"""`python -m tenon.compat`, and what the real names mean with and without it."""

import subprocess
import sys
import textwrap

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def python(python_environment, tmp_path):
    def run(*words, **variables):
        environment = python_environment | variables
        command = [sys.executable, *words]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=200
        )

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))

    return write


@pytest.fixture
def output_of(python, write):
    """Of a script that must end well under the runner."""

    def run(text, **variables):
        write("script.py", text)
        done = python("-m", "tenon.compat", "script.py", **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), done.stderr.splitlines()

    return run


INTROSPECTION = """
    import atexit, pickle, sys
    class Own: pass
    atexit.register(lambda: print(len(pickle.dumps(Own()))))
    print(sys.argv, sys.path[0], __name__, __file__, __package__, sorted(globals()))
    def fail(): raise ValueError("late")
    fail()
"""


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["app/__main__.py", "-m", "--help"], INTROSPECTION),
        (["-m", "app", "a b"], INTROSPECTION),
        (["app"], INTROSPECTION),
        (["app/__main__.py"], "raise SystemExit(7)"),
        (["app/__main__.py"], "raise KeyboardInterrupt"),
        (["app/__main__.py"], "def broken(:"),
    ],
    ids=["script", "module", "folder", "exit", "interrupt", "syntax"],
)
def test_a_program_behaves_as_under_plain_python(python, write, words, text):
    write("app/__main__.py", text)
    plain, ours = python(*words), python("-m", "tenon.compat", *words)
    assert plain.returncode and ours.returncode == plain.returncode
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("words", [["-m"], ["absent.py"]])
def test_a_wrong_command_is_refused_without_a_traceback(python, words):
    done = python("-m", "tenon.compat", *words)
    assert done.returncode == 2 and words[0] in done.stderr and "Traceback" not in done.stderr


def test_a_real_module_is_hidden_only_on_request(python, write):
    write("pycuda/__init__.py", "VERSION = 'real'")
    write("pycuda/cumath.py")
    program = """
        import importlib.util, sys, tenon.compat
        from tenon.compat import pycuda as own
        import pycuda
        print(pycuda.VERSION, importlib.util.find_spec("pycuda.cumath") is not None)
        try:
            tenon.compat.install()
        except tenon.Error as error:
            print(error)
        del sys.modules["pycuda"]
        tenon.compat.install()
        import pycuda._driver, pycuda.driver as driver
        print(pycuda is own, driver.Error is pycuda._driver.Error is own.driver.Error)
        print(importlib.util.find_spec("pycuda.cumath"))
    """
    done = python("-c", textwrap.dedent(program))
    refusal = "the real pycuda is already imported; call install() before that"
    assert done.stdout.splitlines() == ["real True", refusal, "True True", "None"], done.stderr


def test_with_no_gpu_everything_runs_and_says_so_once(output_of):
    script = """
        import pycuda.autoinit, pycuda.autoprimaryctx
        from cuda import cuda, cudart
        from cuda.bindings import driver, runtime, nvrtc
        status, memory = runtime.cudaMalloc(8)
        print(isinstance(status, cudart.cudaError_t), isinstance(status, cuda.CUresult))
        print(cudart.cudaFree(memory)[0].value, pycuda.autoinit.device.name())
    """
    lines, (notice,) = output_of(script, **NO_GPU)
    assert lines == ["True False", "0 CPU"] and "running on the CPU" in notice


def test_a_spawned_worker_has_the_stand_ins(output_of):
    script = """
        import multiprocessing, pycuda.driver as cuda
        def work():
            print(cuda.from_device(cuda.to_device(b"\\7"), 1, "uint8"))
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=work).start()
    """
    assert output_of(script)[0] == ["[7]"]


def test_one_gpu_is_chosen_and_another_is_refused(output_of, stand_in):
    script = """
        import pycuda.autoinit, pycuda.driver as cuda
        gpu = pycuda.autoinit.device
        print(gpu == cuda.Device(1), gpu.count(), gpu.name(), gpu.compute_capability())
        try:
            cuda.Device(0).make_context()
        except cuda.LogicError as error:
            print(error)
    """
    (facts, refusal), noise = output_of(script, CUDA_DEVICE="1", **stand_in(gpus=2))
    assert facts == "True 2 Stand-in GPU (9, 0)" and "cuda:1 is already in use" in refusal
    assert not noise


def test_another_librarys_pointer_is_measured_by_the_driver(output_of, device, stand_in):
    script = """
        import ctypes, numpy, pycuda.autoinit, pycuda.driver as cuda
        real, context, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        real.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        real.cuCtxPushCurrent_v2(context)
        real.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(100))
        pinned, stream = cuda.pagelocked_empty(2, "uint8"), cuda.Stream()
        cuda.memcpy_htod(pointer.value + 98, b"ab")
        cuda.memcpy_dtoh_async(pinned, pointer.value + 98, stream)
        stream.synchronize()
        print(pinned.tobytes())
        try:
            cuda.memcpy_htod(pointer.value + 40, numpy.zeros(61, "uint8"))
        except cuda.LogicError as error:
            print(error)
    """
    (copied, refusal), noise = output_of(script, **({} if device == "cuda" else stand_in()))
    assert copied == "b'ab'" and "61 bytes" in refusal and "has 60" in refusal and not noise


# A release of cuda-python that has only the newer names. Every call but two answers "real".
REAL_RUNTIME = """
    import enum, os
    cudaError_t = enum.IntEnum("cudaError_t", {"cudaSuccess": 0, "cudaErrorInvalidValue": 1})
    def cudaGetDeviceCount(): return (0, 1) if "STAND_IN_GPUS" in os.environ else (35, None)
    def cudaGetDevice(): return 0, 0
    def __getattr__(name):
        if not name.startswith("cuda"): raise AttributeError(name)
        return lambda *arguments: "real"
"""


@pytest.mark.parametrize("has_gpu", [True, False])
def test_a_real_cuda_python_keeps_all_that_is_not_the_stand_ins(
    output_of, write, stand_in, has_gpu
):
    write("cuda/__init__.py")
    write("cuda/bindings/runtime.py", REAL_RUNTIME)
    script = """
        from cuda import cudart
        from cuda.bindings import runtime
        _, memory = cudart.cudaMalloc(4)
        print(cudart is runtime, cudart.cudaGraphLaunch(0, 0))
        print(cudart.cudaMemcpy(memory, bytes(5), 5, 1)[0] is runtime.cudaError_t(1))
        print(cudart.cudaFree(0) == "real", cudart.cudaDeviceSynchronize() == "real")
    """
    lines, log = output_of(script, **(stand_in(gpus=1) if has_gpu else NO_GPU))
    assert lines == ["True real", "True", f"{has_gpu} {has_gpu}"] and "has 4" in log[-1]


@pytest.mark.gpu
def test_the_runtime_shares_memory_and_streams_with_pytorch(output_of, device):
    pytest.importorskip("torch")
    script = """
        import numpy, torch
        from cuda.bindings import runtime
        Kind, stream = runtime.cudaMemcpyKind, torch.cuda.Stream()
        _, memory = runtime.cudaMalloc(16)
        with torch.cuda.stream(stream):
            tensor, host = torch.arange(4.0, device="cuda"), numpy.zeros(5, "float32")
        handle = stream.cuda_stream
        runtime.cudaMemcpyAsync(memory, tensor.data_ptr(), 16, Kind.cudaMemcpyDefault, handle)
        for count in (20, 16):
            print(runtime.cudaMemcpy(host, memory, count, Kind.cudaMemcpyDeviceToHost)[0].value)
        print(host.tolist())
    """
    lines, log = output_of(script)
    assert lines == ["1", "0", "[0.0, 1.0, 2.0, 3.0, 0.0]"] and "has 16" in log[-1]
