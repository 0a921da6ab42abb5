"""The stand-ins for PyCUDA and for cuda-python's runtime, as ordinary modules."""

import ctypes
import gc
import threading

import ml_dtypes
import numpy as np
import pytest
import python_models as models

import tenon
from tenon.compat import _device, _memory
from tenon.compat.cuda import cudart
from tenon.compat.pycuda import driver as cuda
from tenon.compat.pycuda import gpuarray

pytestmark = pytest.mark.usefixtures("device")

Kind, Status = cudart.cudaMemcpyKind, cudart.cudaError_t
RAMP = np.arange(12, dtype=np.float32)


def ok(result):
    assert result[0] == Status.cudaSuccess
    return result[1] if len(result) > 1 else None


def refusal(call, *arguments):
    with pytest.raises(cuda.LogicError) as raised:
        call(*arguments)
    return str(raised.value)


@pytest.mark.parametrize("allocate", [np.empty, cuda.pagelocked_empty])
@pytest.mark.parametrize("has_stream", [False, True])
def test_data_goes_round_through_offsets(allocate, has_stream):
    stream = cuda.Stream() if has_stream else None
    source, result = allocate(12, np.float32), allocate((2, 2), np.float32)
    source[:] = RAMP
    first, second = cuda.mem_alloc(64), cuda.mem_alloc(np.int64(48))
    cuda.memcpy_htod_async(int(first) + 16, source, stream)
    cuda.memcpy_dtod_async(second, int(first) + 16, 48, stream)
    cuda.memcpy_dtoh_async(result, np.uintp(int(second) + 32), stream)
    if stream:
        stream.synchronize()
    assert result.tolist() == [[8, 9], [10, 11]]


def test_a_copy_that_does_not_fit_gives_both_sizes_and_writes_nothing():
    memory, large = cuda.to_device(RAMP), np.zeros((3, 12), np.float32)
    message = refusal(cuda.memcpy_dtoh, large, memory)
    facts = ["cuMemcpyDtoH failed: invalid argument", "144 bytes", "has 48", "3 times", "[3,12]"]
    assert all(fact in message for fact in facts) and not large.any()
    message = refusal(cuda.memcpy_htod, int(memory) + 4, large[0])
    assert all(fact in message for fact in ["48 bytes", "has 48", "offset 4"])
    assert "has 48" in refusal(cuda.memset_d32, memory, 0, 13)
    assert "has 8" in refusal(cuda.memcpy_dtod, cuda.mem_alloc(8), memory, 48)
    assert (cuda.from_device_like(memory, RAMP) == RAMP).all()


def test_host_memory_is_any_contiguous_buffer():
    memory, columns = cuda.to_device(RAMP.tobytes()), np.empty((3, 4), np.float32, order="F")
    cuda.memcpy_dtoh(cuda.register_host_memory(columns), memory)
    assert (columns.T.ravel() == RAMP).all()
    cuda.memcpy_dtoh(raw := bytearray(8), memory)
    assert raw == RAMP[:2].tobytes()
    with pytest.raises(ValueError, match="not contiguous"):
        cuda.memcpy_htod(memory, RAMP[::2])
    with pytest.raises(ValueError, match="read-only"):
        cuda.memcpy_dtoh(bytes(8), memory)
    with pytest.raises(TypeError, match="not list"):
        cuda.memcpy_htod(memory, [1.0])
    with pytest.raises(TypeError, match="not ndarray"):
        cuda.memcpy_htod(RAMP[:1], RAMP)


def test_freed_memory_and_the_hosts_are_not_device_memory():
    assert "not device memory" in refusal(cuda.memcpy_htod, RAMP.ctypes.data, RAMP)
    assert "NULL" in refusal(cuda.memcpy_htod, 0, RAMP)
    collected = int(cuda.mem_alloc(48))
    assert "freed" in refusal(cuda.memcpy_htod, collected, RAMP)
    memory = cuda.mem_alloc(48)
    memory.free()
    successor = cuda.to_device(RAMP)
    assert "freed" in refusal(cuda.memcpy_htod, memory, RAMP)
    assert "already been freed" in refusal(memory.free)
    del memory
    assert (cuda.from_device_like(successor, RAMP) == RAMP).all()


def test_impossible_sizes_raise_pycudas_own_classes():
    assert "dynamic axis" in refusal(cuda.mem_alloc, -2048)
    assert "dynamic axis" in refusal(cuda.pagelocked_empty, (-1, 3, -1), np.float32)
    with pytest.raises(cuda.MemoryError, match=f"out of memory.*{2**50} bytes") as raised:
        cuda.mem_alloc(2**50)
    assert isinstance(raised.value, cuda.Error) and not isinstance(raised.value, MemoryError)
    assert raised.exconly().startswith("pycuda._driver.MemoryError")


