//===- Context.cpp - The CUDA runtime's functions for applications --------===//

#include "nn/Runtime/Cuda/Context.h"

#include "ContextState.h"
#include "DeferredChecks.h"
#include "WithDevice.h"
#include "nn/Runtime/Cuda/Abi.h"
#include "nn/Runtime/Cuda/Device.h"

#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

namespace {
/// What the application has allocated.
struct Allocations {
  explicit Allocations(Device &) {}
  std::unordered_map<void *, Buffer> buffers;
};
} // namespace

NnStatus cuda::useDevice(NnContext *context, const Driver &driver,
                         int ordinal) {
  context->clearFailure();
  if (context->device) {
    context->fail(NN_INVALID_ARGUMENT,
                  "error: the context already has a device");
    return context->status;
  }
  auto device = std::make_shared<Device>(context, driver);
  if (device->open(ordinal)) {
    context->memory.setAllocator(
        [&owner = *device](int64_t bytes) { return owner.allocate(bytes); });
    context->device = std::move(device);
  }
  return context->status;
}

NnStatus nnContextUseCuda(NnContext *context, int ordinal) {
  std::string error;
  if (const Driver *driver = Driver::load(error))
    return useDevice(context, *driver, ordinal);
  context->clearFailure();
  context->fail(NN_DEVICE_ERROR, "error: " + error);
  return context->status;
}

void cuda::beginProgram(NnContext *context, const void *program) {
  context->device->setProgram(program);
  context->memory.setProgram(program);
}

NnStatus cuda::forgetProgram(NnContext *context, const void *program) {
  return withDevice(context, [&](Device &device) {
    device.synchronize();
    device.getState<DeferredChecks>().settle(context);
    device.forget(program);
    context->memory.forget(program);
  });
}

NnStatus nnCudaSetStream(NnContext *context, void *stream) {
  return withDevice(context, [&](Device &device) {
    // The work so far uses the memory that later work will.
    device.synchronize();
    device.setStream(static_cast<CUstream>(stream));
  });
}

NnStatus nnCudaSetAllocator(NnContext *context, NnCudaAllocator allocator) {
  return withDevice(context,
                    [&](Device &device) { device.setAllocator(allocator); });
}

int nnCudaGetComputeCapability(const NnContext *context) {
  return context->device ? context->device->getComputeCapability() : 0;
}

NnStatus nnCudaAllocate(NnContext *context, int64_t bytes, void **data) {
  *data = nullptr;
  return withDevice(context, [&](Device &device) {
    Buffer buffer = device.allocate(bytes);
    *data = context->checkAllocation(buffer.data(), bytes);
    if (buffer)
      device.getState<Allocations>().buffers.emplace(*data, std::move(buffer));
  });
}

NnStatus nnCudaFree(NnContext *context, void *data) {
  return withDevice(context, [&](Device &device) {
    if (device.getState<Allocations>().buffers.erase(data))
      device.synchronize();
    else if (data)
      device.fail(NN_INVALID_ARGUMENT,
                  "cannot free memory that this context did not allocate");
  });
}

static bool checkSize(Device &device, int64_t bytes) {
  if (bytes < 0)
    device.fail(NN_INVALID_ARGUMENT, "cannot copy a negative number of bytes");
  return bytes >= 0;
}

NnStatus nnCudaCopy(NnContext *context, void *destination, const void *source,
                    int64_t bytes) {
  return withDevice(context, [&](Device &device) {
    if (checkSize(device, bytes))
      nnRtCudaCopy(context, destination, source, bytes);
    device.synchronize();
  });
}

NnStatus nnCudaUpload(NnContext *context, void *destination, const void *source,
                      int64_t bytes) {
  return withDevice(context, [&](Device &device) {
    if (checkSize(device, bytes))
      device.upload(destination, source, bytes);
  });
}

NnStatus nnCudaDownload(NnContext *context, void *destination,
                        const void *source, int64_t bytes) {
  return withDevice(context, [&](Device &device) {
    if (checkSize(device, bytes))
      device.download(destination, source, bytes);
  });
}
