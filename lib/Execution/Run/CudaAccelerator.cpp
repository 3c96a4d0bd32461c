//===- CudaAccelerator.cpp - A real or simulated CUDA device --------------===//

#include "nn/Config.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Machine.h"
#include "nn/Runtime/Cuda/Abi.h"
#include "nn/Runtime/Cuda/Context.h"
#include "nn/Runtime/Cuda/Device.h"
#include "nn/Runtime/CudaLibraries/Abi.h"
#include "nn/Runtime/CudaSim/Abi.h"
#include "nn/Runtime/CudaSim/Counters.h"
#include "nn/Runtime/CudaSim/Driver.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

static Error check(NnContext *context, NnStatus status) {
  if (status == NN_OK)
    return Error::success();
  StringRef message = nnContextGetError(context);
  message.consume_front("error: ");
  return llvm::createStringError(message);
}

namespace {
class CudaAccelerator : public Accelerator {
public:
  CudaAccelerator(NnContext *context, bool isSimulated)
      : context(context), isSimulated(isSimulated) {}

  std::string getChip() const override {
    return "sm_" + std::to_string(nnCudaGetComputeCapability(context));
  }

  Expected<Buffer> allocate(int64_t bytes) override {
    void *data = nullptr;
    if (Error error = check(context, nnCudaAllocate(context, bytes, &data)))
      return error;
    // Freeing fails only on a broken device, which the next use reports.
    return Buffer(data, bytes, [owner = context](std::byte *memory) {
      nnCudaFree(owner, memory);
    });
  }

  Error upload(void *destination, const void *source, int64_t bytes) override {
    return check(context, nnCudaUpload(context, destination, source, bytes));
  }

  Error download(void *destination, const void *source,
                 int64_t bytes) override {
    return check(context, nnCudaDownload(context, destination, source, bytes));
  }

  Error copy(void *destination, const void *source, int64_t bytes) override {
    return check(context, nnCudaCopy(context, destination, source, bytes));
  }

  Error setStream(void *stream, const NnCudaAllocator *allocator) override {
    NnStatus status = nnCudaSetStream(context, stream);
    if (status == NN_OK && allocator)
      status = nnCudaSetAllocator(context, *allocator);
    return check(context, status);
  }

  NnStatus awaitChecks() override { return nnCudaAwaitChecks(context); }

  Error synchronize() override { return download(nullptr, nullptr, 0); }

  void beginProgram(const void *program) override {
    cuda::beginProgram(context, program);
  }

  // It fails only on a broken device, which the next use reports.
  void forgetProgram(const void *program) override {
    cuda::forgetProgram(context, program);
  }

  void setCountingMode(sim::Mode mode) override { sim::setMode(mode); }

  std::optional<sim::Counters> takeCounters() override {
    return isSimulated ? std::optional(sim::takeCounters()) : std::nullopt;
  }

private:
  NnContext *context;
  bool isSimulated;
};
} // namespace

Expected<std::unique_ptr<Accelerator>>
Accelerator::open(NnContext *context, bool isSimulated, int ordinal) {
  if (Error error = check(
          context, isSimulated
                       ? cuda::useDevice(context, sim::getDriver(), ordinal)
                       : nnContextUseCuda(context, ordinal)))
    return error;
  return std::make_unique<CudaAccelerator>(context, isSimulated);
}

llvm::StringMap<void *> nn::getAcceleratorFunctions() {
  llvm::StringMap<void *> functions;
  auto add = [&](StringRef name, auto *function) {
    functions[name] = reinterpret_cast<void *>(function);
  };
  add("nnRtCudaAwaitChecks", nnRtCudaAwaitChecks);
  add("nnRtCudaCall", nnRtCudaCall);
  add("nnRtCudaCopy", nnRtCudaCopy);
  add("nnRtCudaDeferCheck", nnRtCudaDeferCheck);
  add("nnRtCudaGetConstant", nnRtCudaGetConstant);
  add("nnRtCudaLaunch", nnRtCudaLaunch);
  add("nnRtCudaLoad", nnRtCudaLoad);
  add("nnRtCudaStore", nnRtCudaStore);
#if NN_HAS_CUDA_LIBRARIES
  add("nnRtCudaAcceptsCall", nnRtCudaAcceptsCall);
  add("nnRtCudaCallLibrary", nnRtCudaCallLibrary);
#endif
  add("nnRtSimMarkResult", nnRtSimMarkResult);
  add("nnRtSimMarkTemporary", nnRtSimMarkTemporary);
  return functions;
}