@pytest.mark.parametrize("dtype", [np.float16, np.bool_, ml_dtypes.bfloat16])
def test_a_pinned_array_is_ordinary_and_outlives_its_allocation(dtype):
    array = cuda.pagelocked_zeros((2, 3), dtype, order="F")
    assert type(array) is np.ndarray and array.dtype == dtype and array.flags.f_contiguous
    row = cuda.pagelocked_zeros_like(array)[1]
    gc.collect()
    assert not row.any()
    mapped = cuda.pagelocked_zeros(4, np.uint8, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
    cuda.memset_d8(mapped.base.get_device_pointer(), 9, 3)
    mapped.base.free()
    assert mapped.tolist() == [9, 9, 9, 0]


def test_events_time_and_order_streams():
    first, second, array = cuda.Stream(), cuda.Stream(), gpuarray.zeros(4, np.uint32)
    start = cuda.Event().record(first)
    cuda.memset_d32_async(array.gpudata, 7, 3, first)
    end = cuda.Event().record(first)
    second.wait_for_event(end)
    assert array.get_async(second).tolist() == [7, 7, 7, 0]
    cuda.Context.synchronize()
    assert end.synchronize().query() and first.is_done() and first.handle != second.handle
    assert end.time_since(start) == start.time_till(end) >= 0
    assert "not been recorded" in refusal(start.time_till, cuda.Event())


def test_each_thread_has_its_own_stack_of_contexts():
    gpu = cuda.Device(0)
    context, seen = gpu.make_context(), []
    thread = threading.Thread(target=lambda: seen.append(refusal(cuda.Context.pop)))
    thread.start()
    thread.join()
    assert "cannot pop" in seen[0] and cuda.Context.get_current() is context
    context.detach()
    assert cuda.Context.get_current() is not context and context.get_device() == gpu
    assert 0 < cuda.mem_get_info()[0] <= gpu.total_memory()
    assert "no device 99" in refusal(cuda.Device, 99)


def test_a_run_that_fails_on_the_device_is_raised_by_the_copy_or_by_its_wait():
    context = tenon.build(models.lookup(), device=_device.name()).context()
    index, rows, stream = cuda.mem_alloc(16), cuda.mem_alloc(16), cuda.Stream()
    host = cuda.pagelocked_zeros(4, np.float32)

    def infer(*indices):
        cuda.memcpy_htod(index, np.array(indices, np.int64))
        feeds, out = {"index": _memory.locate(index)}, {"rows": _memory.locate(rows)}
        try:
            context.enqueue(feeds, out=out, stream=stream.handle)
        except tenon.ArgumentError:
            assert not _device.is_gpu()
        cuda.memcpy_dtoh_async(host, rows, stream)
        stream.synchronize()

    assert "should have written this buffer failed" in refusal(infer, 0, 7)
    if _device.is_gpu():
        with pytest.raises(tenon.ArgumentError):
            context.wait()
    cuda.memcpy_htod(rows, host)
    infer(2, 0)
    assert host.tolist() == [4, 5, 0, 1]


def test_the_mark_of_a_refused_run_spares_inputs_and_ends_with_a_write():
    shared, output = cuda.to_device(RAMP), cuda.to_device(RAMP)
    _memory.mark_failed([int(shared) + 16, output, None], [shared], ValueError("too short"))
    assert "too short" in refusal(cuda.from_device_like, output, RAMP)
    cuda.memcpy_dtod(output, shared, RAMP.nbytes)
    assert (cuda.from_device_like(output, RAMP) == RAMP).all()


def test_the_runtime_takes_arrays_buffers_and_addresses():
    stream, pinned = ok(cudart.cudaStreamCreate()), ok(cudart.cudaMallocHost(48))
    memory = ok(cudart.cudaMallocAsync(48, stream))
    view = np.ctypeslib.as_array(ctypes.cast(pinned, ctypes.POINTER(ctypes.c_float)), (12,))
    for source in (RAMP, RAMP.data, RAMP.ctypes.data, ctypes.c_void_p(RAMP.ctypes.data)):
        ok(cudart.cudaMemsetAsync(memory, -1, 48, stream))
        ok(cudart.cudaMemcpyAsync(memory, source, 48, Kind.cudaMemcpyHostToDevice, stream))
        ok(cudart.cudaMemcpyAsync(pinned, memory, 48, Kind.cudaMemcpyDefault, stream))
        assert cudart.cudaStreamSynchronize(stream) == (Status.cudaSuccess,)
        assert (view == RAMP).all()
        view[:] = 0
    start, end = ok(cudart.cudaEventCreate()), ok(cudart.cudaEventCreate())
    ok(cudart.cudaEventRecord(start, stream))
    ok(cudart.cudaEventRecord(end, stream))
    assert ok(cudart.cudaEventElapsedTime(start, end)) >= 0
    for release, handle in [
        (cudart.cudaFree, memory),
        (cudart.cudaFreeHost, pinned),
        (cudart.cudaStreamDestroy, stream),
        (cudart.cudaEventDestroy, end),
    ]:
        ok(release(handle))
        assert release(handle)[0].value
    ok(cudart.cudaFree(0))


def test_the_runtime_returns_a_status_and_logs_the_facts_once(caplog):
    memory, pinned = ok(cudart.cudaMalloc(40)), ok(cudart.cudaMallocHost(8))
    caplog.clear()
    for _ in range(3):
        (status,) = cudart.cudaMemcpy(memory, RAMP, 48, Kind.cudaMemcpyHostToDevice)
    assert status == Status.cudaErrorInvalidValue == cudart.cudaGetLastError()[0]
    assert len(caplog.messages) == 1 and "48 bytes" in caplog.text and "has 40" in caplog.text
    assert cudart.cudaGetErrorName(status) == (Status.cudaSuccess, b"cudaErrorInvalidValue")
    for to, count, kind, fact in [
        (np.empty(2, np.float32), 40, Kind.cudaMemcpyDeviceToHost, b"has 8"),
        (pinned + 4, 40, Kind.cudaMemcpyDeviceToHost, b"has 4"),
        (np.empty(10, np.float32), 40, Kind.cudaMemcpyHostToDevice, b"is a host array"),
        (memory + 20, 8, Kind.cudaMemcpyDeviceToHost, b"is device memory"),
    ]:
        (status,) = cudart.cudaMemcpy(to, memory, count, kind)
        assert fact in ok(cudart.cudaGetErrorString(status))
    assert cudart.cudaMalloc(2**50) == (Status.cudaErrorMemoryAllocation, None)
    assert cudart.cudaSetDevice(99) == (Status.cudaErrorInvalidDevice,)
