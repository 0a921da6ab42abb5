// Classifies digits as a hurried user would: the buffers are sized by the number of images,
// whatever the engine's batch, and no result is checked.
//
//   fixed_batch ENGINE PIXELS IMAGES GPU
#include <NvInfer.h>
#include <cuda_runtime_api.h>

#include <fstream>
#include <iterator>
#include <vector>

#include "logger.h"

using namespace nvinfer1;

static std::vector<char> readFile(const char *path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  const std::vector<char> plan = readFile(argv[1]), pixels = readFile(argv[2]);
  const size_t images = std::stoul(argv[3]);
  cudaSetDevice(std::stoi(argv[4]));
  sample::gLogger.setReportableSeverity(ILogger::Severity::kVERBOSE);

  IRuntime *runtime = createInferRuntime(sample::gLogger.getTRTLogger());
  ICudaEngine *engine = runtime->deserializeCudaEngine(plan.data(), plan.size(), nullptr);
  if (!engine) {
    sample::gLogError << "no engine in " << argv[1] << std::endl;
    runtime->destroy();
    return 1;
  }
  IExecutionContext *context = engine->createExecutionContext();

  const int input = engine->getBindingIndex("image"), output = engine->getBindingIndex("scores");
  const size_t inputBytes = images * 64 * sizeof(float), outputBytes = images * 10 * sizeof(float);
  std::vector<float> scores(images * 10);
  void *buffers[2];
  cudaStream_t stream;
  cudaMalloc(&buffers[input], inputBytes);
  cudaMalloc(&buffers[output], outputBytes);
  cudaStreamCreate(&stream);
  cudaMemcpyAsync(buffers[input], pixels.data(), inputBytes, cudaMemcpyHostToDevice, stream);
  context->enqueueV2(buffers, stream, nullptr);
  cudaMemcpyAsync(scores.data(), buffers[output], outputBytes, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  for (const float score : scores) std::cout << "score " << score << '\n';

  cudaStreamDestroy(stream);
  cudaFree(buffers[input]);
  cudaFree(buffers[output]);
  runtime->destroy();
  engine->destroy();
  context->destroy();
}
