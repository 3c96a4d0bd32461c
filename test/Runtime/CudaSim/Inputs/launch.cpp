//===- launch.cpp - Launch one kernel on the simulated device -------------===//

#include "nn/Runtime/Context.h"
#include "nn/Runtime/Cuda/Abi.h"
#include "nn/Runtime/Cuda/Context.h"
#include "nn/Runtime/Cuda/Device.h"
#include "nn/Runtime/CudaSim/Abi.h"
#include "nn/Runtime/CudaSim/Context.h"
#include "nn/Runtime/CudaSim/Counters.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/TargetSelect.h"

#include <numeric>
#include <string>
#include <vector>

using namespace llvm;
using namespace mlir::nn;

static cl::opt<std::string> objectPath(cl::Positional, cl::desc("object"));
static cl::opt<std::string> kernelName(cl::Positional, cl::desc("kernel"));
static cl::list<std::string> arguments(
    cl::Positional,
    cl::desc("an integer | in:N (the floats 0 to N-1) | out:N (unwritten) | "
             "inout:N | again (the last argument) | host | "
             "temporary:N (one that starts at the last argument)"));
static cl::list<unsigned> grid("grid", cl::CommaSeparated);
static cl::list<unsigned> block("block", cl::CommaSeparated);
static cl::opt<sim::Mode>
    mode("mode", cl::values(clEnumValN(sim::Mode::Count, "count", ""),
                            clEnumValN(sim::Mode::Sample, "sample", "")));

static unsigned extent(const cl::list<unsigned> &size, unsigned axis) {
  return axis < size.size() ? size[axis] : 1;
}

static bool launch(cuda::Device &device, const void *image,
                   std::vector<uint64_t> &values) {
  const cuda::Driver &driver = device.getDriver();
  cuda::Device::Scope scope(device);
  std::vector<void *> parameters;
  for (uint64_t &value : values)
    parameters.push_back(&value);
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  auto check = [&](CUresult result) { return device.check(result, "launch"); };
  CUlaunchConfig config = {extent(grid, 0),
                           extent(grid, 1),
                           extent(grid, 2),
                           extent(block, 0),
                           extent(block, 1),
                           extent(block, 2),
                           0,
                           device.getStream(),
                           nullptr,
                           0};
  return check(driver.cuModuleLoadData(&module, image)) &&
         check(
             driver.cuModuleGetFunction(&kernel, module, kernelName.c_str())) &&
         check(driver.cuLaunchKernelEx(&config, kernel, parameters.data(),
                                       nullptr)) &&
         device.synchronize();
}

static bool run(NnContext *context, const void *image) {
  std::vector<uint64_t> values;
  std::vector<std::pair<void *, std::vector<float>>> outputs;
  for (StringRef argument : arguments) {
    auto [kind, count] = argument.split(':');
    if (kind == "again") {
      values.push_back(values.back());
    } else if (kind == "temporary") {
      cuda::Device::Scope scope(cuda::Device::of(context));
      nnRtSimMarkTemporary(context, reinterpret_cast<void *>(values.back()),
                           std::stoll(count.str()) * sizeof(float));
    } else if (kind == "host") {
      values.push_back(cuda::toAddress(&outputs));
    } else if (count.empty()) {
      values.push_back(std::stoll(kind.str(), nullptr, /*base=*/0));
    } else {
      std::vector<float> floats(std::stoll(count.str()));
      std::iota(floats.begin(), floats.end(), 0.0F);
      int64_t bytes = floats.size() * sizeof(float);
      void *data = nullptr;
      if (nnCudaAllocate(context, bytes, &data) ||
          (kind != "out" && nnCudaUpload(context, data, floats.data(), bytes)))
        return false;
      values.push_back(cuda::toAddress(data));
      if (kind != "in")
        outputs.emplace_back(data, floats);
    }
  }
  if (!launch(cuda::Device::of(context), image, values))
    return false;

  if (mode != sim::Mode::Check) {
    sim::Traffic total = sim::takeCounters().totalTraffic();
    outs() << "loaded " << total.bytesLoaded << " stored " << total.bytesStored
           << " requests " << total.requests << " sectors " << total.sectors
           << " used " << total.bytesUsed << '\n';
    return true;
  }
  for (auto &[data, floats] : outputs) {
    if (nnCudaDownload(context, floats.data(), data,
                       floats.size() * sizeof(float)))
      return false;
    outs() << '[';
    interleaveComma(floats, outs(), [](float x) { outs() << format("%g", x); });
    outs() << "]\n";
  }
  return true;
}

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv);
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  ExitOnError exitOnError;
  auto jit = exitOnError(orc::LLJITBuilder()
                             .setPlatformSetUp(orc::setUpInactivePlatform)
                             .create());
  exitOnError(jit->addObjectFile(
      exitOnError(errorOrToExpected(MemoryBuffer::getFile(objectPath)))));
  auto image = exitOnError(jit->lookup(NN_CUDA_IMAGE_SYMBOL));

  sim::setMode(mode);
  NnContext *context = nnContextCreate();
  bool succeeded = nnContextUseCudaSim(context) == NN_OK &&
                   run(context, image.toPtr<const void *>());
  if (!succeeded)
    errs() << nnContextGetError(context) << '\n';
  nnContextDestroy(context);
  return succeeded ? 0 : 1;
}
