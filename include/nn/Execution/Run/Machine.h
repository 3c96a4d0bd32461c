//===- Machine.h - Where programs run ---------------------------*- C++ -*-===//

#ifndef NN_EXECUTION_RUN_MACHINE_H
#define NN_EXECUTION_RUN_MACHINE_H

#include "nn/Execution/Compile/Target.h"
#include "nn/Execution/Tensors/HostTensor.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Buffer.h"
#include "nn/Runtime/Context.h"
#include "nn/Runtime/Cuda/Context.h"
#include "nn/Runtime/CudaSim/Counters.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace mlir::nn {

/// A processor with memory of its own.
class Accelerator {
public:
  /// Gives `context`, which must outlive the result, a CUDA device.
  static llvm::Expected<std::unique_ptr<Accelerator>>
  open(NnContext *context, bool isSimulated, int ordinal);
  virtual ~Accelerator() = default;

  /// Returns the architecture to compile for, such as "sm_90".
  virtual std::string getChip() const = 0;

  virtual llvm::Expected<Buffer> allocate(int64_t bytes) = 0;
  virtual llvm::Error upload(void *destination, const void *source,
                             int64_t bytes) = 0;
  virtual llvm::Error download(void *destination, const void *source,
                               int64_t bytes) = 0;
  virtual llvm::Error copy(void *destination, const void *source,
                           int64_t bytes) = 0;

  /// As `nnCudaSetStream`, and `nnCudaSetAllocator` unless that is null.
  virtual llvm::Error setStream(void *stream,
                                const NnCudaAllocator *allocator) = 0;
  virtual NnStatus awaitChecks() = 0;
  virtual llvm::Error synchronize() = 0;
  /// What later calls load is kept for `program`, until that is forgotten.
  virtual void beginProgram(const void *program) = 0;
  virtual void forgetProgram(const void *program) = 0;

  /// Only the simulated device counts. It returns what it has done since it was
  /// last asked.
  virtual void setCountingMode(sim::Mode mode) = 0;
  virtual std::optional<sim::Counters> takeCounters() = 0;
};

/// The functions that code for an accelerator calls, by name.
llvm::StringMap<void *> getAcceleratorFunctions();

/// A runtime context for some target.
class Machine {
public:
  static llvm::Expected<Machine> open(Target target, int ordinal = 0);

  NnContext *getContext() const { return context.get(); }
  /// Null for the CPU.
  Accelerator *getAccelerator() const { return accelerator.get(); }

private:
  std::unique_ptr<NnContext, decltype(&nnContextDestroy)> context{
      nullptr, nnContextDestroy};
  std::unique_ptr<Accelerator> accelerator;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_RUN_MACHINE_H
