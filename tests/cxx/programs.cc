// Programs in the style of each generation of TensorRT, and their mistakes. Run as
// `programs CASE...` in a folder with:
//
//   line.onnx     x [N,2] -> twice = 2x -> y = twice + 1
//   nonzero.onnx  x [1,4] -> where [2,?]
//   relu.engine   x0 [2] -> relu1, with an implicit batch of up to 3
#include "logger.h"
#include "support.h"

using namespace nvinfer1;
using Floats = std::vector<float>;
using Context = std::unique_ptr<IExecutionContext>;

extern long allocationsLeft;  // In allocator.cc.

namespace {

struct Destroyer {
  template <typename T>
  void operator()(T *object) const {
    object->destroy();
  }
};

void writeEngine(const ICudaEngine &engine, const char *path) {
  const std::unique_ptr<IHostMemory, Destroyer> plan(engine.serialize());
  std::ofstream(path, std::ios::binary)
      .write(static_cast<const char *>(plan->data()), static_cast<std::streamsize>(plan->size()));
}

std::unique_ptr<ICudaEngine> readEngine(ILogger &logger, const char *path) {
  const std::string plan = readFile(path);
  const std::unique_ptr<IRuntime> runtime(createInferRuntime(logger));
  return std::unique_ptr<ICudaEngine>(runtime->deserializeCudaEngine(plan.data(), plan.size()));
}

void writesProfiles(Recorder &logger) {
  Workshop shop(logger, "line.onnx");
  EXPECT(shop.addProfile(1, 2, 3) == 0 && shop.addProfile(4, 5, 8) == 1);
  shop.config->setMaxWorkspaceSize(1 << 20);
  writeEngine(*shop.build(), "profiles.engine");
}

void runsByBinding(Recorder &logger) {
  std::unique_ptr<ICudaEngine, Destroyer> engine(readEngine(logger, "profiles.engine").release());
  EXPECT(engine->getNbBindings() == 4 && engine->getNbIOTensors() == 2);
  EXPECT(engine->getBindingIndex("y [profile 1]") == 3 && engine->bindingIsInput(2));
  EXPECT(engine->getBindingDimensions(1) == Dims2(-1, 2));
  EXPECT(engine->getProfileDimensions(0, 0, OptProfileSelector::kMAX) == Dims2(3, 2));
  EXPECT(engine->getProfileShape("x", 1, OptProfileSelector::kOPT) == Dims2(5, 2));
  const std::shared_ptr<IExecutionContext> context(engine->createExecutionContext(), Destroyer());
  engine.reset();
  EXPECT(context->getEngine().getBindingDataType(0) == DataType::kFLOAT);

  DeviceMemory x(64), y(64);
  x.write(Floats{0, 1, 2, 3, 4, 5, 6, 7});
  void *first[] = {x.data, y.data}, *second[] = {nullptr, nullptr, x.data, y.data};
  EXPECT(!context->allInputDimensionsSpecified() && context->setBindingDimensions(0, Dims2(1, 2)));
  EXPECT(context->executeV2(first) && y.holds(Floats{1, 3}));
  EXPECT(context->setOptimizationProfile(1) && context->setBindingDimensions(2, Dims{2, {4, 2}}));
  EXPECT(context->getBindingDimensions(3) == Dims2(4, 2));
  EXPECT(context->enqueueV2(second, nullptr, nullptr));
  EXPECT(y.holds(Floats{1, 3, 5, 7, 9, 11, 13, 15}) && !logger.said("would be ignored"));
}

void runsByName(Recorder &logger) {
  EXPECT(initLibNvInferPlugins(&logger, ""));
  Workshop shop(logger, "line.onnx");
  shop.addProfile(1, 2, 4);
  shop.config->setFlag(BuilderFlag::kINT8);
  const std::unique_ptr<IHostMemory> plan(
      shop.builder->buildSerializedNetwork(*shop.network, *shop.config));
  EXPECT(logger.said("built in float16"));
  const std::unique_ptr<IRuntime> runtime(createInferRuntime(logger));
  const std::unique_ptr<ICudaEngine> engine(
      runtime->deserializeCudaEngine(plan->data(), plan->size()));
  EXPECT(engine->getTensorIOMode(engine->getIOTensorName(1)) == TensorIOMode::kOUTPUT);

  const Context context(engine->createExecutionContext());
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  DeviceMemory x(16), y(16);
  const char *lacking = nullptr;
  EXPECT(context->setInputTensorAddress("x", x.data) && context->setTensorAddress("y", y.data));
  EXPECT(context->inferShapes(1, &lacking) == 1 && lacking == std::string("x"));
  EXPECT(context->setInputShape("x", Dims2(2, 2)) && context->getTensorShape("y") == Dims2(2, 2));
  x.write(Floats{1, 2, 3, 4}, stream);
  EXPECT(context->enqueueV3(stream) && y.holds(Floats{3, 5, 7, 9}, stream));
  logger.others.clear();
  x.write(Floats{4, 3, 2, 1}, stream);
  EXPECT(context->enqueueV3(stream) && y.holds(Floats{9, 7, 5, 3}, stream));
  EXPECT(logger.others.empty());
  cudaStreamDestroy(stream);
}

void runsOneShapeWithoutSettingIt(Recorder &logger) {
  Workshop shop(logger, "line.onnx");
  shop.addProfile(2, 2, 2);
  const auto engine = shop.build();
  EXPECT(engine->getTensorShape("x") == Dims2(2, 2) && engine->getTensorShape("y") == Dims2(2, 2));
  DeviceMemory x(16), y(16);
  x.write(Floats{1, 2, 3, 4});
  void *bindings[] = {x.data, y.data};
  const Context context(engine->createExecutionContext());
  EXPECT(context->execute(1, bindings) && y.holds(Floats{3, 5, 7, 9}));
  EXPECT(!context->execute(3, bindings) && logger.tookError("[3,2]"));
  EXPECT(shop.network->getInput(0)->getDimensions() == Dims2(-1, 2));
}

void runsAnImplicitBatch(Recorder &logger) {
  const auto engine = readEngine(logger, "relu.engine");
  EXPECT(engine->hasImplicitBatchDimension() && engine->getMaxBatchSize() == 3);
  EXPECT(engine->getBindingDimensions(1) == Dims{1, {2}});
  DeviceMemory x(24), y(24);
  x.write(Floats{1, -2, -3, 4, 5, 6});
  void *bindings[] = {x.data, y.data};
  const Context context(engine->createExecutionContext());
  EXPECT(context->enqueue(2, bindings, nullptr, nullptr) && y.holds(Floats{1, 0, 0, 4}));
  EXPECT(!context->execute(4, bindings) && logger.tookError("1 to 3"));
}

void changesTheNetwork(Recorder &logger) {
  Workshop shop(logger, "line.onnx");
  INetworkDefinition &network = *shop.network;
  EXPECT(network.getNbLayers() == 2 && network.getInput(0)->getDimensions() == Dims2(-1, 2));
  network.getInput(0)->setName("bytes");
  network.getInput(0)->setDimensions(Dims2(1, 2));
  network.getInput(0)->setType(DataType::kUINT8);
  network.unmarkOutput(*network.getOutput(0));
  network.markOutput(*network.getLayer(0)->getOutput(0));
  network.getOutput(0)->setType(DataType::kINT32);
  const std::unique_ptr<ICudaEngine> engine(shop.builder->buildCudaEngine(network));
  const Context context(engine->createExecutionContext());
  DeviceMemory x(2), y(8);
  x.write(std::vector<uint8_t>{7, 200});
  EXPECT(context->setTensorAddress("bytes", x.data) && context->setTensorAddress("twice", y.data));
  EXPECT(context->enqueueV3(nullptr) && y.holds(std::vector<int32_t>{14, 400}));

  network.getOutput(0)->setName("bytes");
  EXPECT(logger.tookError("'bytes'") && !shop.build() && logger.tookError("earlier change"));
}

struct Allocator : IOutputAllocator {
  void *reallocateOutput(const char *, void *, uint64_t size, uint64_t) override {
    memory.reset(new DeviceMemory(size));
    return memory->data;
  }
  void notifyShape(const char *, const Dims &dims) noexcept override { shape = dims; }

