//===- Emulation.h - Compiled code that runs in an emulator -----*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_EMULATION_H
#define NN_TOOLS_NN_RUNNER_EMULATION_H

#include "nn/Execution/Export/Library.h"
#include "nn/Runtime/CallServer.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <memory>
#include <string>
#include <vector>

namespace mlir::nn::runner {

/// A child process, which has the functions as a library would.
class Emulation {
public:
  static llvm::Expected<std::unique_ptr<Emulation>>
  start(StringRef emulator, int threads, ModuleOp module,
        ArrayRef<const Signature *> functions, const CompileOptions &compile,
        StringRef runtimeDirectory, TimingScope &timing);
  ~Emulation();

  /// Behaves as the `NnEntry` of `function`.
  NnStatus call(const Signature &function, NnContext *context,
                const NnTensor *arguments, NnTensor *results) const;

private:
  bool request(const Signature &function, const NnTensor *arguments,
               const NnTensor *results) const;

  std::vector<Signature> functions;
  llvm::FileRemover server;
  CallChannel channel{-1};
  llvm::sys::ProcessInfo process;
};

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_EMULATION_H
