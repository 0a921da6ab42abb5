// What the cases in programs.cc share.
#pragma once

#include <NvInferPlugin.h>
#include <NvOnnxParser.h>
#include <cuda_runtime_api.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

inline void expect(bool holds, const char *condition, int line) {
  if (holds) return;
  std::cerr << "line " << line << ": expected " << condition << '\n';
  std::_Exit(3);
}

#define EXPECT(...) expect(bool(__VA_ARGS__), #__VA_ARGS__, __LINE__)

// As before version 8, without noexcept.
class Recorder : public nvinfer1::ILogger {
 public:
  std::vector<std::string> errors, others;

  void log(Severity severity, const char *msg) override {
    (severity == Severity::kERROR ? errors : others).emplace_back(msg);
    if (severity == Severity::kERROR) std::cerr << msg << '\n';
  }

  // Whether there was one error since the last call, and it has this in it.
  bool tookError(const char *fact) {
    const bool isSo = errors.size() == 1 && errors[0].find(fact) != std::string::npos;
    errors.clear();
    return isSo;
  }

  bool said(const char *fact) const {
    return std::any_of(others.begin(), others.end(), [&](const std::string &line) {
      return line.find(fact) != std::string::npos;
    });
  }
};

class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes) { EXPECT(cudaMalloc(&data, bytes) == 0); }
  ~DeviceMemory() { cudaFree(data); }
  DeviceMemory(const DeviceMemory &) = delete;
  DeviceMemory &operator=(const DeviceMemory &) = delete;

  template <typename T>
  void write(const std::vector<T> &values, cudaStream_t stream = nullptr) {
    cudaMemcpyAsync(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, stream);
  }

  template <typename T>
  bool holds(const std::vector<T> &expected, cudaStream_t stream = nullptr) const {
    std::vector<T> values(expected.size());
    cudaMemcpyAsync(values.data(), data, values.size() * sizeof(T), cudaMemcpyDeviceToHost, stream);
    return cudaStreamSynchronize(stream) == 0 && values == expected;
  }

  void *data = nullptr;
};

inline bool operator==(const nvinfer1::Dims &a, const nvinfer1::Dims &b) {
  return a.nbDims == b.nbDims && std::equal(a.d, a.d + a.nbDims, b.d);
}

inline std::string readFile(const char *path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

// A parsed model and all that builds it. Its members end parents first.
struct Workshop {
  Workshop(Recorder &logger, const char *model) {
    builder.reset(nvinfer1::createInferBuilder(logger));
    network.reset(builder->createNetworkV2(0));
    config.reset(builder->createBuilderConfig());
    parser.reset(nvonnxparser::createParser(*network, logger));
    const std::string bytes = readFile(model);
    isParsed = parser->parse(bytes.data(), bytes.size());
  }

  // For the input "x", whose rows have two elements.
  int addProfile(int least, int tuned, int most) {
    using nvinfer1::OptProfileSelector;
    nvinfer1::IOptimizationProfile *profile = builder->createOptimizationProfile();
    profile->setDimensions("x", OptProfileSelector::kMIN, nvinfer1::Dims2(least, 2));
    profile->setDimensions("x", OptProfileSelector::kOPT, nvinfer1::Dims2(tuned, 2));
    profile->setDimensions("x", OptProfileSelector::kMAX, nvinfer1::Dims2(most, 2));
    return config->addOptimizationProfile(profile);
  }

  std::unique_ptr<nvinfer1::ICudaEngine> build() {
    return std::unique_ptr<nvinfer1::ICudaEngine>(
        builder->buildEngineWithConfig(*network, *config));
  }

  std::unique_ptr<nvonnxparser::IParser> parser;
  std::unique_ptr<nvinfer1::IBuilderConfig> config;
  std::unique_ptr<nvinfer1::INetworkDefinition> network;
  std::unique_ptr<nvinfer1::IBuilder> builder;
  bool isParsed;
};
