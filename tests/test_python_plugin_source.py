"""Plugins from Python: CUDA source."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from nets import Net
from numpy.testing import assert_allclose, assert_array_equal
from python_plugins import X, mine, run, run_script

import tenon

SCALE = """
template <typename T>
__device__ void compute(int64_t i, tn_tensor<const T> x, tn_tensor<const float> absent,
                        tn_tensor<const T> weight, tn_tensor<T> y) {
  const int64_t shifts[] = ATTRIBUTE_shifts;
  const char text[] = ATTRIBUTE_odd____name;
  y[i] = (float)x[i] * (float)weight[i] * ATTRIBUTE_scale + shifts[i % x.dims[1]] + sizeof text
         + (absent.data != nullptr);
}
"""
TEXT = '"\n#error \\'


def scaled(dtype):
    x = X.astype(dtype)
    attributes = {"scale": 0.5, "shifts": [-1, 0, 1], "odd\n#/ name": TEXT}
    return mine("", 2 * x, x=x, **attributes), x


def test_only_cuda_is_refused_on_the_cpu(register):
    register(cuda_source=SCALE)
    with pytest.raises(tenon.UnsupportedError, match=r"node 'y' \(Mine\).*only CUDA code"):
        tenon.build(scaled(np.float32)[0], device="cpu")


def test_only_cuda_serves_a_dynamic_batch_on_a_gpu(python_environment, stand_in, tmp_path):
    """The stand-in's kernels do nothing, so the build gets as far as to notice that."""
    onnx.save(mine(dynamic={0: "n"}), tmp_path / "m.onnx")
    script = """
import tenon
tenon.register_plugin("Mine", domain="test", cuda_source="")
tenon.build("m.onnx", device="cuda")
"""
    _, _, errors = run_script(script, tmp_path, python_environment | stand_in())
    assert "leaves 3 of the 3 elements of output 0 (float32 [1,3]) unwritten" in errors


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int16])
def test_source_gets_its_types_and_attributes(register, device, nvrtc, dtype):
    def cpu(x, absent, weight, *, scale, shifts, **odd):
        return (x.astype("f") * weight.astype("f") * scale + shifts + len(TEXT) + 1).astype(x.dtype)

    register(cpu=cpu, cuda_source=SCALE)
    model, x = scaled(dtype)
    got = run(model, device, x, target="sm_90")
    assert_array_equal(got.astype("f"), X * X + [-1, 0, 1] + len(TEXT) + 1)


@pytest.mark.parametrize(
    ("source", "fact"),
    [
        ("\n\nnonsense", r"cuda_source\(3\)"),
        (
            "__device__ void compute(int64_t, tn_tensor<const double>, tn_tensor<double>) {}",
            "float",
        ),
    ],
)
def test_source_that_does_not_fit_is_refused(register, nvrtc, source, fact):
    register(cpu=abs, cuda_source=source)
    with pytest.raises(tenon.PluginError, match=rf"(?s)node 'y' \(Mine\).*CUDA source.*{fact}"):
        tenon.build(mine(), device="cpu", target="sm_90")


@pytest.mark.gpu
def test_a_block_of_threads_can_share_a_row(register, device):
    source = """
    __device__ void compute(int64_t i, tn_tensor<const float> x, tn_tensor<float> y) {
      __shared__ float parts[256];
      int64_t row = i / 256, lane = i % 256;
      parts[lane] = 0;
      for (int64_t j = lane; j < x.dims[1]; j += 256) parts[lane] += x[row * x.dims[1] + j];
      __syncthreads();
      if (!lane) for (int j = 1; j < 256; j++) parts[0] += parts[j];
      if (!lane) y[row] = parts[0];
      __syncthreads();
    }"""
    register(
        shapes=lambda x: x.shape[:1], cuda_source=source, cuda_threads=lambda x: 256 * x.shape[0]
    )
    x = np.arange(5000, dtype=np.float32).reshape(5, 1000)
    assert_array_equal(run(mine(dynamic={0: "n", 1: "m"}), device, x), x.sum(1))


@pytest.mark.gpu
def test_a_slow_kernel_between_convolutions_is_queued_captured_and_awaited(register, device):
    torch = pytest.importorskip("torch")
    source = """
    __device__ void compute(int64_t i, tn_tensor<const float> x, tn_tensor<float> y) {
      float value = x[i];
      for (long long end = clock64() + 200000; clock64() < end;) {}
      y[i] = fmaxf(value, 0);
    }"""
    net = Net()
    x = net.input(1, 16, 8, 8, name="x")
    for _ in range(3):
        x = net.Relu(net.conv(x, 16, 16, (3, 3), pads=[1] * 4))
    model = net.finish(net.Neg(x, name="y")).model()
    plain = tenon.build(model, device="cpu")
    register("Relu", domain="", cuda_source=source)
    context = tenon.build(model, device=device, precision="fp16").context()
    x, y = torch.zeros(2, 1, 16, 8, 8, device="cuda")
    context.run({"x": x}, out={"y": y})
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        context.enqueue({"x": x}, out={"y": y}, stream=torch.cuda.current_stream())
    for turn in range(6):
        x.copy_(torch.randn(x.shape))
        if turn % 2:
            graph.replay()
        else:
            context.enqueue({"x": x}, out={"y": y}, stream=torch.cuda.current_stream())
        assert_allclose(y.cpu().numpy(), plain.run({"x": x.cpu().numpy()})["y"], atol=0.02)
