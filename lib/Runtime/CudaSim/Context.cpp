//===- Context.cpp - The simulated device's entry points ------------------===//

#include "nn/Runtime/CudaSim/Context.h"

#include "Machine.h"
#include "Work.h"
#include "nn/Runtime/Cuda/Device.h"
#include "nn/Runtime/CudaSim/Abi.h"
#include "nn/Runtime/CudaSim/Driver.h"

using namespace mlir::nn;
using namespace mlir::nn::sim;

NnStatus nnContextUseCudaSim(NnContext *context) {
  return cuda::useDevice(context, getDriver(), /*ordinal=*/0);
}

static void mark(NnContext *context, Work (*makeWork)(uint64_t, uint64_t),
                 const void *data, int64_t bytes) {
  cuda::Device &device = cuda::Device::of(context);
  if (!data || bytes <= 0 || !device.isSimulated())
    return;
  cuda::Use uses[] = {{data, bytes, true}};
  device.queue(uses, [&] {
    device.check(withMachine([&](Machine &machine) {
                   return machine.enqueue(
                       device.getStream(),
                       makeWork(cuda::toAddress(data), bytes));
                 }),
                 "mark a tensor");
  });
}

void nnRtSimMarkTemporary(NnContext *context, const void *data, int64_t bytes) {
  mark(context, markTemporary, data, bytes);
}

void nnRtSimMarkResult(NnContext *context, const void *data, int64_t bytes) {
  mark(context, markResult, data, bytes);
}