  std::unique_ptr<DeviceMemory> memory;
  Dims shape = {};
};

void allocatesOutputs(Recorder &logger) {
  const Context context(Workshop(logger, "nonzero.onnx").build()->createExecutionContext());
  Allocator allocator;
  DeviceMemory x(16);
  EXPECT(context->setTensorAddress("x", x.data) &&
         context->setOutputAllocator("where", &allocator));
  x.write(Floats{0, 5, 0, 0});
  EXPECT(context->enqueueV3(nullptr) && allocator.shape == Dims2(2, 1));
  x.write(Floats{1, 0, 1, 1});
  EXPECT(context->enqueueV3(nullptr) && allocator.shape == Dims2(2, 3));
  EXPECT(allocator.memory->holds(std::vector<int64_t>{0, 0, 0, 0, 2, 3}));
}

void refusesBuilds(Recorder &logger) {
  Workshop empty(logger, "/dev/null");
  EXPECT(!empty.isParsed && logger.errors.size() == 1 && empty.parser->getNbErrors() == 1);
  EXPECT(logger.tookError(empty.parser->getError(0)->desc()));
  EXPECT(!empty.parser->parseFromFile("absent.onnx", 0) && logger.tookError("absent.onnx"));
  EXPECT(!empty.network->getInput(0) && logger.tookError("no input 0"));
  EXPECT(!empty.build() && logger.tookError("no model"));
  EXPECT(empty.parser->parseFromFile("line.onnx", 0));
  empty.addProfile(4, 2, 8);
  EXPECT(!empty.build() && logger.tookError("the profile for 'x'"));
}

void refusesRuns(Recorder &logger) {
  Workshop shop(logger, "line.onnx");
  shop.addProfile(1, 2, 4);
  const auto engine = shop.build();
  const Context context(engine->createExecutionContext());
  DeviceMemory x(8), y(8);
  void *bindings[] = {x.data, y.data}, *half[] = {x.data, nullptr};
  EXPECT(engine->getBindingIndex("z") == -1 && logger.tookError("the engine has 'x', 'y'"));
  EXPECT(!engine->getBindingName(2) && logger.tookError("no tensor 2"));
  EXPECT(engine->getTensorShape(nullptr).nbDims == -1 && logger.tookError("no tensor"));
  EXPECT(!context->setOptimizationProfile(1) && logger.tookError("no profile 1"));
  EXPECT(!context->executeV2(bindings) && logger.tookError("its shape is not set"));
  EXPECT(!context->setInputShape("x", Dims2(5, 2)) && logger.tookError("1 to 4"));
  EXPECT(!context->setInputShape("x", Dims{9, {}}) && logger.tookError("'x'"));
  EXPECT(!context->setInputShape("y", Dims2(1, 2)) && logger.tookError("no input 'y'"));
  EXPECT(context->setInputShape("x", Dims2(1, 2)));
  EXPECT(!context->executeV2(nullptr) && logger.tookError("null"));
  EXPECT(!context->executeV2(half) && logger.tookError("output 'y' is null"));
  x.write(Floats{1, 2});
  EXPECT(context->executeV2(bindings) && y.holds(Floats{3, 5}));
}

void outlivesItsLoggers(Recorder & /*logger*/) {
  struct Thrower : Recorder {
    void log(Severity, const char *) override { throw 1; }
  };
  Context context;
  {
    Thrower local;
    context.reset(Workshop(local, "line.onnx").build()->createExecutionContext());
  }
  EXPECT(!context->setInputShape("z", Dims2(1, 2)) && context->setInputShape("x", Dims2(1, 2)));
}

// Null if the call was refused.
template <typename T>
std::unique_ptr<T> own(T *object) {
  return std::unique_ptr<T>(object);
}

bool buildsAndRuns(ILogger &logger, void *const *bindings) {
  const auto builder = own(createInferBuilder(logger));
  const auto network = own(builder ? builder->createNetworkV2(0) : nullptr);
  const auto config = own(network ? builder->createBuilderConfig() : nullptr);
  const auto parser = own(config ? nvonnxparser::createParser(*network, logger) : nullptr);
  IOptimizationProfile *profile = parser ? builder->createOptimizationProfile() : nullptr;
  if (!profile || !parser->parseFromFile("line.onnx", 0)) return false;
  for (const auto which :
       {OptProfileSelector::kMIN, OptProfileSelector::kOPT, OptProfileSelector::kMAX})
    if (!profile->setDimensions("x", which, Dims2(1, 2))) return false;
  if (config->addOptimizationProfile(profile) < 0) return false;
  const auto engine = own(builder->buildEngineWithConfig(*network, *config));
  const auto context = own(engine ? engine->createExecutionContext() : nullptr);
  return context && own(engine->serialize()) && context->executeV2(bindings);
}

void survivesEachFailedAllocation(Recorder & /*logger*/) {
  struct Counter : ILogger {
    int errors = 0;
    void log(Severity severity, const char *) override { errors += severity == Severity::kERROR; }
  } counter;
  const DeviceMemory x(8), y(8);
  void *bindings[] = {x.data, y.data};
  EXPECT(buildsAndRuns(counter, bindings));
  long turn = 0;
  for (; allocationsLeft < 0; turn++) {
    counter.errors = 0;
    allocationsLeft = turn;
    EXPECT(buildsAndRuns(counter, bindings) ? counter.errors == 0 : counter.errors == 1);
  }
  allocationsLeft = -1;
  EXPECT(turn > 20);
}

}  // namespace

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
  const std::map<std::string, void (*)(Recorder &)> cases = {CASE(writesProfiles),
                                                             CASE(runsByBinding),
                                                             CASE(runsByName),
                                                             CASE(runsOneShapeWithoutSettingIt),
                                                             CASE(runsAnImplicitBatch),
                                                             CASE(changesTheNetwork),
                                                             CASE(allocatesOutputs),
                                                             CASE(refusesBuilds),
                                                             CASE(refusesRuns),
                                                             CASE(outlivesItsLoggers),
                                                             CASE(survivesEachFailedAllocation)};
  const auto test = sample::gLogger.defineTest("programs", argc, argv);
  cudaSetDevice(0);
  Recorder logger;
  for (int i = 1; i < argc; i++) {
    void (*const run)(Recorder &) = cases.at(argv[i]);
    run(logger);
  }
  return logger.errors.empty() ? sample::gLogger.reportPass(test)
                               : sample::gLogger.reportFail(test);
}
