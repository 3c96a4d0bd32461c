//===- Work.cpp - Queue kernels and copies --------------------------------===//

#include "nn/Runtime/Cuda/Abi.h"

#include "ContextState.h"
#include "nn/Runtime/Cuda/Device.h"

#include <bit>
#include <cstring>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

namespace {
struct Kernel {
  CUfunction handle = nullptr;
  /// Whether it waits by itself for the work before it, so that it may start
  /// while that ends. All that are compiled for sm_90 or later do.
  bool startsEarly = false;
};

/// The parts of a program that are on the device, by their address in the host.
class Program {
public:
  explicit Program(Device &device)
      : device(device), driver(device.getDriver()) {}
  ~Program() {
    for (auto &[image, module] : modules)
      if (module.handle)
        device.check(driver.cuModuleUnload(module.handle), "unload kernels");
  }

  const Kernel *getKernel(const void *image, const char *name) {
    Module &module = modules[image];
    if (!module.handle &&
        !device.check(driver.cuModuleLoadData(&module.handle, image),
                      "load the program's kernels"))
      return nullptr;
    Kernel &kernel = module.kernels[name];
    if (kernel.handle)
      return &kernel;
    std::string action = std::string("find the kernel ") + name;
    int chip = 0;
    if (!device.check(
            driver.cuModuleGetFunction(&kernel.handle, module.handle, name),
            action) ||
        !device.check(driver.cuFuncGetAttribute(
                          &chip, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel.handle),
                      action))
      return nullptr;
    kernel.startsEarly = chip >= NN_CUDA_EARLY_START_CHIP;
    return &kernel;
  }

  void *getConstant(const void *constant, int64_t bytes) {
    Buffer &copy = constants[constant];
    // An empty constant may share its address with the next.
    if (!copy || copy.size() < bytes) {
      copy = device.allocate(bytes);
      if (copy && !device.upload(copy.data(), constant, bytes))
        copy = {};
    }
    return copy.data();
  }

private:
  struct Module {
    CUmodule handle = nullptr;
    std::unordered_map<const char *, Kernel> kernels;
  };

  Device &device;
  const Driver &driver;
  std::unordered_map<const void *, Module> modules;
  std::unordered_map<const void *, Buffer> constants;
};
} // namespace

static CUresult launch(Device &device, const Kernel &kernel, int64_t blocks,
                       int64_t threads, void **parameters) {
  if (blocks < 1 || blocks > std::numeric_limits<int32_t>::max())
    return CUDA_ERROR_INVALID_VALUE;
  CUlaunchAttribute early = {};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  CUlaunchConfig config = {};
  config.gridDimX = blocks;
  config.blockDimX = threads;
  config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.hStream = device.getStream();
  config.attrs = &early;
  config.numAttrs = kernel.startsEarly;
  return device.getDriver().cuLaunchKernelEx(&config, kernel.handle, parameters,
                                             /*extra=*/nullptr);
}

void nnRtCudaLaunch(NnContext *context, const void *image, const char *name,
                    int64_t blocks, int64_t threads, const uint64_t *parameters,
                    const char *uses) {
  Device &device = Device::of(context);
  if (device.hasFailed())
    return;
  const Kernel *kernel =
      device.getProgramState<Program>().getKernel(image, name);
  if (!kernel)
    return;
  std::vector<void *> addresses(std::strlen(uses));
  std::vector<Use> buffers;
  const uint64_t *bytes = parameters + addresses.size();
  for (size_t position = 0; position < addresses.size(); ++position) {
    // The driver only reads the parameters.
    addresses[position] = const_cast<uint64_t *>(parameters + position);
    if (uses[position] != 's')
      buffers.push_back({std::bit_cast<const void *>(parameters[position]),
                         static_cast<int64_t>(*bytes++),
                         uses[position] == 'w'});
  }
  device.queue(buffers, [&] {
    if (CUresult result =
            launch(device, *kernel, blocks, threads, addresses.data()))
      device.check(result, std::string("launch the kernel ") + name);
  });
}

void nnRtCudaCopy(NnContext *context, void *destination, const void *source,
                  int64_t bytes) {
  Device &device = Device::of(context);
  if (bytes == 0 || destination == source)
    return;
  Use uses[] = {{destination, bytes, true}, {source, bytes, false}};
  device.queue(uses, [&] {
    device.check(device.getDriver().cuMemcpyDtoDAsync(toAddress(destination),
                                                      toAddress(source), bytes,
                                                      device.getStream()),
                 "copy within the device");
  });
}

/// A graph keeps the value of a memset, but only the address of a copy.
template <typename Word>
static void storeWords(Device &device,
                       CUresult (*set)(CUdeviceptr, Word, size_t, CUstream),
                       void *destination, const void *value, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes && !device.hasFailed();
       offset += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, static_cast<const std::byte *>(value) + offset,
                sizeof(word));
    device.check(
        set(toAddress(destination) + offset, word, 1, device.getStream()),
        "store to the device");
  }
}

void nnRtCudaStore(NnContext *context, void *destination, const void *value,
                   int64_t bytes) {
  Device &device = Device::of(context);
  const Driver &driver = device.getDriver();
  Use uses[] = {{destination, bytes, true}};
  device.queue(uses, [&] {
    if (bytes % 4 == 0)
      storeWords(device, driver.cuMemsetD32Async, destination, value, bytes);
    else
      storeWords(device, driver.cuMemsetD8Async, destination, value, bytes);
  });
}

void *nnRtCudaGetConstant(NnContext *context, const void *constant,
                          int64_t bytes) {
  return context->checkAllocation(
      Device::of(context).getProgramState<Program>().getConstant(constant,
                                                                 bytes),
      bytes);
}
